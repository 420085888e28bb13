package domainflow

import (
	"fmt"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/internal/suggest"
)

// shares reports whether a domain takes turns with another on one array.
func (p *Plan) shares(d *ir.Domain) bool {
	isPartner := func(other *ir.Domain) bool { return other != d && other.Array == nil }
	return p.config.ShareArray && d.Array == nil && slices.ContainsFunc(p.program.ir.Domains, isPartner)
}

// countPEs returns the PEs of the first domains, given those of each.
func (p *Plan) countPEs(each []int64) int64 {
	var own, shared int64
	for i, pes := range each {
		if p.domains[i].shared {
			shared = max(shared, pes)
		} else {
			own += pes
		}
	}
	return own + shared
}

// A peakClaim claims memory that the domains use one after another.
type peakClaim struct{ most float64 }

// claim takes from a budget what some bytes are more than any before.
func (c *peakClaim) claim(b *budget.Budget, what string, bytes float64) error {
	more := max(bytes-c.most, 0)
	c.most += more
	return b.Claim(what, more)
}

// discardedAfter returns the tensors of [Config.Discard] that a domain is the last to read or write.
func (p *Plan) discardedAfter(d *ir.Domain) (done []*ir.Tensor) {
	for _, t := range p.program.ir.Tensors {
		if p.discards(t) && p.program.lastUser(t) == d {
			done = append(done, t)
		}
	}
	return done
}

func (p *Plan) discards(t *ir.Tensor) bool {
	return t.Writer != nil && slices.Contains(p.config.Discard, t.Name)
}

// lastUser returns the last domain that reads an output, or else its writer.
func (p *Program) lastUser(t *ir.Tensor) *ir.Domain {
	for _, d := range slices.Backward(p.ir.Domains) {
		if d == t.Writer || d.Reads(t) {
			return d
		}
	}
	return nil
}

// outputBytes is the memory of an output: each value, and whether it is written.
func outputBytes(t *ir.Tensor) float64 { return (8 + 1) * float64(t.Size()) }

// claimDiscarded claims the most memory that the discarded outputs take at one time.
func (p *Plan) claimDiscarded(b *budget.Budget) error {
	var held float64
	var peak peakClaim
	for _, d := range p.program.ir.Domains {
		for _, t := range p.program.ir.Tensors {
			if t.Writer != d || !p.discards(t) {
				continue
			}
			held += outputBytes(t)
			if err := peak.claim(b, "tensor "+t.Name, held); err != nil {
				return err
			}
		}
		for _, t := range p.discardedAfter(d) {
			held -= outputBytes(t)
		}
	}
	return nil
}

func (p *Plan) checkDiscard() error {
	var outputs []string
	for _, t := range p.program.Outputs() {
		outputs = append(outputs, t.Name)
	}
	for _, name := range p.config.Discard {
		if !slices.Contains(outputs, name) {
			return fmt.Errorf("there is no output %q to discard%s", name, suggest.Alternatives(name, outputs))
		}
	}
	return nil
}
