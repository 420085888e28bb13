// Where the trace may lack events, so that what has none there is not known to be idle. coverage.go finds the gaps.

export const ticksOf = (range) => ({ ...range, first: BigInt(range.first), last: BigInt(range.last) });

// Until the survey has read the whole trace, only the frame knows of damage.
export const damageOf = ({ run, survey, frame }) => [...run.gaps, ...(survey?.gaps ?? frame?.gaps ?? [])];

export const gapsOf = (state) => [...state.run.losses, ...damageOf(state)];

// gapIn returns a gap that overlaps some ticks, if there is one.
export const gapIn = (state, first, last) => gapsOf(state).find((gap) => gap.first <= last && first <= gap.last);

// doubtIn says why events of some ticks may be missing, or is empty.
export const doubtIn = (state, first, last = first) => gapIn(state, first, last)?.cause ?? state.run.blindSpot;

// The jobs present in a tick depend on all the arrivals and completions before it.
export const doubtOfJobs = (state, tick) => doubtIn(state, 0n, tick);
