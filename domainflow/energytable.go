package domainflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/systole/systole/trace"
)

// An EnergyTable gives the picojoules of each thing that [Result.Energy] counts.
type EnergyTable struct {
	// These are for one operator, by type. A type that is not listed is scaled from the
	// integer or float nearest in width: by its bits in Add, and by their square in the others.
	Add      map[trace.Type]float64 // also to subtract, compare, choose, shift or round
	Multiply map[trace.Type]float64
	Function map[trace.Type]float64 // to divide, or for sqrt, exp and the like

	// These are for one byte.
	Register, Link, Buffer, DRAM float64
}

// DefaultEnergyTable returns rough figures for 45 nm, which suit comparing designs
// and not predicting watts. Adding, multiplying, a 32 kB buffer and DRAM are after
// Horowitz (ISSCC 2014), as others quote him. The rest are guesses.
func DefaultEnergyTable() EnergyTable {
	return EnergyTable{
		Add:      map[trace.Type]float64{trace.Int8: 0.03, trace.Int32: 0.1, trace.Float16: 0.4, trace.Float32: 0.9},
		Multiply: map[trace.Type]float64{trace.Int8: 0.2, trace.Int32: 3.1, trace.Float16: 1.1, trace.Float32: 3.7},
		Function: map[trace.Type]float64{trace.Int8: 0.8, trace.Int32: 12.4, trace.Float16: 4.4, trace.Float32: 14.8},
		Register: 0.03, Link: 0.06, Buffer: 2.5, DRAM: 250,
	}
}

// operators returns the table's maps by their names in a file.
func (t *EnergyTable) operators() map[string]map[trace.Type]float64 {
	return map[string]map[trace.Type]float64{"add": t.Add, "multiply": t.Multiply, "function": t.Function}
}

// places returns the table's costs of a byte by their names in a file.
func (t *EnergyTable) places() map[string]*float64 {
	return map[string]*float64{"register": &t.Register, "link": &t.Link, "buffer": &t.Buffer, "dram": &t.DRAM}
}

// maxEnergy keeps every product and sum finite.
const maxEnergy = 1e12

func isEnergy(pJ float64) bool { return pJ >= 0 && pJ <= maxEnergy }

var errNoEnergy = errors.New("an energy must be from 0 to 1e12 pJ")

func (t *EnergyTable) validate() error {
	for name, pJ := range t.places() {
		if !isEnergy(*pJ) {
			return fmt.Errorf("%s is %v, but %w", name, *pJ, errNoEnergy)
		}
	}
	for name, byType := range t.operators() {
		for typ, pJ := range byType {
			if !typ.IsValid() {
				return fmt.Errorf("the energies of %s have the unknown %v", name, typ)
			}
			if !isEnergy(pJ) {
				return fmt.Errorf("%v %s is %v, but %w", typ, name, pJ, errNoEnergy)
			}
		}
	}
	return nil
}

// price returns the energy of a type, which grows with a power of its bits. It is 0 if none of its kind is listed.
func price(byType map[trace.Type]float64, typ trace.Type, power float64) float64 {
	if pJ, listed := byType[typ]; listed {
		return pJ
	}
	kin := slices.DeleteFunc(slices.Sorted(maps.Keys(byType)), func(t trace.Type) bool { return t.IsInt() != typ.IsInt() })
	if len(kin) == 0 {
		return 0
	}
	gap := func(t trace.Type) int { return max(t.Bits()-typ.Bits(), typ.Bits()-t.Bits()) }
	nearest := slices.MinFunc(kin, func(a, b trace.Type) int { return cmp.Compare(gap(a), gap(b)) })
	return byType[nearest] * math.Pow(float64(typ.Bits())/float64(nearest.Bits()), power)
}
