package domainflow

import "github.com/systole/systole/domainflow/internal/ir"

// FirstDomain returns the checked program, for the plain model.
func (p *Program) FirstDomain() *ir.Domain { return p.ir.Domains[0] }

// UseGeneralEngine replaces the engines of an unfolded plan, so that tests can compare the two.
func (p *Plan) UseGeneralEngine() error {
	for _, d := range p.domains {
		start := d.Start
		if err := d.useGeneral(d.Domain, d.Mapping, p.config.budget()); err != nil {
			return err
		}
		d.Start = start
	}
	return nil
}

// ReadEnergy is [ReadEnergyTable] for text that is in no file.
var ReadEnergy = readEnergyTable
