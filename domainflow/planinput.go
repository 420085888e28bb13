package domainflow

import (
	"github.com/systole/systole/domainflow/tensor"
)

// Input returns what the plan's runs read from an input, whether it was given,
// stated in the program or drawn at random. It is nil if there is no such input.
// The elements are the plan's own, and must not be changed.
func (p *Plan) Input(name string) *tensor.Tensor {
	for t, contents := range p.inputs {
		if t.Name == name {
			shaped := *contents
			shaped.Shape = append([]int{}, t.Shape...)
			return &shaped
		}
	}
	return nil
}
