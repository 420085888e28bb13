package domainflow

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
