package network

import (
	"errors"
	"math"

	"github.com/systole/systole/domainflow"
)

// A Report is how a network runs on a design.
type Report struct {
	Design // with its defaults filled in
	// Figures are those of the layers, one after another.
	Figures
	Layers []LayerReport `json:"layers"`
}

// A LayerReport is the figures of one layer.
type LayerReport struct {
	Name string `json:"name"`
	Figures
}

// Figures are what a run costs.
type Figures struct {
	Cycles      int64   `json:"cycles"` // stalls included
	StallCycles int64   `json:"stall_cycles"`
	MACs        int64   `json:"macs"` // products, those with padding included
	Folds       int64   `json:"folds"`
	Utilization float64 `json:"utilization"` // MACs ÷ (PEs × cycles)
	// MappingEfficiency is the share of the array that has work, averaged over the folds.
	MappingEfficiency float64 `json:"mapping_efficiency"`

	DRAM     domainflow.DRAM   `json:"dram"`
	EnergyPJ float64           `json:"energy_pj"`
	Energy   domainflow.Energy `json:"energy"` // the parts of EnergyPJ
	// Need is the buffer, in bytes, that keeps each of the [Operands] from passing
	// through DRAM between folds. A network's is the most of any layer.
	Need map[string]int64 `json:"need_bytes"`
}

// total sets the report's own figures from those of its layers.
func (r *Report) total() error {
	var overflowed bool
	add := func(sum *int64, n int64) {
		overflowed = overflowed || *sum > math.MaxInt64-n
		*sum += n
	}
	var mappedFolds float64
	r.Need = map[string]int64{}
	for _, l := range r.Layers {
		add(&r.Cycles, l.Cycles)
		add(&r.StallCycles, l.StallCycles)
		add(&r.MACs, l.MACs)
		add(&r.Folds, l.Folds)
		add(&r.DRAM.ReadBytes, l.DRAM.ReadBytes)
		add(&r.DRAM.WriteBytes, l.DRAM.WriteBytes)
		r.EnergyPJ += l.EnergyPJ
		r.Energy.Arithmetic += l.Energy.Arithmetic
		r.Energy.Registers += l.Energy.Registers
		r.Energy.Buffers += l.Energy.Buffers
		r.Energy.DRAM += l.Energy.DRAM
		for name, bytes := range l.Need {
			r.Need[name] = max(r.Need[name], bytes)
		}
		mappedFolds += l.MappingEfficiency * float64(l.Folds)
	}
	if overflowed {
		return errors.New("the totals of the layers do not fit in 64 bits")
	}
	r.Utilization = float64(r.MACs) / (volume(r.Array[:]...) * float64(r.Cycles))
	r.MappingEfficiency = mappedFolds / float64(r.Folds)
	return nil
}
