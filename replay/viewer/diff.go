package viewer

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// A diffView compares the trace, which is got, with the other run, which is want.
type diffView struct {
	Name    string     `json:"name"`
	Equal   bool       `json:"equal"`
	Text    string     `json:"text"`
	First   *eventView `json:"first"`
	Caveats []string   `json:"caveats"`
	Changed uint64     `json:"changed"`
	// Outputs are the first of the WrongOutputs.
	Outputs      []pairView `json:"outputs"`
	WrongOutputs uint64     `json:"wrongOutputs"`
}

// A pairView is one value as each run has it, empty where it does not.
type pairView struct {
	Name   string `json:"name"`
	Want   string `json:"want"`
	Got    string `json:"got"`
	Agreed bool   `json:"agreed"`
}

func viewPair(p debug.Pair) pairView {
	text := func(v *trace.Value) string {
		if v == nil {
			return ""
		}
		return v.String()
	}
	return pairView{p.Name, text(p.Want), text(p.Got), p.Agreed}
}

// compare finds the first difference from the other run, if one was given.
func (s *subject) compare() (*diffView, error) {
	if s.Diff == nil {
		return nil, nil
	}
	d, err := debug.Diff(s.Diff, s.whole, debug.DiffOptions{Filter: s.filter})
	if d == nil {
		return nil, err
	}
	v := &diffView{
		Name: cmp.Or(s.DiffName, "the other run"), Equal: d.Equal, Caveats: d.Caveats,
		Changed: d.Changed, WrongOutputs: d.WrongOutputs,
	}
	for _, p := range d.Outputs {
		v.Outputs = append(v.Outputs, viewPair(p))
	}
	switch m := d.First; {
	case m != nil:
		if e := cmp.Or(m.GotEvent, m.WantEvent); e != nil {
			v.First = viewEvent(e)
		}
		v.Text = describeMismatch(m, v.Name)
		if d.Later > 0 {
			v.Text += fmt.Sprintf("; %s more after it", words.Commas(d.Later))
		}
	case d.Equal:
		v.Text = fmt.Sprintf("all %s compared agree with %s", words.Plural(d.Compared, "event"), v.Name)
	case len(d.Figures) > 0:
		f := d.Figures[0]
		v.Text = fmt.Sprintf("%s: want %d as in %s, got %d", strings.TrimSpace(f.Resource.Name+" "+f.Name), f.Want, v.Name, f.Got)
	default:
		v.Text = "no event could be compared with " + v.Name
	}
	return v, err
}

func describeMismatch(m *debug.Mismatch, other string) string {
	what := fmt.Sprintf("%s at tick %d", m.Name, m.Tick)
	switch m.Reason {
	case debug.Duplicate:
		return what + " occurs more often in one run than in the other"
	case debug.Missing:
		return what + " is only in " + other
	case debug.Extra:
		return what + " is not in " + other
	case debug.Retimed:
		place := func(e *trace.Event) string {
			if m.WantEvent.PE == m.GotEvent.PE {
				return fmt.Sprintf("tick %d", e.Tick)
			}
			return fmt.Sprintf("tick %d on PE %s", e.Tick, e.PE.PEString())
		}
		return fmt.Sprintf("%s: want %s as in %s, got %s", m.Name, place(m.WantEvent), other, place(m.GotEvent))
	}
	return fmt.Sprintf("%s: want %v as in %s, got %v", what, m.Want, other, m.Got)
}
