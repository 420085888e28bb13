package domainflow

import (
	"context"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// Estimate returns the result of a run but for its values: it has no Outputs and
// no NonFinite. Of the config it uses only the mapping and the memory limit. For
// a uniform program its time follows the shapes of the folds, and not the lattice
// points, and the limits on a simulation's cycles and folds do not bind it.
func (p *Program) Estimate(ctx context.Context, config Config) (result *Result, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	plan, err := p.planFigures(config, nil)
	if err != nil {
		return nil, err
	}
	defer poly.Recover(&err)
	var counts []domainCounts
	for _, d := range plan.domains {
		events := trace.EventCounts{Inject: uint64(d.Injected()), Compute: uint64(d.Work), Eject: uint64(d.Writes)}
		counts = append(counts, domainCounts{d.Demand(d.Cycles + 1), events, d.Cycles + 1, d.Cycles + 1})
	}
	result = plan.summarize(counts)
	result.Outputs = map[string]*tensor.Tensor{}
	result.whole = true
	result.warnings = plan.warnings
	return result, nil
}

// planFigures maps the program, and leaves out all that only values need.
func (p *Program) planFigures(config Config, shapes map[*ir.Domain]*mapping.Shape) (plan *Plan, err error) {
	defer poly.Recover(&err)
	plan = &Plan{program: p, config: config, counted: true, shapes: shapes}
	if err := plan.mapDomains(config.budget()); err != nil {
		return nil, p.blame(err)
	}
	return plan, nil
}
