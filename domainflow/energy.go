package domainflow

import (
	"errors"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// Energy is picojoules, by where they are spent.
type Energy struct {
	Arithmetic float64 `json:"arithmetic_pj"`
	Registers  float64 `json:"registers_pj"` // with the links between PEs
	Buffers    float64 `json:"buffers_pj"`
	DRAM       float64 `json:"dram_pj"`
}

// Total returns the sum of the parts.
func (e Energy) Total() float64 { return e.Arithmetic + e.Registers + e.Buffers + e.DRAM }

// Energy counts what a finished run or an estimate does, and prices it by a table.
// It leaves out leakage, clocks and control. Every domain must be uniform and have a linear schedule.
func (r *Result) Energy(table EnergyTable) (e Energy, err error) {
	if err := r.checkPriced(&table); err != nil {
		return Energy{}, err
	}
	defer poly.Recover(&err)
	for i, d := range r.plans {
		moved, err := d.Transfers()
		if err != nil {
			return Energy{}, err
		}
		d.addEnergy(&e, r.counts[i].Demand, moved, &table)
	}
	return e, nil
}

// checkPriced refuses a table or a result that gives no energy.
func (r *Result) checkPriced(table *EnergyTable) error {
	if err := table.validate(); err != nil {
		return err
	}
	if !r.whole {
		return errors.New("energy is counted only for a run that finished")
	}
	if slices.ContainsFunc(r.plans, func(d *domainPlan) bool { return d.Timetable == nil }) {
		return errors.New("energy is counted only for a uniform program under a linear schedule")
	}
	return nil
}

func (d *domainPlan) addEnergy(e *Energy, demand *mapping.Demand, moved *mapping.Transfers, table *EnergyTable) {
	dram := float64(moved.ReadBytes) + float64(moved.WriteBytes)
	e.Arithmetic += d.arithmeticEnergy(table)
	e.Registers += d.flowEnergy(demand.Flows, table)
	e.Buffers += (d.bufferedBytes(demand.Ports) + dram) * table.Buffer
	e.DRAM += dram * table.DRAM
}

func (d *domainPlan) arithmeticEnergy(table *EnergyTable) (pJ float64) {
	computes := func(e *ir.Expr) bool { return table.evaluation(e) > 0 }
	d.Evaluations(computes, func(e *ir.Expr, times int64) { pJ += float64(times) * table.evaluation(e) })
	return pJ
}

// evaluation returns the energy of one evaluation. An operator is as wide as its widest
// operand that is no constant, so two int8 values take an int8 multiplier even in an int32 equation.
func (t *EnergyTable) evaluation(e *ir.Expr) (pJ float64) {
	types := e.Types()
	held := make([]trace.Type, len(e.Nodes)) // the narrowest that a node's value is known to fit
	varies := make([]bool, len(e.Nodes))
	for i, node := range e.Nodes {
		operands := slices.DeleteFunc(slices.Clone(node.Args), func(arg int) bool { return !varies[arg] })
		varies[i] = len(operands) > 0 || len(node.Args) == 0 && node.Op != ir.OpConst
		held[i] = types[i]
		switch {
		case node.Op == ir.OpRead:
			held[i] = narrower(types[i], e.Reads[node.Ref].Rec.Type)
		case node.Op == ir.OpCast && varies[i]:
			held[i] = narrower(types[i], held[operands[0]])
		case len(operands) > 0:
			widest := slices.MaxFunc(operands, func(a, b int) int { return held[a].Bits() - held[b].Bits() })
			pJ += t.operator(node.Op, narrower(types[i], held[widest]), types[i])
		}
	}
	return pJ
}

// narrower returns the type of an operand if it has fewer bits than the one computed in, and is of its kind.
func narrower(computed, operand trace.Type) trace.Type {
	if operand.IsInt() == computed.IsInt() && operand.Bits() < computed.Bits() {
		return operand
	}
	return computed
}

// operator returns the energy of an operator with operands of one type and a result of another.
func (t *EnergyTable) operator(op ir.Op, operands, result trace.Type) float64 {
	switch op {
	case ir.OpWhole, ir.OpWatch:
		return 0
	case ir.OpMul:
		return price(t.Multiply, operands, 2)
	case ir.OpFMA:
		return price(t.Multiply, operands, 2) + price(t.Add, result, 1)
	case ir.OpDiv, ir.OpRem, ir.OpFloorDiv, ir.OpMod, ir.OpSqrt, ir.OpExp, ir.OpLog, ir.OpPow,
		ir.OpExp2, ir.OpLog2, ir.OpTanh, ir.OpErf, ir.OpSin, ir.OpCos, ir.OpCall:
		return price(t.Function, operands, 2)
	case ir.OpTable:
		return float64(result.Bits()) / 8 * t.Register
	}
	return price(t.Add, operands, 1)
}

// flowEnergy charges a value that moves for each register and link on its way, and
// one that stays for one register, unless its recurrence only holds it.
func (d *domainPlan) flowEnergy(flows []mapping.Flow, table *EnergyTable) (pJ float64) {
	for _, f := range flows {
		bytes := float64(f.Words) * float64(f.Rec.Type.Bits()) / 8
		links := d.Mapping.PE.Step(f.Dependence).Size()
		changes := func(eq *ir.Definition) bool { return eq.Rec == f.Rec && !eq.Expr.IsCopy() }
		if links > 0 {
			registers := d.Mapping.Tau.Dot(f.Dependence)
			pJ += bytes * (float64(registers)*table.Register + float64(links)*table.Link)
		} else if slices.ContainsFunc(d.Domain.Equations, changes) {
			pJ += bytes * table.Register
		}
	}
	return pJ
}

// bufferedBytes returns what passes between the array and the buffers.
func (d *domainPlan) bufferedBytes(ports []mapping.Port) float64 {
	bits := d.Timetable.PassedBits()
	for _, port := range ports {
		if port.Name != mapping.SpillPort && port.Name != mapping.RefetchPort {
			bits += float64(port.Words) * float64(port.WordBits)
		}
	}
	return bits / 8
}
