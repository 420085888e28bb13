package domainflow

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/systole/systole/domainflow/internal/check"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
)

// A Schedule is a way of giving ticks to values.
type Schedule uint8

// The schedules.
const (
	Auto   Schedule = iota // linear if one is legal, else free
	Linear                 // a point's tick is tau·point
	Free                   // each value one tick after its latest operand
)

var scheduleNames = []string{"auto", "linear", "free"}

// String returns "auto", "linear" or "free".
func (s Schedule) String() string { return nameOf("schedule", scheduleNames, uint8(s)) }

// MarshalText writes the name of s.
func (s Schedule) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the name of a schedule.
func (s *Schedule) UnmarshalText(text []byte) error {
	return parseName("schedule", scheduleNames, text, (*uint8)(s))
}

// A FoldOrder is the order in which a fixed array takes the tiles of the PEs.
type FoldOrder uint8

// The orders. In either, a fold comes after those that it reads from.
const (
	ByRows    FoldOrder = iota // the first PE coordinate outermost
	ByColumns                  // the last one outermost
)

var foldOrderNames = []string{"rows", "columns"}

// String returns "rows" or "columns".
func (o FoldOrder) String() string { return nameOf("fold order", foldOrderNames, uint8(o)) }

// MarshalText writes the name of o.
func (o FoldOrder) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads the name of an order.
func (o *FoldOrder) UnmarshalText(text []byte) error {
	return parseName("fold order", foldOrderNames, text, (*uint8)(o))
}

func nameOf(what string, names []string, n uint8) string {
	if int(n) >= len(names) {
		return fmt.Sprintf("%s %d", what, n)
	}
	return names[n]
}

func parseName(what string, names []string, text []byte, n *uint8) error {
	at := slices.Index(names, strings.ToLower(string(text)))
	if at < 0 {
		return fmt.Errorf("unknown %s %q; use one of %s", what, text, strings.Join(names, ", "))
	}
	*n = uint8(at)
	return nil
}

// A Mapping chooses the ticks and PEs of lattice points. What it leaves zero
// comes from the program, or else has a default. In a pipeline it applies to
// every domain.
type Mapping struct {
	Schedule Schedule `json:"schedule,omitempty"`
	// Tau is a linear schedule. The default is the legal one with the fewest cycles.
	Tau []int64 `json:"tau,omitempty"`
	// PE lists affine expressions of the indices, such as "i-k,j-k". The default
	// drops the last index that the schedule advances along.
	PE string `json:"pe,omitempty"`
	// Array folds the PEs onto a fixed array with these extents, one for each of their
	// coordinates. In a pipeline, a domain with fewer coordinates takes the first extents.
	Array []int `json:"array,omitempty"`
	// Overlap starts each fold as early as is legal, and not after the last has ended.
	Overlap bool `json:"overlap,omitempty"`
	// Unload charges for shifting stationary results out of the array.
	Unload bool `json:"unload,omitempty"`
	// FoldOrder is the order of the folds.
	FoldOrder FoldOrder `json:"fold_order,omitempty"`
	// ShareArray runs a pipeline's domains one after another on the same PEs, so that
	// cycles add and PEs do not. A domain with an array statement keeps its own.
	ShareArray bool `json:"share_array,omitempty"`

	// Buffers gives the bytes on the chip for an [Operand], by its name or under
	// [EveryOperand]. One that has neither is unlimited, and 0 is no buffer at all.
	// For the [MemoryUse] of a run that nothing limits, give math.MaxInt64.
	Buffers map[string]int64 `json:"buffers,omitempty"`
	// Bandwidth is the bytes a cycle of the channel to DRAM, or 0 for no limit.
	// Folds stall until it keeps up with them, which moves ticks and changes no value.
	Bandwidth float64 `json:"bandwidth,omitempty"`
}

func (m *Mapping) validate(p *ir.Program) error {
	hasArray := len(m.Array) > 0 || slices.ContainsFunc(p.Domains, func(d *ir.Domain) bool { return d.Array != nil })
	switch {
	case int(m.FoldOrder) >= len(foldOrderNames):
		return fmt.Errorf("unknown %v", m.FoldOrder)
	case int(m.Schedule) >= len(scheduleNames):
		return fmt.Errorf("unknown %v", m.Schedule)
	case m.Schedule == Free && len(m.Tau) > 0:
		return errors.New("the free schedule takes no tau")
	case m.Schedule == Free && hasArray:
		return errors.New("a fixed array needs a linear schedule, not the free one")
	case m.Schedule == Free && m.HasMemory():
		return errors.New("buffers and bandwidth need a linear schedule, not the free one")
	case !hasArray && (m.Overlap || m.Unload):
		return errors.New("overlapping folds and unloading need a fixed array")
	case len(m.Array) > mapping.MaxArrayRank:
		return fmt.Errorf("an array has at most %d dimensions", mapping.MaxArrayRank)
	case slices.ContainsFunc(m.Array, func(n int) bool { return n < 1 || n > math.MaxInt32 }):
		return fmt.Errorf("the array is %s, but each extent must be from 1 to %d", formatShape(m.Array), math.MaxInt32)
	case slices.ContainsFunc(m.Tau, func(c int64) bool { return c < math.MinInt32 || c > math.MaxInt32 }):
		return errors.New("the entries of tau must fit in 32 bits")
	}
	return m.validateMemory(p)
}

// A mapper settles the mapping of one domain.
type mapper struct {
	program *ir.Program
	domain  *ir.Domain
	asked   Mapping
	checker *mapping.Checker

	mapping.Mapping
	searched bool
	noLinear error // why it fell back to the free schedule
	warnings []string
}

func newMapper(program *ir.Program, d *ir.Domain, asked Mapping) *mapper {
	return &mapper{program: program, domain: d, asked: asked, checker: mapping.NewChecker(d)}
}

func (m *mapper) resolve() error {
	d := m.domain
	m.Mapping = mapping.Mapping{Free: m.asked.Schedule == Free, Array: d.Array, Memory: m.asked.memory()}
	if m.Array == nil && len(m.asked.Array) > 0 {
		m.Array = slices.Clone(m.asked.Array)
	}
	if m.Array != nil {
		m.Overlap, m.Unload = m.asked.Overlap, m.asked.Unload
		m.Columns = m.asked.FoldOrder == ByColumns
		if !d.Regular() {
			return m.nonUniform("a fixed array")
		}
	}
	if m.Memory != nil && !d.Regular() {
		return m.nonUniform("a buffer or a bandwidth")
	}
	if err := m.resolvePE(); err != nil {
		return err
	}
	if !m.Free {
		if err := m.resolveTau(); err != nil {
			return err
		}
	}
	if m.PE == nil {
		m.PE = mapping.DefaultPE(d.Rank(), m.Tau, m.Free)
	}
	if d.Array == nil && len(m.program.Domains) > 1 && len(m.PE) < len(m.Array) {
		m.takeFirstExtents()
	}
	if m.Array != nil && len(m.Array) != len(m.PE) {
		return m.fail(d.ArrayPos, "the array is %s but the PEs are [%s]; give the array one extent for each PE coordinate, or choose other PEs",
			formatShape(m.Array), strings.Join(mapping.FormatForms(m.PE, d.Indices), ","))
	}
	return nil
}

// takeFirstExtents cuts the array down to the PEs' coordinates. A single PE needs no array.
func (m *mapper) takeFirstExtents() {
	m.Array = m.Array[:len(m.PE)]
	if len(m.PE) == 0 {
		m.Array = nil
		m.Overlap = false
		m.Unload = false
	}
}

// resolvePE takes the PEs that were asked for, or else the program's, if it has any.
func (m *mapper) resolvePE() (err error) {
	m.PE = m.domain.PE
	if m.asked.PE != "" {
		m.PE, err = check.PE(m.asked.PE, m.domain.Indices, m.program.Params)
	}
	if err != nil {
		return m.fail(source.Pos{}, "%v", err)
	}
	return nil
}

// explain gives the failure to plan a domain its place in the program, and a remedy if there is one.
func (m *mapper) explain(err error) error {
	if _, placed := errors.AsType[*SourceError](err); placed {
		return err
	}
	if cycle, ok := errors.AsType[*mapping.CycleError](err); ok {
		return m.fail(cycle.Reader.Pos, "%v", err)
	}
	if order, ok := errors.AsType[*mapping.OrderError](err); ok {
		return m.fail(order.Reader.Pos, "%v", err)
	}
	if errors.Is(err, poly.ErrTooLarge) && len(m.domain.Equations) > 0 {
		remedy := "use smaller coefficients in tau, the PEs and the conditions, or fewer conditions"
		if m.Array != nil {
			remedy = "run without a fixed array or on one of fewer dimensions, or " + remedy
		}
		hardest := slices.MaxFunc(m.domain.Equations, func(a, b *ir.Definition) int { return intricacy(a) - intricacy(b) })
		return m.fail(hardest.Pos, "under this mapping the %v, most of all here; %s", err, remedy)
	}
	if m.noLinear != nil {
		return m.fail(source.Pos{}, "%v; it needs the free schedule because %v", err, m.noLinear)
	}
	return m.fail(source.Pos{}, "%v", err)
}

// intricacy adds up the coefficients of an equation's conditions, less one for each.
func intricacy(eq *ir.Definition) (sum int) {
	for _, f := range eq.Region.Ineqs {
		sum += int(f.Coef.Size()) - 1
	}
	return sum
}

func (m *mapper) nonUniform(what string) error {
	for _, eq := range m.domain.Equations {
		for _, read := range eq.Expr.Reads {
			if _, ok := read.Index.Offset(); !ok {
				return m.fail(eq.Pos, "%s needs reads at constant offsets, and this equation reads %s(%s)",
					what, read.Rec.Name, strings.Join(mapping.FormatForms(read.Index, m.domain.Indices), ","))
			}
		}
	}
	if m.domain.Shadowed == nil {
		return m.fail(m.domain.Pos, "%s needs an equation that applies somewhere", what)
	}
	return m.fail(m.domain.Shadowed[0].Pos, "%s needs branches that do not overlap", what)
}

func (m *mapper) resolveTau() error {
	d := m.domain
	tau, pos := m.asked.Tau, source.Pos{}
	if len(tau) == 0 {
		tau, pos = d.Tau, d.TauPos
	}
	if len(tau) == 0 {
		return m.search()
	}
	if len(tau) != d.Rank() {
		return m.fail(pos, "tau has %d entries, but needs one for each of the indices %s", len(tau), strings.Join(d.Indices, ", "))
	}
	m.Tau = poly.V(tau...)
	if edge := m.checker.Violation(m.Tau); edge != nil {
		// dfactl runs such a file as long as its tau is not asked for.
		if m.program.FaceNotation && len(m.asked.Tau) == 0 && m.asked.Schedule == Auto {
			m.warn(pos, "%s; it is set aside", edge.Explain(m.Tau))
			return m.search()
		}
		if pos == (source.Pos{}) {
			pos = edge.Reader.Pos
		}
		return m.fail(pos, "%s; %s", edge.Explain(m.Tau), m.suggestion())
	}
	if m.PE != nil {
		if collision := m.checker.Collision(m.Tau, m.PE); collision != "" {
			pos = d.PEPos
			if m.asked.PE != "" {
				pos = source.Pos{}
			}
			return m.fail(pos, "under tau %s and PEs [%s], %s; %s", mapping.FormatVec(m.Tau, d.Rank()),
				strings.Join(mapping.FormatForms(m.PE, d.Indices), ","), collision, m.suggestion())
		}
	}
	for _, face := range d.Faces {
		if flux := m.Tau.Dot(face.Normal); flux == 0 || flux > 0 != face.Output {
			m.warn(face.Pos, "tau %s breaks the flux rule on this face, so dfactl would refuse it", mapping.FormatVec(m.Tau, d.Rank()))
			break
		}
	}
	return nil
}

func (m *mapper) search() (err error) {
	m.Tau, err = m.checker.Search(m.PE)
	switch {
	case err == nil:
		m.searched = true
	case m.asked.Schedule == Linear || m.Array != nil:
		return m.fail(source.Pos{}, "%v", err)
	case m.Memory != nil:
		return m.fail(source.Pos{}, "a buffer or a bandwidth needs a linear schedule: %v", err)
	default:
		m.Free = true
		m.Tau = poly.Vec{}
		m.noLinear = err
		m.warn(source.Pos{}, "using the free schedule: %v", err)
	}
	return nil
}

// warnOfShortPreload warns if a preload moves more than the one value for each PE
// and recurrence that it has the time for. The timetable may be nil.
func (m *mapper) warnOfShortPreload(t *mapping.Timetable) {
	if t == nil || t.Survey {
		return
	}
	if in, each := t.DeepestPreload(); each > 1 {
		m.warn(in.Pos, "%d values of %s enter each PE in one preload, whose %d ticks are enough for one; the cycles are too few by the time that the others take",
			each, in.Rec.Name, t.Preload)
	}
}

func (m *mapper) suggestion() string {
	tau, err := m.checker.Search(m.PE)
	if err != nil {
		return err.Error()
	}
	return "tau " + mapping.FormatVec(tau, m.domain.Rank()) + " is legal"
}

func (m *mapper) fail(pos source.Pos, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if m.domain.Name != "" {
		message = "domain " + m.domain.Name + ": " + message
	}
	return m.program.File.Errorf(pos, "%s", message)
}

func (m *mapper) warn(pos source.Pos, format string, args ...any) {
	m.warnings = append(m.warnings, m.fail(pos, format, args...).Error())
}
