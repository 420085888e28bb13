package domainflow

import (
	"cmp"
	"errors"
	"fmt"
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

	Faults []Fault
	// StopOnNonFinite ends a run with a [NonFiniteError] after the tick of the
	// first NaN or infinity.
	StopOnNonFinite bool

	// Workers is the most goroutines that share a wavefront. The events do not
	// depend on it. The default is 1.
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
}

type domainPlan struct {
	*sim.Model
	mapping   mapping.Mapping
	searched  bool
	timetable *mapping.Timetable // nil under the general engine
	grid      *mapping.Grid
	work      int64
}

// Plan maps the program and binds its data. It refuses an illegal mapping, a
// dependence cycle, data of the wrong shape, and a run that would not fit in memory.
func (p *Program) Plan(config Config) (*Plan, error) {
	plan := &Plan{program: p, config: config, planned: interval{begin: time.Now()}}
	plan.config.Faults = slices.Clone(config.Faults)
	if config.Workers < 0 || config.Workers > maxWorkers {
		return nil, fmt.Errorf("there can be from 1 to %d workers, not %d", maxWorkers, config.Workers)
	}
	if config.MemoryLimit < 0 {
		return nil, fmt.Errorf("the memory limit is negative: %d", config.MemoryLimit)
	}
	if err := plan.build(); err != nil {
		if _, placed := errors.AsType[*SourceError](err); !placed {
			err = fmt.Errorf("%s: %w", p.Name(), err)
		}
		return nil, err
	}
	plan.planned.end = time.Now()
	return plan, nil
}

func (p *Plan) build() (err error) {
	defer poly.Recover(&err)
	b := &budget.Budget{Limit: float64(cmp.Or(p.config.MemoryLimit, defaultMemoryLimit))}
	if err := b.Claim("the events kept in memory", float64(max(p.config.RecorderBytes, 0))); err != nil {
		return err
	}
	if err := p.checkInputs(b); err != nil {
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
	if err := p.config.validate(); err != nil {
		return err
	}
	for _, d := range p.program.ir.Domains {
		if err := sim.ClaimEjections(d, b); err != nil {
			return err
		}
	}
	var models []*sim.Model
	for _, d := range p.program.ir.Domains {
		m := newMapper(p.program.ir, d, p.config.Mapping)
		plan, err := p.mapDomain(m, b)
		if err != nil {
			return m.explain(err)
		}
		p.domains = append(p.domains, plan)
		p.warnings = append(p.warnings, m.warnings...)
		models = append(models, plan.Model)
	}
	return sim.Chain(models)
}

func (p *Plan) mapDomain(m *mapper, b *budget.Budget) (plan *domainPlan, err error) {
	defer poly.Recover(&err)
	if err := m.resolve(); err != nil {
		return nil, err
	}
	plan = &domainPlan{Model: &sim.Model{File: p.program.ir.File, Domain: m.domain, PE: m.PE}, mapping: m.Mapping, searched: m.searched}
	if err := plan.chooseEngine(p.faulty(m.domain), b); err != nil {
		return nil, err
	}
	plan.Prepare()
	return plan, nil
}

func (d *domainPlan) chooseEngine(faulty map[*ir.Recurrence]bool, b *budget.Budget) error {
	if !d.mapping.Free && d.Domain.Regular() {
		err := d.useWavefront(faulty, b)
		// Guards too intricate to cut into convex parts can still be followed point by point.
		if !errors.Is(err, poly.ErrTooLarge) || d.mapping.Array != nil {
			return err
		}
	}
	engine, err := general.New(d.Domain, d.mapping, b)
	if err == nil {
		d.Engine, d.timetable, d.grid, d.work = engine, nil, engine.Grid, engine.Work
	}
	return err
}

func (d *domainPlan) useWavefront(faulty map[*ir.Recurrence]bool, b *budget.Budget) (err error) {
	defer poly.Recover(&err)
	shape, err := mapping.NewShape(d.Domain)
	if err != nil {
		return err
	}
	d.timetable, err = mapping.NewTimetable(shape, d.mapping, b)
	if err != nil {
		return err
	}
	d.grid, d.work = d.timetable.Grid, d.timetable.Work
	d.Engine, err = wavefront.New(d.timetable, faulty, b)
	return err
}

func (d *domainPlan) describe() trace.Mapping {
	m := trace.Mapping{
		Domain: d.Domain.Name, Indices: slices.Clone(d.Domain.Indices), PE: mapping.FormatForms(d.PE, d.Domain.Indices),
		Array: slices.Clone(d.mapping.Array), Overlap: d.mapping.Overlap, Unload: d.mapping.Unload,
	}
	if !d.mapping.Free {
		m.Tau = slices.Clone(d.mapping.Tau[:d.Domain.Rank()])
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
