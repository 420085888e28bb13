package network

import (
	"context"
	"fmt"
	"maps"
	"runtime"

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

// Estimate returns every figure of the network on a design, without computing
// any value. It uses all cores, and plans layers of one shape once.
func (n *Network) Estimate(ctx context.Context, d Design) (*Report, error) {
	d = d.withDefaults()
	if err := n.check(d); err != nil {
		return nil, err
	}
	byShape := map[Layer]*Figures{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, l := range n.Layers {
		if byShape[l.shape()] != nil {
			continue
		}
		figures := new(Figures)
		byShape[l.shape()] = figures
		group.Go(task.Guard(func() (err error) {
			*figures, err = l.estimate(ctx, d)
			return n.blame(l, err)
		}))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	r := &Report{Design: d}
	for _, l := range n.Layers {
		r.Layers = append(r.Layers, LayerReport{l.Name, *byShape[l.shape()]})
	}
	if err := r.total(); err != nil {
		return nil, fmt.Errorf("%s: %w", n.Name, err)
	}
	return r, nil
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

func (l Layer) estimate(ctx context.Context, d Design) (Figures, error) {
	program, err := l.Program(d)
	if err != nil {
		return Figures{}, err
	}
	result, err := program.Estimate(ctx, d.Config())
	if err != nil {
		return Figures{}, err
	}
	prices := domainflow.DefaultEnergyTable()
	if d.Prices != nil {
		prices = *d.Prices
	}
	energy, err := result.Energy(prices)
	if err != nil {
		return Figures{}, err
	}

	domain := result.Domains[0]
	f := Figures{
		Cycles: result.Cycles, StallCycles: result.StallCycles, MACs: domain.PETicks.Busy, Folds: domain.Folds,
		Utilization: result.Utilization, MappingEfficiency: domain.MappingEfficiency,
		DRAM: result.DRAM, EnergyPJ: energy.Total(), Energy: energy,
		Need: map[string]int64{"ofmap": 0}, // which is no operand where sums stay in their fold
	}
	for _, operand := range result.Operands {
		f.Need[operand.Name] = operand.NeedBytes
	}
	return f, nil
}
