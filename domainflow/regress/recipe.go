package regress

import (
	"fmt"
	"maps"
	"slices"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// A Recipe is everything that decides the results of a run. Its paths are
// absolute, or relative to the working directory.
type Recipe struct {
	// Program is a file or, if there is none of that name, a built-in kernel.
	Program string
	Params  map[string]float64
	// ExactParams win over Params, and keep integers of more than 53 bits exact.
	ExactParams map[string]trace.Value
	// Inputs names a file for each tensor that has one, as [tensor.ReadFileAs] takes it.
	Inputs map[string]string
	Random bool
	Seed   uint64
	domainflow.Mapping
	Faults          []domainflow.Fault
	StopOnNonFinite bool
}

// LoadOptions returns the options that the recipe's program is loaded with.
func (r Recipe) LoadOptions() domainflow.LoadOptions {
	return domainflow.LoadOptions{Params: r.Params, ExactParams: r.ExactParams}
}

// Config reads the recipe's inputs, and returns the configuration of its
// program. The notes are those of [tensor.ReadFileAs].
func (r Recipe) Config(program *domainflow.Program) (config domainflow.Config, notes []string, err error) {
	config = domainflow.Config{
		Mapping: r.Mapping, Inputs: map[string]*tensor.Tensor{}, Random: r.Random, Seed: r.Seed,
		Faults: r.Faults, StopOnNonFinite: r.StopOnNonFinite,
	}
	inputs := map[string]domainflow.TensorInfo{}
	for _, info := range program.Inputs() {
		inputs[info.Name] = info
	}
	for _, name := range slices.Sorted(maps.Keys(r.Inputs)) {
		info, ok := inputs[name]
		if !ok {
			hint := suggest.Alternatives(name, slices.Collect(maps.Keys(inputs)))
			return config, notes, fmt.Errorf("%s has no input %q%s", program.Name(), name, hint)
		}
		t, more, err := tensor.ReadFileAs(r.Inputs[name], info.Shape, info.Type)
		if err != nil {
			return config, notes, err
		}
		config.Inputs[name] = t
		notes = append(notes, more...)
	}
	return config, notes, nil
}
