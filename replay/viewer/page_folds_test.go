package viewer

import (
	"slices"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// testFolds has four folds of 16 ticks, which read 240 bytes and write 288 at 2 a cycle. The first
// moves 136, and so waits for 136/2 - 16 ticks.
func testFolds(t *testing.T, show opener) {
	config := domainflow.Config{Mapping: domainflow.Mapping{
		PE: "k,j", Array: []int{4, 4}, Buffers: map[string]int64{domainflow.EveryOperand: 64}, Bandwidth: 2,
	}}
	p := show(t, open(t, simulation{program: "matmul_int8", params: map[string]float64{"M": 6, "N": 6, "K": 8}, config: config}.record(t)), Options{})
	p.sees("#summary", "Cycles 264", "Folds 4 Stalled 200 cycles", "DRAM read 240 B, 0.909 bytes a cycle", "DRAM written 288 B")
	p.lacks("#operations", "fold", "stall")
	p.isAt("1")
	p.sees("#folds", "Stalled for 52 ticks before fold 0")
	p.search("[3][3]")
	p.sees("#pe", "Stalled at tick 1")
	p.press("}")
	p.isAt("53")
	p.sees("#folds", "Fold 0 of 0–3 k=1:4 j=1:4 reads 40 B and writes 96 B")
	p.goTo("68")
	p.sees("#folds", "Fold 0")
	p.click("#next-fold")
	p.sees("#folds", "Fold 1 of 0–3 k=1:4 j=5:6")
	if p.paintedIn("#chart", "stall", area{0.07, 0.2, 0, 1}) == 0 || p.paintedIn("#chart", "stall", area{0.25, 0.29, 0, 1}) > 0 {
		t.Error("the chart should shade the first stall, and not the first fold")
	}
}

func TestFoldsAreWholeOnlyIfTheyReachTheEnd(t *testing.T) {
	for _, m := range []domainflow.Mapping{{}, {Overlap: true}, {Unload: true}, {PE: "k,j"}} {
		m.Array = []int{2, 2}
		ops, err := simulate(t, "matmul", 3, m).Operations()
		foldings, _ := splitFolds(ops, 0)
		if err != nil || len(foldings) != 1 || len(foldings[0].Folds) != 4 || !foldings[0].Whole {
			t.Fatalf("%+v: got %+v and %v", m, foldings, err)
		}
		ops = slices.DeleteFunc(ops, func(o trace.Operation) bool { return o.Name == "fold" && o.Begin.Tags["index"] == "3" })
		if foldings, _ := splitFolds(ops, 0); foldings[0].Whole {
			t.Errorf("%+v: three folds of four are taken for all", m)
		}
	}
}
