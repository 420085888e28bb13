package domainflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/internal/task"
)

// ExploreOptions fix the hardware that [Program.Explore] maps onto. They are as in [Mapping].
type ExploreOptions struct {
	Array           []int
	Overlap, Unload bool
}

// A Design is a legal mapping and the figures that running it would give.
type Design struct {
	Mapping     Mapping `json:"mapping"`
	Cycles      int64   `json:"cycles"`
	PEs         int64   `json:"pes"`
	Utilization float64 `json:"utilization"`
	Registers   int64   `json:"registers"` // in one PE: the sum over the flows
	Traffic     int64   `json:"traffic"`   // words through all ports
	// Stationary names the recurrences that stay on their PEs.
	Stationary []string `json:"stationary"`
	// Pareto says that no other design is as good in all five figures and better in one.
	Pareto bool `json:"pareto"`
}

// Explore tries the short linear schedules of a uniform program with each
// projection of its lattice along a short direction, without computing values.
// It ranks the legal designs by cycles, then PEs, registers and traffic.
func (p *Program) Explore(ctx context.Context, opts ExploreOptions) ([]Design, error) {
	base := Mapping{Schedule: Linear, Array: opts.Array, Overlap: opts.Overlap, Unload: opts.Unload}
	x := &explorer{program: p}
	candidates, err := x.candidates(base)
	if err != nil {
		return nil, err
	}
	designs, refusals := make([]Design, len(candidates)), make([]error, len(candidates))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, m := range candidates {
		group.Go(task.Guard(func() error {
			if ctx.Err() == nil {
				designs[i], refusals[i] = x.evaluate(m)
			}
			return ctx.Err()
		}))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	designs = slices.DeleteFunc(designs, func(d Design) bool { return d.Cycles == 0 })
	if len(designs) == 0 {
		return nil, cmp.Or(cmp.Or(refusals...), errors.New("no linear schedule suits an array of that many dimensions"))
	}
	slices.SortStableFunc(designs, func(a, b Design) int { return slices.Compare(a.costs(), b.costs()) })
	for i := range designs {
		designs[i].Pareto = !slices.ContainsFunc(designs, designs[i].isBeatenBy)
	}
	return designs, nil
}

// costs leaves utilization out, since for one program it follows from the first two.
func (d *Design) costs() []int64 { return []int64{d.Cycles, d.PEs, d.Registers, d.Traffic} }

func (d *Design) isBeatenBy(other Design) bool {
	ours, theirs := d.costs(), other.costs()
	for i := range ours {
		if theirs[i] > ours[i] {
			return false
		}
	}
	return !slices.Equal(ours, theirs)
}

type explorer struct {
	program *Program
	shape   *mapping.Shape // of the first domain
	ejected int64          // the words that outputs move, which no mapping changes
}

// candidates come from the first domain. A pipeline's others must suit them too.
func (x *explorer) candidates(base Mapping) (candidates []Mapping, err error) {
	defer poly.Recover(&err)
	if err := base.validate(); err != nil {
		return nil, err
	}
	for _, d := range x.program.ir.Domains {
		if !d.Regular() {
			return nil, (&mapper{program: x.program.ir, domain: d}).nonUniform("exploring")
		}
		if first := x.program.ir.Domains[0]; !slices.Equal(d.Indices, first.Indices) {
			return nil, x.program.ir.File.Errorf(d.Pos, "a design maps every domain alike, so exploring needs domains %s and %s to have the same indices", first.Name, d.Name)
		}
	}
	d := x.program.ir.Domains[0]
	x.shape, err = mapping.NewShape(d)
	if err != nil {
		return nil, err
	}
	mappings, err := mapping.NewChecker(d).Candidates(len(base.Array))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", x.program.Name(), err)
	}
	for _, m := range mappings {
		base.Tau, base.PE = m.Tau[:d.Rank()], cmp.Or(strings.Join(mapping.FormatForms(m.PE, d.Indices), ","), "0")
		candidates = append(candidates, base)
	}
	for _, m := range candidates {
		if plan, err := x.plan(m); err == nil {
			for _, d := range plan.domains {
				x.ejected += d.EjectionTraffic()
			}
			break
		}
	}
	return candidates, nil
}

// plan plans a run in full, but for its data.
func (x *explorer) plan(m Mapping) (plan *Plan, err error) {
	defer poly.Recover(&err)
	plan = &Plan{program: x.program, config: Config{Mapping: m}}
	b := &budget.Budget{Limit: defaultMemoryLimit}
	for _, t := range x.program.ir.Tensors {
		if t.Writer != nil {
			if err := b.Claim("tensor "+t.Name, 8*float64(t.Size())); err != nil {
				return nil, err
			}
		}
	}
	return plan, plan.mapDomains(b)
}

func (x *explorer) evaluate(m Mapping) (design Design, err error) {
	defer poly.Recover(&err)
	design = Design{Mapping: m, Traffic: x.ejected, Stationary: []string{}}
	var busy int64
	add := func(t *mapping.Timetable, start int64) {
		design.Cycles, design.PEs, busy = max(design.Cycles, start+t.Cycles), design.PEs+t.PEs, busy+t.Busy
		design.Traffic += t.Traffic()
		design.describe(t)
	}
	if len(x.program.ir.Domains) > 1 || x.ejected == 0 { // when each domain starts depends on every hand-over
		plan, err := x.plan(m)
		if err != nil {
			return Design{}, err
		}
		for _, d := range plan.domains {
			if d.timetable == nil {
				return Design{}, poly.ErrTooLarge
			}
			add(d.timetable, d.Start)
		}
	} else {
		t, err := x.timetable(x.shape.Domain, m)
		if err != nil {
			return Design{}, err
		}
		add(t, 0)
	}
	design.Utilization = share(busy, design.PEs*design.Cycles)
	return design, nil
}

func (x *explorer) timetable(d *ir.Domain, asked Mapping) (*mapping.Timetable, error) {
	m := &mapper{program: x.program.ir, domain: d, asked: asked, checker: mapping.NewChecker(d)}
	if err := m.resolve(); err != nil {
		return nil, err
	}
	return mapping.NewTimetable(x.shape, m.Mapping, &budget.Budget{Limit: defaultMemoryLimit})
}

// describe adds a domain's registers and stationary recurrences.
func (d *Design) describe(t *mapping.Timetable) {
	for _, rec := range t.Domain.Recurrences {
		for _, dependence := range mapping.Flows(t.Domain, rec, t.Tau) {
			d.Registers += t.Tau.Dot(dependence)
		}
		if t.Stationary[rec.Index] {
			d.Stationary = append(d.Stationary, strings.TrimPrefix(t.Domain.Name+"."+rec.Name, "."))
		}
	}
}
