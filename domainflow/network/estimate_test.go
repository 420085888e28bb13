package network

import (
	"bytes"
	"encoding/csv"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
)

var dataflows = []Dataflow{OutputStationary, WeightStationary, InputStationary}

func mustEstimate(t *testing.T, n *Network, d Design) *Report {
	t.Helper()
	r, err := n.Estimate(t.Context(), d)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// readTable returns the rows of a file of testdata, without its header.
func readTable(t *testing.T, name string) [][]string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("%s has %d rows: %v", name, len(rows), err)
	}
	return rows[1:]
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

// The rows are real runs of SCALE-Sim, which prints the index of the last cycle.
func TestAgreesWithScaleSim(t *testing.T) {
	for _, row := range readTable(t, "scalesim_conv.csv") {
		n := mustRead(t, "conv,"+strings.Join(row[3:10], ","))
		r := mustEstimate(t, n, Design{Array: [2]int{int(number(t, row[1])), int(number(t, row[2]))}, Dataflow: Dataflow(row[0])})
		if float64(r.Cycles) != number(t, row[10])+1 ||
			math.Abs(100*r.MappingEfficiency-number(t, row[11])) > 1e-5 ||
			float64(r.DRAM.ReadBytes) != number(t, row[12])+number(t, row[13]) {
			t.Errorf("%v: %d cycles, efficiency %v, %d bytes read", row, r.Cycles, r.MappingEfficiency, r.DRAM.ReadBytes)
		}
	}
}

// The shapes are those of networks as SCALE-Sim's users run them, without padding.
// The totals come from the closed forms that fit its runs.
func TestTotalsOfWholeNetworks(t *testing.T) {
	topologies := map[string]string{}
	for _, row := range readTable(t, "shapes.csv") {
		topologies[row[0]] += strings.Repeat("layer,"+strings.Join(row[2:], ",")+"\n", int(number(t, row[1])))
	}
	for name, want := range map[string]struct {
		layers int
		macs   int64
		cycles [3]int64 // under each of dataflows
	}{
		"resnet18":  {21, 1_471_181_568, [3]int64{1_718_374, 2_519_836, 2_839_018}},
		"resnet50":  {54, 3_479_536_384, [3]int64{4_434_222, 5_753_540, 5_608_410}},
		"gpt2":      {6, 20_686_307_328, [3]int64{20_955_392, 22_055_904, 21_043_712}},
		"mobilenet": {28, 551_539_642, [3]int64{878_325, 946_778, 924_341}},
		"ncf":       {8, 11_042_704, [3]int64{552_624, 1_639_415, 1_967_287}},
	} {
		for i, dataflow := range dataflows {
			r := mustEstimate(t, mustRead(t, topologies[name]), Design{Dataflow: dataflow})
			if len(r.Layers) != want.layers || r.MACs != want.macs || r.Cycles != want.cycles[i] {
				t.Errorf("%s, %s: %d layers, %d products and %d cycles, want %+v", name, dataflow, len(r.Layers), r.MACs, r.Cycles, want)
			}
		}
	}
}

func TestBuiltinsTakeTheCyclesOfTheFormulas(t *testing.T) {
	for _, name := range []string{"mobilenet", "transformer"} {
		n, _ := builtin(name)
		d := Design{Array: [2]int{12, 14}, Dataflow: WeightStationary}
		for i, got := range mustEstimate(t, n, d).Layers {
			if cycles, macs := byFormula(n.Layers[i], d); got.Cycles != cycles || got.MACs != macs {
				t.Errorf("%s of %s: %d cycles and %d products, want %d and %d", got.Name, name, got.Cycles, got.MACs, cycles, macs)
			}
		}
	}
}

// The layer has four folds of 16 ticks, and the figures were worked by hand.
func TestMemoryByHand(t *testing.T) {
	n := &Network{Layers: []Layer{Product("a", 6, 6, 8), Product("b", 6, 6, 8)}}
	for _, c := range []struct {
		ifmap, ofmap                  int64
		read, written, stalls, cycles int64
	}{
		// The folds move 24+16, 24+16+96, 8 and 8+48 bytes.
		{48, 96, 96, 144, 56, 120},
		// With a byte less of each buffer: 24+16+96, 24+16+96+96, 24+8+48 and 24+8+48+48.
		{47, 95, 288, 288, 224, 288},
	} {
		d := Design{Array: [2]int{4, 4}, Bandwidth: 2, Buffers: map[string]int64{"ifmap": c.ifmap, "ofmap": c.ofmap}}
		r := mustEstimate(t, n, d)
		if r.DRAM.ReadBytes != 2*c.read || r.DRAM.WriteBytes != 2*c.written || r.StallCycles != 2*c.stalls || r.Cycles != 2*c.cycles {
			t.Errorf("%v: got %+v, want twice %+v", d, r.Figures, c)
		}
		if want := map[string]int64{"ifmap": 48, "filter": 0, "ofmap": 96}; !maps.Equal(r.Need, want) {
			t.Errorf("%v needs %v, want %v", d, r.Need, want)
		}
	}
}

// byFormula returns the closed forms that fit SCALE-Sim's runs.
func byFormula(l Layer, d Design) (cycles, macs int64) {
	m, n, k := productOf(l)
	height, width := d.Array[0], d.Array[1]
	var folds, length int
	switch d.Dataflow {
	case OutputStationary:
		folds, length = ceilDiv(m, height)*ceilDiv(n, width), height+width+k-2
	case WeightStationary:
		folds, length = ceilDiv(k, height)*ceilDiv(n, width), 2*height+width+m-2
	case InputStationary:
		folds, length = ceilDiv(k, height)*ceilDiv(m, width), 2*height+width+n-2
	}
	groups := max(l.Groups, 1)
	return int64(groups * folds * length), int64(groups * m * n * k)
}

// trafficOf returns what unlimited buffers leave for DRAM: each weight, each pixel that a tap falls on, and each output.
func trafficOf(l Layer) domainflow.DRAM {
	m, _, k := productOf(l)
	l = l.withDefaults()
	touched := func(input, outputs, taps int) int {
		seen := map[int]bool{}
		for i := range outputs * taps {
			if at := i/taps*l.Stride + i%taps - l.Padding; at >= 0 && at < input {
				seen[at] = true
			}
		}
		return len(seen)
	}
	pixels := touched(l.Height, l.outputHeight(), l.FilterHeight) * touched(l.Width, l.outputWidth(), l.FilterWidth)
	return domainflow.DRAM{ReadBytes: int64(l.Batch*pixels*l.Channels + k*l.Filters), WriteBytes: int64(4 * m * l.Filters)}
}

func randomLayer(r *rand.Rand) Layer {
	from1 := func(most int) int { return 1 + r.IntN(most) }
	rarely := func(most int) int { return max(1, from1(2*most)-most) }
	l := Layer{
		Name: "random", Height: from1(6), Width: from1(6), Stride: rarely(4), Padding: rarely(3) - 1,
		Batch: rarely(3), Groups: rarely(3), RoundUp: r.IntN(2) == 0,
	}
	l.FilterHeight = from1(min(3, l.Height+2*l.Padding))
	l.FilterWidth = from1(min(3, l.Width+2*l.Padding))
	l.Channels = l.Groups * from1(3)
	l.Filters = l.Groups * from1(5)
	if l.Padding >= min(l.FilterHeight, l.FilterWidth) {
		l.Stride = 1 // or the filter might step over the image
	}
	return l
}

func TestRandomLayersHaveTheirValuesAndCycles(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	layers := 45
	if os.Getenv("SYSTOLE_LONG") != "" {
		layers = 600
	}
	for i := range layers {
		l := randomLayer(r)
		d := Design{Array: [2]int{1 + r.IntN(6), 1 + r.IntN(6)}, Dataflow: dataflows[i%3]}
		report, err := (&Network{Layers: []Layer{l}}).Verify(t.Context(), d, VerifyOptions{Seed: uint64(i)})
		if err != nil {
			t.Errorf("%+v on %+v: %v", l, d, err)
			continue
		}
		if cycles, macs := byFormula(l, d); report.Cycles != cycles || report.MACs != macs {
			t.Errorf("%+v on %+v: %d cycles and %d products, want %d and %d", l, d, report.Cycles, report.MACs, cycles, macs)
		}
		if want := trafficOf(l); report.DRAM != want {
			t.Errorf("%+v on %+v: moved %+v, want %+v", l, d, report.DRAM, want)
		}
	}
}
