package domainflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/general"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/domainflow/internal/wavefront"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/internal/version"
	"github.com/systole/systole/trace"
)

const (
	defaultMemoryLimit = 8 << 30
	maxWorkers         = 256
)

// A Config is everything about a run but the program. The zero Config runs a
// program with its own mapping and data.
type Config struct {
	Mapping

	// Inputs give tensors their contents, by name. An input that is not here
	// takes the program's data statement, or else random values. They are not
	// copied, and runs never change them.
	Inputs map[string]*tensor.Tensor
	Random bool   // sets the data statements aside
	Seed   uint64 // of the random values, which are the same in every release

	// Discard names outputs that are left out of [Result.Outputs]. Each takes memory
	// only until the last domain that reads it is done.
	Discard []string

	Faults []Fault
	// StopOnNonFinite ends a run with a [NonFiniteError] after the tick of the
	// first NaN or infinity.
	StopOnNonFinite bool

	// Workers is the most folds that are computed side by side, in a run that records
	// no events. Nothing but the time taken depends on it. The default is 1.
	Workers int
	// MemoryLimit refuses a run whose estimate is more bytes than this. The default is 8 GiB.
	MemoryLimit int64
	// RecorderBytes is what the run's recorder will hold, such as its KeepLast. It counts against MemoryLimit.
	RecorderBytes int64
	// Progress, if set, is called now and then with the compute events done and in all.
	Progress func(done, total int64)
}

// A Plan is a program with its mapping and data, checked and ready to run. It
// never changes, and may be run many times, also at once.
type Plan struct {
	program  *Program
	config   Config
	domains  []*domainPlan
	inputs   map[*ir.Tensor]*tensor.Tensor
	random   []string
	warnings []string
	planned  interval
	counted  bool                          // it is only for its figures, and cannot run
	shapes   map[*ir.Domain]*mapping.Shape // those that exploring has found already

	converted, held peakClaim
}

type domainPlan struct {
	sim.Model
	searched bool
	shared   bool // it takes turns on the array
}

// Plan maps the program and binds its data. It refuses an illegal mapping, a
// dependence cycle, data of the wrong shape, and a run that would not fit in memory.
func (p *Program) Plan(config Config) (*Plan, error) {
	plan := &Plan{program: p, config: config, planned: interval{begin: time.Now()}}
	plan.config.Faults = slices.Clone(config.Faults)
	plan.config.Discard = slices.Clone(config.Discard)
	if config.Workers < 0 || config.Workers > maxWorkers {
		return nil, fmt.Errorf("there can be from 1 to %d workers, not %d", maxWorkers, config.Workers)
	}
	if config.MemoryLimit < 0 {
		return nil, fmt.Errorf("the memory limit is negative: %d", config.MemoryLimit)
	}
	if err := plan.build(); err != nil {
		return nil, p.blame(err)
	}
	plan.planned.end = time.Now()
	return plan, nil
}

// blame adds the program's name to an error that has no place in it.
func (p *Program) blame(err error) error {
	if _, placed := errors.AsType[*SourceError](err); placed {
		return err
	}
	return fmt.Errorf("%s: %w", p.Name(), err)
}

func (c *Config) budget() *budget.Budget {
	return &budget.Budget{Limit: float64(cmp.Or(c.MemoryLimit, defaultMemoryLimit))}
}

func (p *Plan) build() (err error) {
	defer poly.Recover(&err)
	b := p.config.budget()
	if err := b.Claim("the events kept in memory", float64(max(p.config.RecorderBytes, 0))); err != nil {
		return err
	}
	if err := p.checkInputs(b); err != nil {
		return err
	}
	if err := p.checkDiscard(); err != nil {
		return err
	}
	if err := p.claimDiscarded(b); err != nil {
		return err
	}
	if err := p.mapDomains(b); err != nil {
		return err
	}
	if err := p.placeFaults(); err != nil {
		return err
	}
	return p.bindInputs()
}

func (p *Plan) mapDomains(b *budget.Budget) error {
	if err := p.config.validate(p.program.ir); err != nil {
		return err
	}
	for _, d := range p.program.ir.Domains {
		m := newMapper(p.program.ir, d, p.config.Mapping)
		plan, err := p.mapDomain(m, b)
		if err != nil {
			return m.explain(err)
		}
		p.domains = append(p.domains, plan)
		p.warnings = append(p.warnings, m.warnings...)
	}
	return mapping.Chain(p.program.ir.File, p.itineraries(), p.shares, b)
}

func (p *Plan) itineraries() (all []*mapping.Itinerary) {
	for _, d := range p.domains {
		all = append(all, d.Itinerary)
	}
	return all
}

func (p *Plan) mapDomain(m *mapper, b *budget.Budget) (plan *domainPlan, err error) {
	defer poly.Recover(&err)
	if err := m.resolve(); err != nil {
		return nil, err
	}
	plan = &domainPlan{Model: sim.Model{File: p.program.ir.File}, searched: m.searched, shared: p.shares(m.domain)}
	if err := p.chooseEngine(plan, m, b); err != nil {
		return nil, err
	}
	m.warnOfShortPreload(plan.Timetable)
	if p.counted {
		return plan, nil
	}
	plan.Elements = sim.NewElements(m.domain)
	if err := p.converted.claim(b, "the inputs in their own types", sim.ConvertedBytes(m.domain)); err != nil {
		return nil, err
	}
	return plan, p.held.claim(b, "the operands of the outputs", sim.HeldBytes(plan.Itinerary))
}

// manyReads is more reads in one equation than are worth cutting into cells, which takes time by their square.
const manyReads = 512

func (p *Plan) chooseEngine(d *domainPlan, m *mapper, b *budget.Budget) error {
	readsMany := func(eq *ir.Definition) bool { return len(eq.Expr.Reads) > manyReads }
	if m.Array == nil && m.Memory == nil && p.shapes == nil && slices.ContainsFunc(m.domain.Equations, readsMany) {
		if spare := *b; d.useGeneral(m.domain, m.Mapping, &spare) == nil {
			*b = spare
			return nil
		}
	}
	if !m.Free && m.domain.Regular() {
		err := p.useWavefront(d, m, b)
		// Guards too intricate to cut into convex parts can still be followed point by point.
		if !errors.Is(err, poly.ErrTooLarge) || m.Array != nil || m.Memory != nil {
			return err
		}
	}
	return d.useGeneral(m.domain, m.Mapping, b)
}

func (p *Plan) useWavefront(d *domainPlan, m *mapper, b *budget.Budget) (err error) {
	defer poly.Recover(&err)
	shape, err := p.shapeOf(m.domain)
	if err != nil {
		return err
	}
	m.Survey = p.shapes != nil
	timetable, err := mapping.NewTimetable(shape, m.Mapping, p.purpose(), b)
	if err != nil {
		return err
	}
	d.Itinerary, err = timetable.Itinerary(b)
	if err != nil || p.counted {
		return err
	}
	d.Engine, err = wavefront.New(timetable, p.faulty(m.domain), b)
	return err
}

func (p *Plan) purpose() mapping.Purpose {
	switch {
	case !p.counted:
		return mapping.Simulating
	case len(p.program.ir.Domains) > 1:
		return mapping.Counting
	}
	return mapping.CountingAlone
}

func (p *Plan) shapeOf(d *ir.Domain) (*mapping.Shape, error) {
	if shape := p.shapes[d]; shape != nil {
		return shape, nil
	}
	return mapping.NewShape(d)
}

func (d *domainPlan) useGeneral(domain *ir.Domain, m mapping.Mapping, b *budget.Budget) error {
	engine, err := general.New(domain, m, b)
	if err != nil {
		return err
	}
	d.Engine = engine
	d.Itinerary, err = engine.Itinerary(b)
	return err
}

func (d *domainPlan) describe() trace.Mapping {
	m := trace.Mapping{
		Domain: d.Domain.Name, Indices: slices.Clone(d.Domain.Indices), PE: mapping.FormatForms(d.Mapping.PE, d.Domain.Indices),
		Array: slices.Clone(d.Mapping.Array), Overlap: d.Mapping.Overlap, Unload: d.Mapping.Unload, ShareArray: d.shared,
	}
	if d.Mapping.Columns {
		m.FoldOrder = ByColumns.String()
	}
	if memory := d.Mapping.Memory; memory != nil {
		m.Buffers = maps.Clone(memory.Buffers)
		delete(m.Buffers, "") // which repeats EveryOperand
		m.Bandwidth = memory.Bandwidth
	}
	if !d.Mapping.Free {
		m.Tau = slices.Clone(d.Mapping.Tau[:d.Domain.Rank()])
	}
	return m
}

// Identity returns what a trace of the plan should say about its run, for
// [trace.Options]. With it, the trace alone can explain any of its values.
func (p *Plan) Identity() trace.Run {
	run := trace.Run{
		Version: version.String(), Name: p.program.Name(), Program: p.program.Source(), Params: p.program.Params(),
		Funcs: map[string]int{}, Tags: map[string]string{},
	}
	for name, f := range p.program.opts.Funcs {
		run.Funcs[name] = f.Arity
	}
	for _, d := range p.domains {
		run.Mappings = append(run.Mappings, d.describe())
	}
	run.ExactParams = p.program.wideParams()
	if overrides := p.program.overrides(); len(overrides) > 0 {
		run.Tags["overrides"] = strings.Join(overrides, ",")
	}
	for _, f := range p.config.Faults {
		run.Tags["fault"] = strings.TrimSpace(run.Tags["fault"] + " " + f.String())
	}
	return run
}

// Warnings returns what is doubtful about the mapping and the data. The program has warnings of its own.
func (p *Plan) Warnings() []string { return slices.Clone(p.warnings) }

// RandomInputs returns the names of the inputs that were given random values.
func (p *Plan) RandomInputs() []string { return slices.Clone(p.random) }
