package domainflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/internal/suggest"
)

// EveryOperand is the key in [Mapping.Buffers] for each operand that has no key of its own.
const EveryOperand = "*"

// MemoryUse is what a whole run asks of its buffers and of DRAM. It is zero unless
// [Mapping.HasMemory]. That of a pipeline is the sum over its domains.
type MemoryUse struct {
	StallCycles   int64     `json:"stall_cycles,omitempty"`   // those of the cycles in which the array waits for DRAM
	ChannelCycles int64     `json:"channel_cycles,omitempty"` // those in which the channel to DRAM is busy
	DRAM          DRAM      `json:"dram,omitzero"`            // the operands' bytes, and the outputs'
	Operands      []Operand `json:"operands,omitzero"`
}

// DRAM is the bytes that pass between the chip and DRAM.
type DRAM struct {
	ReadBytes  int64 `json:"read_bytes"`
	WriteBytes int64 `json:"write_bytes"`
}

// An Operand is a tensor that a domain reads, or a recurrence whose computed values pass between its folds.
type Operand struct {
	Domain    string `json:"domain,omitempty"`
	Name      string `json:"name"`
	NeedBytes int64  `json:"need_bytes"` // the most that one fold leaves for later ones
	Resident  bool   `json:"resident"`   // its buffer holds that much, so nothing is fetched twice
	DRAM
}

// MemoryBound reports whether the channel to DRAM has more cycles of work than the array.
func (d *DomainResult) MemoryBound() bool { return d.ChannelCycles > d.Cycles-d.StallCycles }

func (u *MemoryUse) add(other MemoryUse) {
	u.StallCycles += other.StallCycles
	u.ChannelCycles += other.ChannelCycles
	u.DRAM.ReadBytes += other.DRAM.ReadBytes
	u.DRAM.WriteBytes += other.DRAM.WriteBytes
	u.Operands = append(u.Operands, other.Operands...)
}

func (d *domainPlan) memoryUse() MemoryUse {
	if d.Mapping.Memory == nil {
		return MemoryUse{}
	}
	moved, _ := d.Transfers() // planning has counted them, so this cannot fail
	return d.useOf(moved, d.Timetable.StallCycles)
}

func (d *domainPlan) useOf(moved *mapping.Transfers, stallCycles int64) MemoryUse {
	use := MemoryUse{stallCycles, moved.ChannelCycles, DRAM{moved.ReadBytes, moved.WriteBytes}, []Operand{}}
	for _, o := range moved.Operands {
		use.Operands = append(use.Operands, Operand{d.Domain.Name, o.Name, o.Need, o.Resident, DRAM{o.Read, o.Written}})
	}
	return use
}

// UnderMemory returns the memory use and the energy that a finished run without stalls
// would have had with the buffers and the bandwidth of m. Each domain's stalls would add
// to its cycles. This is much quicker than another estimate, since nothing is planned again.
func (r *Result) UnderMemory(m Mapping, table EnergyTable) (use MemoryUse, e Energy, err error) {
	if err := r.checkPriced(&table); err != nil {
		return MemoryUse{}, Energy{}, err
	}
	if r.StallCycles > 0 {
		return MemoryUse{}, Energy{}, errors.New("another memory can be tried only on a run without stalls")
	}
	if err := m.validateMemory(r.program); err != nil {
		return MemoryUse{}, Energy{}, err
	}
	defer poly.Recover(&err)
	memory := cmp.Or(m.memory(), new(mapping.Memory))
	for i, d := range r.plans {
		moved, stallCycles, err := d.Under(memory)
		if err != nil {
			return MemoryUse{}, Energy{}, err
		}
		use.add(d.useOf(moved, stallCycles))
		d.addEnergy(&e, r.counts[i].Demand, moved, &table)
	}
	return use, e, nil
}

// HasMemory reports whether m sets a buffer or a bandwidth, so that a result has a [MemoryUse].
func (m Mapping) HasMemory() bool { return len(m.Buffers) > 0 || m.Bandwidth != 0 }

func (m *Mapping) validateMemory(p *ir.Program) error {
	if m.Bandwidth < 0 || math.IsNaN(m.Bandwidth) || math.IsInf(m.Bandwidth, 0) {
		return fmt.Errorf("the bandwidth is %v, but must be a positive number of bytes a cycle", m.Bandwidth)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Buffers)) {
		if known := bufferNames(p); name != EveryOperand && !slices.Contains(known, name) {
			return fmt.Errorf("there is no tensor or recurrence %q to buffer%s", name, suggest.Alternatives(name, known))
		}
		if m.Buffers[name] < 0 {
			return fmt.Errorf("the buffer of %s has a negative size", name)
		}
	}
	return nil
}

func bufferNames(p *ir.Program) (names []string) {
	for _, t := range p.Tensors {
		names = append(names, t.Name)
	}
	for _, d := range p.Domains {
		for _, rec := range d.Recurrences {
			names = append(names, rec.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// memory returns nil if nothing can stall.
func (m *Mapping) memory() *mapping.Memory {
	if !m.HasMemory() {
		return nil
	}
	buffers := maps.Clone(m.Buffers)
	if size, limited := buffers[EveryOperand]; limited {
		buffers[""] = size
	}
	return &mapping.Memory{Buffers: buffers, Bandwidth: m.Bandwidth}
}
