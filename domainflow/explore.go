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
	// StallCycles and DRAM are as in [MemoryUse].
	StallCycles int64 `json:"stall_cycles,omitempty"`
	DRAM        DRAM  `json:"dram,omitzero"`
	// Stationary names the recurrences that stay on their PEs.
	Stationary []string `json:"stationary"`
	// Pareto says that no other design is as good in cycles, PEs, DRAM bytes, registers and traffic, and better in one.
	Pareto bool `json:"pareto"`
	// Variant says that it adds nothing to another design: it is its mirror image, or has a slower schedule.
	Variant bool `json:"variant,omitempty"`
}

// Explore is [Program.ExploreWith] for the hardware alone.
func (p *Program) Explore(ctx context.Context, opts ExploreOptions) ([]Design, error) {
	return p.ExploreWith(ctx, Mapping{Array: opts.Array, Overlap: opts.Overlap, Unload: opts.Unload})
}

// ExploreWith compares the mappings of a uniform program that agree with what
// is set in fixed, without computing values. It tries the program's own, and the
// short linear schedules with each projection of the lattice along a short
// direction. It ranks the legal designs by cycles, then PEs, DRAM bytes, registers and traffic.
func (p *Program) ExploreWith(ctx context.Context, fixed Mapping) ([]Design, error) {
	if fixed.Schedule == Free || len(fixed.Tau) > 0 {
		return nil, errors.New("exploring chooses among linear schedules, so none can be fixed")
	}
	fixed.Schedule = Linear
	x := &explorer{program: p, shapes: map[*ir.Domain]*mapping.Shape{}}
	candidates, err := x.candidates(fixed)
	if err != nil {
		return nil, err
	}
	designs := make([]Design, len(candidates))
	refusals := make([]error, len(candidates))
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
	markVariants(designs)
	return designs, nil
}

// markVariants leaves unmarked the best design of each family. Of equals it leaves
// the one whose PEs are written as usual, with differences and not sums.
func markVariants(designs []Design) {
	var byMerit, kept []*Design
	for i := range designs {
		byMerit = append(byMerit, &designs[i])
	}
	slices.SortStableFunc(byMerit, func(a, b *Design) int {
		return cmp.Or(slices.Compare(a.costs(), b.costs()), strings.Count(a.Mapping.PE, "+")-strings.Count(b.Mapping.PE, "+"))
	})
	for _, d := range byMerit {
		d.Variant = slices.ContainsFunc(kept, d.isVariantOf)
		if !d.Variant {
			kept = append(kept, d)
		}
	}
}

// isVariantOf takes designs for mirror images if they hold and move the same data on as many PEs.
func (d *Design) isVariantOf(other *Design) bool {
	mirrors := d.PEs == other.PEs && d.Traffic == other.Traffic && d.DRAM == other.DRAM && slices.Equal(d.Stationary, other.Stationary)
	return (mirrors || d.Mapping.PE == other.Mapping.PE) && d.isMatchedBy(other)
}

// costs leaves utilization out, since for one program it follows from the first two.
func (d *Design) costs() []int64 {
	return []int64{d.Cycles, d.PEs, d.DRAM.ReadBytes + d.DRAM.WriteBytes, d.Registers, d.Traffic}
}

func (d *Design) isBeatenBy(other Design) bool {
	return d.isMatchedBy(&other) && !slices.Equal(d.costs(), other.costs())
}

// isMatchedBy reports whether another design is at least as good in every cost.
func (d *Design) isMatchedBy(other *Design) bool {
	ours, theirs := d.costs(), other.costs()
	for i := range ours {
		if theirs[i] > ours[i] {
			return false
		}
	}
	return true
}

type explorer struct {
	program *Program
	shapes  map[*ir.Domain]*mapping.Shape // which no mapping changes
}

// candidates returns the mappings to compare, the program's own among them.
func (x *explorer) candidates(fixed Mapping) (candidates []Mapping, err error) {
	defer poly.Recover(&err)
	if err := fixed.validate(x.program.ir); err != nil {
		return nil, err
	}
	domains := x.program.ir.Domains
	for _, d := range domains {
		if !d.Regular() {
			return nil, newMapper(x.program.ir, d, fixed).nonUniform("exploring")
		}
		x.shapes[d], err = mapping.NewShape(d)
		if err != nil {
			return nil, err
		}
	}
	// A mapping names indices, so it cannot be given to domains whose indices differ.
	if !slices.ContainsFunc(domains, func(d *ir.Domain) bool { return !slices.Equal(d.Indices, domains[0].Indices) }) {
		candidates, err = x.survey(fixed)
		if err != nil {
			return nil, err
		}
	}
	if own := x.own(fixed); !slices.ContainsFunc(candidates, own.sameChoice) {
		candidates = append(candidates, own)
	}
	return candidates, nil
}

// survey returns the usual mappings of the first domain. A pipeline's others must suit them too.
func (x *explorer) survey(fixed Mapping) ([]Mapping, error) {
	first := newMapper(x.program.ir, x.program.ir.Domains[0], fixed)
	if err := first.resolvePE(); err != nil {
		return nil, err
	}
	array := fixed.Array
	if first.domain.Array != nil {
		array = first.domain.Array
	}
	var placements []poly.Map
	if fixed.PE == "" {
		placements = first.checker.Placements(len(array))
	}
	if first.PE != nil {
		placements = append(placements, first.PE)
	}
	found, err := first.checker.Candidates(placements)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", x.program.Name(), err)
	}
	for _, m := range found {
		if skewed, ok := first.checker.Skewed(m); ok && len(array) > 0 && fixed.PE == "" {
			found = append(found, skewed)
		}
	}
	var candidates []Mapping
	for _, m := range found {
		if candidate := fixed.choosing(m, first.domain); !slices.ContainsFunc(candidates, candidate.sameChoice) {
			candidates = append(candidates, candidate)
		}
	}
	return candidates, nil
}

// own returns the mapping that a run takes by default. It is spelled out if all domains have the same.
func (x *explorer) own(fixed Mapping) Mapping {
	own := fixed
	for i, d := range x.program.ir.Domains {
		m := newMapper(x.program.ir, d, fixed)
		if m.resolve() != nil {
			return fixed // which is refused in its turn
		}
		spelled := fixed.choosing(m.Mapping, d)
		if i > 0 && !own.sameChoice(spelled) {
			return fixed
		}
		own = spelled
	}
	return own
}

// choosing returns m with the schedule and the PEs of one domain's mapping.
func (m Mapping) choosing(chosen mapping.Mapping, d *ir.Domain) Mapping {
	m.Tau = chosen.Tau[:d.Rank()]
	m.PE = cmp.Or(strings.Join(mapping.FormatForms(chosen.PE, d.Indices), ","), "0")
	return m
}

func (m Mapping) sameChoice(other Mapping) bool {
	return m.PE == other.PE && slices.Equal(m.Tau, other.Tau)
}

func (x *explorer) evaluate(m Mapping) (design Design, err error) {
	defer poly.Recover(&err)
	plan, err := x.program.planFigures(Config{Mapping: m}, x.shapes)
	if err != nil {
		return Design{}, err
	}
	design = Design{Mapping: m, Stationary: []string{}}
	var busy int64
	var pes []int64
	var use MemoryUse
	for _, d := range plan.domains {
		t := d.Timetable
		if t == nil {
			return Design{}, poly.ErrTooLarge
		}
		design.Cycles = max(design.Cycles, d.Start+t.Cycles)
		pes = append(pes, t.PEs)
		design.Traffic += d.Traffic()
		design.describe(t)
		use.add(d.memoryUse())
		busy += t.Busy
	}
	design.StallCycles = use.StallCycles
	design.DRAM = use.DRAM
	design.PEs = plan.countPEs(pes)
	design.Utilization = share(busy, design.PEs*design.Cycles)
	return design, nil
}

// describe adds a domain's registers and stationary recurrences.
func (d *Design) describe(t *mapping.Timetable) {
	for _, f := range t.Flows() {
		d.Registers += t.Tau.Dot(f.Dependence)
	}
	for _, rec := range t.Domain.Recurrences {
		if t.Stationary[rec.Index] {
			d.Stationary = append(d.Stationary, strings.TrimPrefix(t.Domain.Name+"."+rec.Name, "."))
		}
	}
}
