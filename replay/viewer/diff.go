package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

type diffView struct {
	Name  string     `json:"name"`
	Equal bool       `json:"equal"`
	Text  string     `json:"text"`
	First *eventView `json:"first"`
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
	v := &diffView{Name: cmp.Or(s.DiffName, "the other run"), Equal: d.Equal}
	switch m := d.First; {
	case m != nil:
		v.First = viewEvent(cmp.Or(m.GotEvent, m.WantEvent))
		v.Text = fmt.Sprintf("%s, at tick %d", describeMismatch(m, v.Name), m.Tick)
		if d.Later > 0 {
			v.Text += fmt.Sprintf("; %d more after it", d.Later)
		}
	case d.Equal:
		v.Text = fmt.Sprintf("all %d events compared agree with %s", d.Compared, v.Name)
	default:
		v.Text = "no event could be compared with " + v.Name
	}
	if len(d.Notes) > 0 {
		v.Text += fmt.Sprintf(" (with %s as want: %s)", v.Name, strings.Join(d.Notes, "; "))
	}
	return v, err
}

func describeMismatch(m *debug.Mismatch, other string) string {
	switch {
	case m.Reason == debug.Duplicate:
		return fmt.Sprintf("%s occurs more often in one run than in the other", m.Name)
	case m.Got == nil:
		return fmt.Sprintf("%s is only in %s", m.Name, other)
	case m.Want == nil:
		return fmt.Sprintf("%s is not in %s", m.Name, other)
	}
	return fmt.Sprintf("%s is %v here and %v in %s", m.Name, m.Got, m.Want, other)
}

// otherValues are the values that the other run has in one tick, by identity.
type otherValues map[family]map[[2]trace.Coord]trace.Value

type family struct {
	domain, re, to string
	kind           trace.Kind
}

func familyOf(e *trace.Event) family { return family{e.Domain, e.Re, e.To.Name, e.Kind} }

func (s *subject) otherValues(ctx context.Context, tick uint64) (otherValues, error) {
	if s.Diff == nil {
		return nil, nil
	}
	others := otherValues{}
	for row, err := range s.Diff.Rows(inTick(tick)) {
		if isDamage(err) {
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		values := others[familyOf(&row.First)]
		if values == nil {
			values = map[[2]trace.Coord]trace.Value{}
			others[familyOf(&row.First)] = values
		}
		for e := range row.Events() {
			values[[2]trace.Coord{e.Point, e.To.Index}] = e.Value
		}
	}
	return others, nil
}

// appendDiffering lists a row's events that differ, numbering them from first.
func (o otherValues) appendDiffering(list []differing, row *trace.Row, first int) []differing {
	values := o[familyOf(&row.First)]
	if values == nil {
		return list
	}
	for e := range row.Events() {
		if other, ok := values[[2]trace.Coord{e.Point, e.To.Index}]; ok && !agree(other, e.Value) {
			list = append(list, differing{first, other.String()})
		}
		first++
	}
	return list
}

// agree takes all NaNs alike, and an integer for the float that equals it.
func agree(a, b trace.Value) bool {
	return a == b || math.IsNaN(a.Float()) && math.IsNaN(b.Float()) || a.IsInt() != b.IsInt() && a.String() == b.String()
}
