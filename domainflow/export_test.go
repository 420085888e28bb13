package domainflow

import (
	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/general"
)

// UseGeneralEngine replaces the engines of an unfolded plan, so that tests can compare the two.
func (p *Plan) UseGeneralEngine() error {
	b := &budget.Budget{Limit: defaultMemoryLimit}
	for _, d := range p.domains {
		engine, err := general.New(d.Domain, d.mapping, b)
		if err != nil {
			return err
		}
		d.Engine, d.timetable, d.grid = engine, nil, engine.Grid
		d.Prepare()
	}
	return nil
}
