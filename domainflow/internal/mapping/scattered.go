package mapping

import (
	"cmp"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// Scattered are the ejections that are planned point by point. Each list is in order of first tick.
type Scattered struct {
	Captures  []Strand // of each operand, in the tick that computes or injects it
	Ejections []Strand // whose Read is the latest
	Unread    []Strand // operands that no equation reads, which are injected at tick 0; each is here once
}

// A Strand is points of an output's region in a line along its [lastFreeAxis], whose
// ticks advance evenly, and whose operands for one read have the same [Place] otherwise.
type Strand struct {
	Output, Read int32
	at           [poly.MaxRank]int32 // the first point
	tick         int64               // of that point
	length, pace int32
}

// strandBytes is what a strand takes, in a list that may have room for more.
const strandBytes = 64

// lastFreeAxis returns the last axis on which a region's points differ, or 0.
func lastFreeAxis(region poly.Poly) int {
	lo, hi := region.RoughBox()
	axis := max(region.Dim-1, 0)
	for axis > 0 && lo[axis] == hi[axis] {
		axis--
	}
	return axis
}

// Begins returns the first tick.
func (s *Strand) Begins() int64 { return s.tick + min(int64(s.pace)*int64(s.length-1), 0) }

// Slab returns the points of a strand, with ticks for leads.
func (it *Itinerary) Slab(s *Strand) poly.Slab {
	slab := poly.Slab{At: s.point(), Lead: s.tick, Pace: 1, Slices: 1, Rows: 1, Len: 1}
	last, length := it.strandAxes[s.Output], int64(s.length)
	switch {
	case length == 1:
	case s.pace == 0:
		slab.Step[last], slab.Len = 1, length
	case s.pace > 0:
		slab.Along[last], slab.Slices, slab.Pace = 1, length, int64(s.pace)
	default:
		slab.Along[last], slab.Slices, slab.Pace = -1, length, -int64(s.pace)
		slab.At[last] += length - 1
		slab.Lead = s.Begins()
	}
	return slab
}

func (s *Strand) point() (p poly.Point) {
	for axis, x := range s.at {
		p[axis] = int64(x)
	}
	return p
}

// Operand returns the place of the operand at a strand's first point.
func (it *Itinerary) Operand(s *Strand) (place Place) {
	var q poly.Point
	p := s.point()
	it.reads[s.Output][s.Read].Apply(&q, &p)
	it.Locate(&place, it.Domain.Outputs[s.Output].Expr.Reads[s.Read].Rec, &q)
	return place
}

// A spinner makes strands of the points of an output, which it is given in order.
type spinner struct {
	strands *[]Strand
	last    int // the axis of a strand
	open    int // the place in strands, plus one, of that which may go on
	place   Place
}

func (s *spinner) add(output, read int, p *poly.Point, tick int64, place *Place) {
	next := Strand{Output: int32(output), Read: int32(read), tick: tick, length: 1}
	for axis, x := range p {
		next.at[axis] = int32(x)
	}
	alike := s.open > 0 && s.place.Fold == place.Fold && s.place.Injection == place.Injection && s.place.Shift == place.Shift
	if !alike || !(*s.strands)[s.open-1].extend(&next, s.last) {
		*s.strands = append(*s.strands, next)
		s.open, s.place = len(*s.strands), *place
	}
}

// extend adds a strand of one point, if that comes next.
func (s *Strand) extend(next *Strand, axis int) bool {
	expected, pace := s.at, int64(s.pace)
	expected[axis] += s.length
	if s.length == 1 {
		pace = next.tick - s.tick
	}
	if next.Read != s.Read || next.at != expected || next.tick != s.tick+pace*int64(s.length) || poly.Abs(pace) > math.MaxInt32 {
		return false
	}
	s.length++
	s.pace = int32(pace)
	return true
}

// claimScattered sets aside the memory for a strand of each point and operand.
func (it *Itinerary) claimScattered(parts []outputPart, b *budget.Budget) error {
	strands := 0.0
	for _, part := range parts {
		out := it.Domain.Outputs[part.number]
		lo, hi := part.region.RoughBox()
		strands += min(budget.Volume(lo[:], hi[:]), float64(out.Tensor.Size())) * float64(1+len(out.Expr.Reads))
	}
	return b.Claim("the ejections", strands*strandBytes)
}

// An operandKey names a value that an output reads.
type operandKey struct {
	rec *ir.Recurrence
	at  poly.Point
}

// planScattered finds the ticks of the writes that stand.
func (it *Itinerary) planScattered(parts []outputPart) {
	writesLeft := it.countWrites(parts)
	announced := map[operandKey]bool{}
	for _, part := range parts {
		it.planPart(part, writesLeft[it.Domain.Outputs[part.number].Tensor], announced)
	}
	byTick := func(a, b Strand) int { return cmp.Compare(a.Begins(), b.Begins()) }
	slices.SortStableFunc(it.Captures, byTick)
	slices.SortStableFunc(it.Ejections, byTick)
}

// countWrites counts the writes to each element of the tensors that may get more than one.
func (it *Itinerary) countWrites(parts []outputPart) map[*ir.Tensor][]int64 {
	counts := map[*ir.Tensor][]int64{}
	for _, part := range parts {
		out := it.Domain.Outputs[part.number]
		count, seen := counts[out.Tensor]
		if !seen && isOverwritten(it.Domain, out.Tensor) {
			count = make([]int64, out.Tensor.Size())
		}
		counts[out.Tensor] = count
		if count == nil {
			continue
		}
		position := out.Tensor.Offset(out.Index).Lean()
		for p := range part.region.LeanPoints() {
			count[position.Eval(p)]++
		}
	}
	return counts
}

func (it *Itinerary) planPart(part outputPart, writesLeft []int64, announced map[operandKey]bool) {
	out, reads := it.Domain.Outputs[part.number], it.reads[part.number]
	position, last := out.Tensor.Offset(out.Index).Lean(), it.strandAxes[part.number]
	ejections := spinner{strands: &it.Ejections, last: last}
	captures := slices.Repeat([]spinner{{strands: &it.Captures, last: last}}, len(reads))
	unread := slices.Repeat([]spinner{{strands: &it.Unread, last: last}}, len(reads))
	places := make([]Place, len(reads))
	var operand operandKey
	for p := range part.region.LeanPoints() {
		if writesLeft != nil {
			at := position.Eval(p)
			writesLeft[at]--
			if writesLeft[at] > 0 {
				continue
			}
		}
		var release int64
		latest := 0
		for i, index := range reads {
			place := &places[i]
			operand.rec = out.Expr.Reads[i].Rec
			index.Apply(&operand.at, p)
			it.Locate(place, operand.rec, &operand.at)
			release = max(release, place.Release)
			if place.Tick > places[latest].Tick {
				latest = i
			}
			if place.Unread && !announced[operand] {
				announced[operand] = true
				unread[i].add(part.number, i, p, 0, place)
			}
			captures[i].add(part.number, i, p, place.Tick, place)
		}
		ejections.add(part.number, latest, p, release, &places[latest])
	}
}
