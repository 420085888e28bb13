// Package trace records what a simulator does, at close to the speed of memory,
// and reads it back.
//
// A [Recorder] owns one trace. Each goroutine that records takes its own
// [Writer], and from that a [Stream] for each [Series] of events, so that names
// are looked up once and an event is only numbers:
//
//	rec, err := trace.Create("run.dft", trace.Options{})
//	w := rec.Writer()
//	sums := w.Stream(trace.Series{Kind: trace.Compute, Re: "sum", PERank: 1, PointRank: 2})
//	sums.Float(tick, value, pe, i, j)
//	err = errors.Join(w.Close(), rec.Close())
//
// A row of events at once is quicker, and a whole array's through [RecordBlock]
// quicker still.
//
// Recording calls return nothing. The first misuse or sink failure is kept and
// returned by Flush, Err and Close. Every event sent is either in the trace or
// counted there as a [Loss]. A nil Recorder, Writer or Stream records nothing
// and costs a branch.
//
// A [Reader] yields the events of all writers merged by tick, by the event, the
// [Row] or the [Tile], and seeks to the ticks that a [Filter] asks for. From a
// cut or damaged file it yields all that is sound and then an error.
package trace
