package domainflow_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/systole/systole/trace"
)

// A model is a random uniform program. It can write itself in the block
// notation, and it knows its own events, from maps and recursion alone.
type model struct {
	rank       int
	extent     vec
	triangular bool // the second index stays at or below the first
	recs       []modelRec
	outputs    []modelOutput
	legal      vec // a schedule that its reads respect
}

type vec [4]int

func (v vec) plus(k int, w vec) vec {
	for i := range v {
		v[i] += k * w[i]
	}
	return v
}

func (v vec) dot(w vec) (sum int) {
	for i := range v {
		sum += v[i] * w[i]
	}
	return sum
}

type modelRec struct {
	name       string
	isInt      bool // int16
	fromTensor bool
	guard      vec // piece 1 holds where guard·p > cut, if there are two
	cut        int
	pieces     [][]modelValue // the reads of each, at holding the dependence
}

type modelValue struct {
	rec int
	at  vec
}

// A modelOutput reads on the domain's far face along an axis, or everywhere if that is -1.
type modelOutput struct {
	axis  int
	reads []modelValue
}

const modelHalo = 3 // how far outside the box a read can reach

var indexNames = []string{"i", "j", "k", "l"}

func newModel(r *rand.Rand) *model {
	m := &model{rank: []int{1, 2, 2, 2, 3, 3, 3, 4}[r.IntN(8)]}
	for a := range m.rank {
		m.extent[a], m.legal[a] = 1+r.IntN([]int{0, 30, 14, 6, 3}[m.rank]), []int{1, 1, 1, 2, -1}[r.IntN(5)]
	}
	m.triangular = m.rank > 1 && r.IntN(4) == 0
	m.recs = make([]modelRec, 1+r.IntN(3))
	for i := range m.recs {
		rec := &m.recs[i]
		*rec = modelRec{name: string(rune('a' + i)), isInt: r.IntN(5) == 0, fromTensor: r.IntN(4) > 0, guard: m.offset(r), cut: r.IntN(5)}
		for range 1 + r.IntN(4)/3 {
			var reads []modelValue
			for n := []int{0, 1, 1, 1, 1, 2, 2, 3}[r.IntN(8)]; len(reads) < n; {
				read := modelValue{[]int{i, r.IntN(len(m.recs))}[r.IntN(2)], m.offset(r)}
				if read.at.dot(m.legal) > 0 || read.at == (vec{}) && read.rec < i {
					reads = append(reads, read)
				}
			}
			rec.pieces = append(rec.pieces, reads)
		}
	}
	for range 1 + r.IntN(2) {
		out := modelOutput{axis: r.IntN(m.rank+1) - 1}
		for range 1 + r.IntN(2) {
			out.reads = append(out.reads, modelValue{r.IntN(len(m.recs)), []vec{{}, m.offset(r)}[r.IntN(2)]})
		}
		if out.axis == 1 && m.triangular {
			out.axis = 0 // the other face may be empty
		}
		m.outputs = append(m.outputs, out)
	}
	return m
}

func (m *model) offset(r *rand.Rand) (d vec) {
	for a := range m.rank {
		d[a] = []int{0, 0, 0, 0, 1, 1, -1, 2}[r.IntN(8)]
	}
	return d
}

func (m *model) affine(coef vec) string {
	text := "0"
	for a, name := range indexNames[:m.rank] {
		text += fmt.Sprintf("+(%d)*%s", coef[a], name)
	}
	return text
}

func (m *model) expression(reads []modelValue) string {
	var terms []string
	for _, read := range reads {
		var subscripts []string
		for a, name := range indexNames[:m.rank] {
			subscripts = append(subscripts, fmt.Sprintf("%s-(%d)", name, read.at[a]))
		}
		terms = append(terms, m.recs[read.rec].name+"("+strings.Join(subscripts, ",")+")")
	}
	switch len(terms) {
	case 0:
		return "3*i"
	case 1:
		return terms[0]
	case 2:
		return terms[0] + " - " + terms[1]
	}
	return fmt.Sprintf("min(%s + %s * %s, 99)", terms[0], terms[1], terms[2])
}

func (m *model) text() string {
	var b strings.Builder
	indices := strings.Join(indexNames[:m.rank], ",")
	box := func(margin int) (conditions []string) {
		for a, name := range indexNames[:m.rank] {
			conditions = append(conditions, fmt.Sprintf("%d <= %s <= %d", 1-margin, name, m.extent[a]+margin))
		}
		return conditions
	}
	block := func(kind string, conditions []string, statement string) {
		fmt.Fprintf(&b, "%s ((%s) | %s) { %s }\n", kind, indices, strings.Join(conditions, ", "), statement)
	}
	domain := box(0)
	var outside [][]string // disjoint parts of the halo
	for a, name := range indexNames[:m.rank] {
		for _, side := range []string{name + " <= 0", fmt.Sprintf("%s > %d", name, m.extent[a])} {
			outside = append(outside, slices.Concat(box(0)[:a], box(modelHalo)[a:], []string{side}))
		}
	}
	if m.triangular {
		domain = append(domain, "j <= i")
		if m.extent[1] > 1 {
			outside = append(outside, append(box(0), "j > i"))
		}
	}
	for _, rec := range m.recs {
		head, input := rec.name+"("+indices+") = ", "7"
		if rec.isInt {
			fmt.Fprintf(&b, "var %s int16;\n", rec.name)
		}
		if rec.fromTensor {
			input = strings.ToUpper(rec.name) + "(" + indices + ")"
			fmt.Fprintf(&b, "data %s = (%s) / 4;\n", input, m.affine(modelWeights))
		}
		for _, part := range outside {
			block("input", part, head+input)
		}
		body := head + m.expression(rec.pieces[0])
		if len(rec.pieces) > 1 {
			body = fmt.Sprintf("if %s <= %d { %s } else { %s%s }", m.affine(rec.guard), rec.cut, body, head, m.expression(rec.pieces[1]))
		}
		block("compute", domain, body)
	}
	for i, out := range m.outputs {
		face := domain
		if out.axis >= 0 {
			face = append(slices.Clone(domain), fmt.Sprintf("%s = %d", indexNames[out.axis], m.extent[out.axis]))
		}
		block("output", face, fmt.Sprintf("Out%d(%s) = %s", i, indices, m.expression(out.reads)))
	}
	return b.String()
}

var modelWeights = vec{3, -5, 7, 2}

func (m *model) contains(p vec) bool {
	for a := range m.rank {
		if p[a] < 1 || p[a] > m.extent[a] {
			return false
		}
	}
	return !m.triangular || p[1] <= p[0]
}

// points returns the domain in lexicographic order.
func (m *model) points() []vec {
	points := []vec{{}}
	for a := range m.rank {
		var longer []vec
		for _, p := range points {
			for p[a] = 1; p[a] <= m.extent[a]; p[a]++ {
				longer = append(longer, p)
			}
		}
		points = longer
	}
	return slices.DeleteFunc(points, func(p vec) bool { return !m.contains(p) })
}

func (m *model) computed() (values []modelValue) {
	for _, p := range m.points() {
		for rec := range m.recs {
			values = append(values, modelValue{rec, p})
		}
	}
	return values
}

func resolve(reads []modelValue, p vec) (operands []modelValue) {
	for _, read := range reads {
		operands = append(operands, modelValue{read.rec, p.plus(-1, read.at)})
	}
	return operands
}

func (m *model) operands(v modelValue) []modelValue {
	rec := &m.recs[v.rec]
	if rec.guard.dot(v.at) > rec.cut {
		return resolve(rec.pieces[len(rec.pieces)-1], v.at)
	}
	return resolve(rec.pieces[0], v.at)
}

func coord(v vec, rank int) trace.Coord {
	var c []int32
	for _, x := range v[:rank] {
		c = append(c, int32(x))
	}
	return trace.At(c...)
}

func (m *model) name(v modelValue) trace.Element {
	return trace.Element{Name: m.recs[v.rec].name, Index: coord(v.at, m.rank)}
}

// A meaning is a value and its element, which no mapping changes.
type meaning struct {
	value   trace.Value
	element trace.Element
}

type meanings map[modelValue]meaning

func (m *model) meaning(known meanings, v modelValue) meaning {
	if result, ok := known[v]; ok {
		return result
	}
	rec, result := &m.recs[v.rec], meaning{trace.Float(7), m.name(v)}
	if m.contains(v.at) {
		operands := m.operands(v)
		result.value = m.evaluate(known, operands, v.at, rec.isInt)
		if len(operands) > 0 {
			own := slices.IndexFunc(operands, func(o modelValue) bool { return o.rec == v.rec })
			result.element = m.meaning(known, operands[max(own, 0)]).element
		}
	} else if rec.fromTensor {
		result.value, result.element.Name = trace.Float(float64(modelWeights.dot(v.at))/4), strings.ToUpper(rec.name)
	}
	if !rec.isInt {
		result.value = trace.Float(result.value.Float())
	} else if !result.value.IsInt() {
		result.value = trace.Int(min(max(result.value.Int(), math.MinInt16), math.MaxInt16))
	}
	known[v] = result
	return result
}

func (m *model) evaluate(known meanings, operands []modelValue, p vec, isInt bool) trace.Value {
	var floats []float64
	var ints []int16
	for _, o := range operands {
		v := m.meaning(known, o).value
		floats, ints, isInt = append(floats, v.Float()), append(ints, int16(v.Int())), isInt && v.IsInt()
	}
	if isInt {
		return trace.Int(int64(combine(ints, p)))
	}
	return trace.Float(combine(floats, p))
}

func combine[T int16 | float64](x []T, p vec) T {
	switch len(x) {
	case 0:
		return 3 * T(p[0])
	case 1:
		return x[0]
	case 2:
		return x[0] - x[1]
	}
	return min(x[0]+T(x[1]*x[2]), 99) //nolint:unconvert // it forbids a fused multiply-add
}

// A placement is the tick and the PE of a value.
type placement struct {
	tick int
	pe   trace.Coord
}

// place applies an unfolded mapping. A nil tau is the free schedule.
func (m *model) place(tau *vec, pe []vec) func(modelValue) placement {
	times := map[modelValue]int{}
	var time func(v modelValue) int
	time = func(v modelValue) int {
		if tau != nil {
			return tau.dot(v.at)
		}
		t, ok := times[v]
		if !ok && m.contains(v.at) {
			for _, o := range m.operands(v) {
				t = max(t, time(o)+1)
			}
			times[v] = t
		}
		return t
	}
	first := math.MaxInt
	for _, v := range m.computed() {
		first = min(first, time(v))
	}
	return func(v modelValue) placement {
		var at vec
		for a, form := range pe {
			at[a] = form.dot(v.at)
		}
		return placement{time(v) - first + 1, coord(at, len(pe))}
	}
}

// A shifter gives the tick of a value's event, and the first in which it can be
// ejected, from the tick that the event would have without preloading and unloading.
type shifter func(v modelValue, tick int) (event, release int)

func noShifts(_ modelValue, tick int) (event, release int) { return tick, tick + 1 }

// events follows the definition of the three kinds of event, given where each
// value is computed. It also returns the peak of live values.
func (m *model) events(place func(modelValue) placement, shift shifter) (events []trace.Event, peakLive int) {
	known, placed, lastUse := meanings{}, map[modelValue]placement{}, map[modelValue]int{}
	add := func(kind trace.Kind, v modelValue, at placement) *trace.Event {
		is := m.meaning(known, v)
		events = append(events, trace.Event{
			Tick: uint64(at.tick), Kind: kind, Re: m.recs[v.rec].name, PE: at.pe, Point: coord(v.at, m.rank), Element: is.element, Value: is.value,
		})
		return &events[len(events)-1]
	}
	computed := m.computed()
	slices.SortStableFunc(computed, func(a, b modelValue) int { return cmp.Compare(place(a).tick, place(b).tick) })
	for _, v := range computed {
		at := place(v)
		placed[v] = at
		add(trace.Compute, v, at)
		for _, o := range m.operands(v) {
			_, seen := placed[o]
			if m.contains(o.at) {
				lastUse[o] = at.tick
			} else if !seen {
				tick, _ := shift(o, at.tick-1)
				placed[o] = placement{tick, at.pe}
				add(trace.Inject, o, placed[o])
			}
		}
	}
	for i, out := range m.outputs {
		for _, p := range m.points() {
			if out.axis >= 0 && p[out.axis] != m.extent[out.axis] {
				continue
			}
			operands := resolve(out.reads, p)
			latest, leaves := operands[0], 0
			for _, o := range operands {
				if _, seen := placed[o]; !seen {
					placed[o] = placement{0, place(o).pe}
					add(trace.Inject, o, placed[o])
				}
				if placed[o].tick > placed[latest].tick {
					latest = o
				}
				_, release := shift(o, placed[o].tick)
				leaves = max(leaves, release)
			}
			e := add(trace.Eject, latest, placement{leaves, placed[latest].pe})
			e.To, e.Value = trace.Element{Name: fmt.Sprint("Out", i), Index: coord(p, m.rank)}, m.evaluate(known, operands, p, true)
		}
	}
	live := map[int]int{}
	for v, last := range lastUse {
		for tick := placed[v].tick; tick <= last; tick++ {
			live[tick]++
			peakLive = max(peakLive, live[tick])
		}
	}
	return events, peakLive
}
