package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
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
	if len(d.Caveats) > 0 {
		v.Text += fmt.Sprintf(" (with %s as want: %s)", v.Name, strings.Join(d.Caveats, "; "))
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

// otherValues are the values that the other run has in one tick. Two runs of one
// mapping have rows of the same shapes, so single events are indexed only on demand.
type otherValues struct {
	rows   map[rowShape][][]trace.Value
	events map[identity][]trace.Value // a host may repeat an identity
}

type identity struct {
	domain, re string
	kind       trace.Kind
	point, pe  trace.Coord // the PE only if there is no point
	to         trace.Element
}

type rowShape struct {
	first                     identity
	pointStep, peStep, toStep trace.Coord
	length                    int
}

func identityOf(e *trace.Event) identity {
	id := identity{domain: e.Domain, re: e.Re, kind: e.Kind, point: e.Point, to: e.To}
	if e.Point.Rank() == 0 {
		id.pe = e.PE
	}
	return id
}

func shapeOf(row *trace.Row) rowShape {
	shape := rowShape{first: identityOf(&row.First), pointStep: row.Step.Point, toStep: row.Step.To, length: row.Len()}
	if shape.first.pe.Rank() > 0 {
		shape.peStep = row.Step.PE
	}
	return shape
}

// readOtherValues takes in the rows of one tick.
func readOtherValues(ctx context.Context, rows rowSeq) (*otherValues, error) {
	o := &otherValues{rows: map[rowShape][][]trace.Value{}}
	for row, err := range rows {
		if trace.IsDamage(err) {
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		values := make([]trace.Value, row.Len())
		for i := range values {
			values[i] = row.Value(i)
		}
		shape := shapeOf(row)
		o.rows[shape] = append(o.rows[shape], values)
	}
	return o, nil
}

func (o *otherValues) indexEvents() {
	advance := func(c, step *trace.Coord) {
		for axis, d := range step.Slice() {
			c.Slice()[axis] += d
		}
	}
	o.events = map[identity][]trace.Value{}
	for shape, rows := range o.rows {
		id := shape.first
		for i := range shape.length {
			for _, values := range rows {
				o.events[id] = append(o.events[id], values[i])
			}
			advance(&id.point, &shape.pointStep)
			advance(&id.pe, &shape.peStep)
			advance(&id.to.Index, &shape.toStep)
		}
	}
}

// appendDiffering lists a row's events that differ, numbering them from first.
func (o *otherValues) appendDiffering(list []differing, row *trace.Row, first int) []differing {
	if o == nil {
		return list
	}
	if rows := o.rows[shapeOf(row)]; len(rows) == 1 {
		for i, other := range rows[0] {
			if !agree(other, row.Value(i)) {
				list = append(list, differing{first + i, other.String()})
			}
		}
		return list
	}
	for e := range row.Events() {
		if other := o.instead(e); other != "" {
			list = append(list, differing{first, other})
		}
		first++
	}
	return list
}

// instead returns the other run's value of e, if it has one that differs.
func (o *otherValues) instead(e *trace.Event) string {
	if o == nil {
		return ""
	}
	if o.events == nil {
		o.indexEvents()
	}
	others := o.events[identityOf(e)]
	if len(others) == 0 || slices.ContainsFunc(others, func(v trace.Value) bool { return agree(v, e.Value) }) {
		return ""
	}
	return others[0].String()
}

// agree takes all NaNs alike, and an integer for the float that equals it.
func agree(a, b trace.Value) bool {
	return a == b || math.IsNaN(a.Float()) && math.IsNaN(b.Float()) || a.IsInt() != b.IsInt() && a.String() == b.String()
}
