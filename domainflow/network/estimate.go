package network

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/task"
)

// Program compiles the layer's [Layer.Source]. It runs on the design under [Design.Config].
func (l Layer) Program(d Design) (*domainflow.Program, error) {
	source, err := l.Source(d)
	if err != nil {
		return nil, err
	}
	return domainflow.Compile(l.Name, []byte(source), domainflow.LoadOptions{})
}

// Config returns what runs a layer's program on the design, with its folds in SCALE-Sim's order.
func (d Design) Config() domainflow.Config {
	d = d.withDefaults()
	// Naming every buffer also makes a run count its DRAM traffic when nothing limits that.
	buffers := map[string]int64{domainflow.EveryOperand: Unlimited}
	maps.Copy(buffers, d.Buffers)
	return domainflow.Config{Mapping: domainflow.Mapping{
		Array: d.Array[:], FoldOrder: domainflow.ByColumns, Buffers: buffers, Bandwidth: d.Bandwidth,
	}}
}

// Estimate returns every figure of the network on a design, without computing any value.
func (n *Network) Estimate(ctx context.Context, d Design) (*Report, error) {
	reports, err := n.EstimateAll(ctx, []Design{d}, nil)
	if err != nil {
		return nil, err
	}
	return reports[0], nil
}

// EstimateAll is [Network.Estimate] for each design, on all cores. It plans layers of one
// shape once for all designs that differ only in memory and prices. Progress, if not nil,
// is called by one goroutine at a time, with the plans done and in all.
func (n *Network) EstimateAll(ctx context.Context, designs []Design, progress func(done, total int64)) ([]*Report, error) {
	reports := make([]*Report, len(designs))
	for i, d := range designs {
		reports[i] = &Report{Design: d.withDefaults(), Layers: make([]LayerReport, len(n.Layers))}
		if err := n.check(reports[i].Design); err != nil {
			return nil, err
		}
	}
	plans := n.sharePlans(reports)
	var mu sync.Mutex
	var done int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range plans {
		group.Go(task.Guard(func() error {
			if err := p.fill(ctx, n.Layers); err != nil || progress == nil {
				return n.blame(n.Layers[p.layers[0]], err)
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(done, int64(len(plans)))
			return nil
		}))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, r := range reports {
		if err := r.total(); err != nil {
			return nil, fmt.Errorf("%s: %w", n.Name, err)
		}
	}
	return reports, nil
}

// A sharedPlan is for the layers of one shape, in the reports of one array and dataflow.
type sharedPlan struct {
	layers  []int
	reports []*Report
}

func (n *Network) sharePlans(reports []*Report) (plans []sharedPlan) {
	type engine struct {
		array    [2]int
		dataflow Dataflow
	}
	indices := make([]int, len(n.Layers))
	for i := range indices {
		indices[i] = i
	}
	shapes := groupBy(indices, func(i int) Layer { return n.Layers[i].shape() })
	for _, alike := range groupBy(reports, func(r *Report) engine { return engine{r.Array, r.Dataflow} }) {
		for _, layers := range shapes {
			plans = append(plans, sharedPlan{layers, alike})
		}
	}
	return plans
}

// groupBy gathers the items that have one key, in the order of the first of each.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	place := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := place[k]; !known {
			place[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[place[k]] = append(groups[place[k]], item)
	}
	return groups
}

// fill gives the plan's layers their figures in its reports.
func (p sharedPlan) fill(ctx context.Context, layers []Layer) error {
	first := p.reports[0].Design
	program, err := layers[p.layers[0]].Program(first)
	if err != nil {
		return err
	}
	config := first.Config()
	config.Buffers = nil
	config.Bandwidth = 0
	unstalled, err := program.Estimate(ctx, config)
	if err != nil {
		return err
	}
	for _, r := range p.reports {
		if err := ctx.Err(); err != nil {
			return err
		}
		figures, err := figuresOn(r.Design, unstalled)
		if err != nil {
			return err
		}
		for _, i := range p.layers {
			r.Layers[i] = LayerReport{layers[i].Name, figures}
		}
	}
	return nil
}

// check refuses a network or a design before any of the work begins.
func (n *Network) check(d Design) error {
	if len(n.Layers) == 0 {
		return fmt.Errorf("%s has no layers", n.Name)
	}
	for _, l := range n.Layers {
		if err := l.withDefaults().check(); err != nil {
			return n.blame(l, err)
		}
	}
	return d.check()
}

// blame names the layer in an error, if there is one.
func (n *Network) blame(l Layer, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: layer %q: %w", n.Name, l.Name, err)
}

// shape is all that a layer's figures depend on.
func (l Layer) shape() Layer {
	l.Name = ""
	return l.withDefaults()
}

// figuresOn returns the figures of a layer with a design's memory, given its estimate without.
func figuresOn(d Design, unstalled *domainflow.Result) (Figures, error) {
	prices := domainflow.DefaultEnergyTable()
	if d.Prices != nil {
		prices = *d.Prices
	}
	use, energy, err := unstalled.UnderMemory(d.Config().Mapping, prices)
	if err != nil {
		return Figures{}, err
	}

	domain := unstalled.Domains[0]
	cycles := unstalled.Cycles + use.StallCycles
	f := Figures{
		Cycles: cycles, StallCycles: use.StallCycles, MACs: domain.PETicks.Busy, Folds: domain.Folds,
		Utilization: float64(domain.PETicks.Busy) / float64(domain.PEs*cycles), MappingEfficiency: domain.MappingEfficiency,
		DRAM: use.DRAM, EnergyPJ: energy.Total(), Energy: energy,
		Need: map[string]int64{"ofmap": 0}, // which is no operand where sums stay in their fold
	}
	for _, operand := range use.Operands {
		f.Need[operand.Name] = operand.NeedBytes
	}
	return f, nil
}
