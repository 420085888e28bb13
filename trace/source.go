package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Source describes the file that a trace was imported from, such as a
// waveform or a test bench's log. Its methods accept the nil Source of a trace
// that was not imported.
type Source struct {
	File string `json:"file,omitempty"`
	// Missing has a sentence for each part of the run that the file is known to
	// lack, as when it was cut short. A trace with any is not complete.
	Missing []string `json:"missing,omitempty"`
	// Probes, if there are any, are all that the trace holds of its program's
	// events. Of the others it says nothing.
	Probes []Probe `json:"probes,omitempty"`

	// TimeUnit is what Clock counts: s, ms, us, ns, ps or fs, or empty if the file names none.
	TimeUnit string `json:"time_unit,omitempty"`
	// Clock gives the simulation time of ticks, in order.
	Clock []Cadence `json:"clock,omitempty"`
}

// A Probe is the events of one recurrence and kind that an import looked for.
// A sample beyond the model's events on its PE is an event with no lattice point.
type Probe struct {
	Domain string `json:"domain,omitempty"`
	Re     string `json:"re"`
	Kind   Kind   `json:"kind"`
	// Signals are the PEs that were watched, in order. If there are none, all were.
	Signals Signals `json:"signals,omitempty"`
}

// A Signal is the name that a waveform has for a recurrence on one PE.
type Signal struct {
	PE   Coord
	Name string
}

// Signals are stored as one text, with a line such as "(1,2) tb.u.c" for each,
// since a large array has more of them than a run may have entries.
type Signals []Signal

// MarshalText writes a line for each signal.
func (s Signals) MarshalText() (text []byte, err error) {
	for _, signal := range s {
		if strings.Contains(signal.Name, "\n") {
			return nil, fmt.Errorf("the signal %.40q has a line end in its name", signal.Name)
		}
		text = fmt.Appendf(signal.PE.AppendPoint(text), " %s\n", signal.Name)
	}
	return text, nil
}

// UnmarshalText reads what MarshalText writes.
func (s *Signals) UnmarshalText(text []byte) error {
	const most = 1 << 21
	*s = nil
	for line := range strings.Lines(string(text)) {
		place, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		pe, err := ParseCoord(place)
		if err != nil || name == "" || len(*s) == most {
			return fmt.Errorf("%.40q is not a PE and a signal, or there are more than %d", line, most)
		}
		*s = append(*s, Signal{pe, name})
	}
	return nil
}

// A Cadence is ticks that are evenly spaced in simulation time.
type Cadence struct {
	Ticks  TickRange `json:"ticks"`
	Start  uint64    `json:"start"` // the time of the first
	Period uint64    `json:"period"`
}

// Holds reports whether the import looked for events of e's domain, recurrence,
// kind and PE. If not, the trace's lack of e means nothing.
func (s *Source) Holds(e *Event) bool {
	if s == nil || len(s.Probes) == 0 {
		return true
	}
	p := s.probe(e)
	return p != nil && (len(p.Signals) == 0 || p.signal(e.PE) != "")
}

// Signal returns the name of the signal that e was sampled from, or "".
func (s *Source) Signal(e *Event) string {
	if p := s.probe(e); p != nil {
		return p.signal(e.PE)
	}
	return ""
}

// Time returns the simulation time of a tick, such as "85 ns", or "" if it is not known.
func (s *Source) Time(tick uint64) string {
	if s == nil {
		return ""
	}
	i, _ := slices.BinarySearchFunc(s.Clock, tick, func(c Cadence, tick uint64) int { return cmp.Compare(c.Ticks.Last, tick) })
	if i == len(s.Clock) || tick < s.Clock[i].Ticks.First {
		return ""
	}
	c := s.Clock[i]
	time := strconv.FormatUint(c.Start+(tick-c.Ticks.First)*c.Period, 10)
	if s.TimeUnit == "" {
		return time
	}
	return time + " " + s.TimeUnit
}

// missing returns Missing, or nil.
func (s *Source) missing() []string {
	if s == nil {
		return nil
	}
	return s.Missing
}

func (s *Source) probe(e *Event) *Probe {
	if s == nil {
		return nil
	}
	for i := range s.Probes {
		if p := &s.Probes[i]; p.Kind == e.Kind && p.Re == e.Re && p.Domain == e.Domain {
			return p
		}
	}
	return nil
}

func (p *Probe) signal(pe Coord) string {
	i, found := slices.BinarySearchFunc(p.Signals, pe, func(s Signal, pe Coord) int { return s.PE.Compare(pe) })
	if !found {
		return ""
	}
	return p.Signals[i].Name
}
