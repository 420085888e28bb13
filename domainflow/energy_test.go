package domainflow_test

import (
	"context"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

func TestEnergyWorkedByHand(t *testing.T) {
	table := domainflow.EnergyTable{
		Add:      map[trace.Type]float64{trace.Int32: 1},
		Multiply: map[trace.Type]float64{trace.Int8: 10, trace.Int32: 1000},
		Register: 1, Link: 2, Buffer: 5, DRAM: 100,
	}
	const (
		products = 6 * 6 * 8
		// Within the folds a crosses 3 + 1 links for each of its 48 elements, and c 3 + 3 for each of its 36.
		moved = 48*4 + 36*6*4
		// A is read twice and B once. C is written, and c is written and read between two folds.
		buffered = 48*2 + 48 + 36*4*3
	)
	for _, c := range []struct {
		buffers map[string]int64
		dram    float64
	}{{nil, 96 + 144}, {everyBuffer(16), 288 + 288}} {
		got, err := mustRun(t, workedProduct(t), workedMapping(c.buffers, 0)).Energy(table)
		want := domainflow.Energy{Arithmetic: products * (10 + 1), Registers: moved * (1 + 2), Buffers: (buffered + c.dram) * 5, DRAM: c.dram * 100}
		if err != nil || got != want {
			t.Errorf("with buffers %v: got %+v, %v; want %+v", c.buffers, got, err, want)
		}
	}
}

func TestEnergyOfOperators(t *testing.T) {
	for _, c := range []struct {
		types, injected, computed, ejected string
		want                               float64
	}{
		{"var x, s float32;", "X(i)", "s(i-1) + x(i)*x(i)", "s(i)", 10 * (0.9 + 3.7)},
		{"", "X(i)", "s(i-1) + x(i)*x(i)", "s(i)", 10 * (0.9*2 + 3.7*4)},
		{"var x int4; var s int32;", "X(i)", "s(i-1) + x(i)*3", "s(i)", 10 * (0.1 + 0.2/4)},
		{"var x int8; var s int32;", "X(i)", "s(i-1) + int32(x(i))*int32(x(i))", "s(i)", 10 * (0.1 + 0.2)},
		{"var x, s float32;", "X(i)", "max(s(i-1), x(i))", "sqrt(s(i))", 10*0.9 + 14.8},
		{"", "X(i) - X(1)", "fma(x(i), x(i), s(i-1))", "s(i)", 10 * (0.9*2 + 3.7*4 + 0.9*2)},
	} {
		program := compileText(t, c.types+`
input ((i) | 1<=i<=10) { x: `+c.injected+` }
input ((i) | i=0) { s: 0 }
compute ((i) | 1<=i<=10) { s: `+c.computed+` }
output ((i) | i=10) { Y(i) = `+c.ejected+` }`)
		got, err := mustRun(t, program, domainflow.Config{}).Energy(domainflow.DefaultEnergyTable())
		if err != nil || math.Abs(got.Arithmetic-c.want) > 1e-9 {
			t.Errorf("%+v: got %v, %v", c, got.Arithmetic, err)
		}
	}
}

func TestEnergyRefusals(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	stopped, _ := mustPlan(t, workedProduct(t), domainflow.Config{}).Run(ended, nil)
	if _, err := stopped.Energy(domainflow.DefaultEnergyTable()); err == nil {
		t.Error("a stopped run has energy")
	}
	if _, err := mustRun(t, loadProgram(t, "lu", nil), domainflow.Config{}).Energy(domainflow.DefaultEnergyTable()); err == nil {
		t.Error("a program that is not uniform has energy")
	}
	if _, err := mustRun(t, workedProduct(t), domainflow.Config{}).Energy(domainflow.EnergyTable{DRAM: math.NaN()}); err == nil {
		t.Error("NaN is an energy")
	}
}

var energyFiles = []string{
	"int8 multiply,0.07\ndram,31.5\n",
	"\ufeffOur process\r\nItem;pJ;Source\r\n\r\nINT8 Multiply;0,07;measured\r\n\"DRAM\";31,5;\r\n",
	"# 7 nm\nint8 multiply = 0.07\ndram: 31.5\n",
	"multiply  int8  0.07 pJ\ndram 3.15e1 # LPDDR4\n",
	"type\toperator\tpJ\nint8\tmultiply\t0.07\n\tdram\t31.5",
}

func TestEnergyFiles(t *testing.T) {
	want := domainflow.DefaultEnergyTable()
	want.Multiply[trace.Int8] = 0.07
	want.DRAM = 31.5
	for _, text := range energyFiles {
		if got, _, err := domainflow.ReadEnergy("e.csv", strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"item,pJ\n":         "e.csv: it gives no energy",
		"drum,3":            `e.csv:1:1: "drum" is not register`,
		"int99 add,3":       `e.csv:1:1: unknown number type "int99"`,
		"dram,3\nDRAM,4":    "e.csv:2:1: line 1 has given this energy already",
		"dram,-3":           "e.csv:1:6: an energy must be from 0",
		"dram,31,5":         `e.csv:1:9: unexpected "5"`,
		"dram 3 nJ":         `e.csv:1:8: unexpected "nJ"`,
		"dram,lots":         `e.csv:1:6: "lots" is not a number`,
		"link,1\nbuffer,\n": `e.csv:2:1: "buffer" has no picojoules`,
	} {
		if _, _, err := domainflow.ReadEnergy("e.csv", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzEnergyFile(f *testing.F) {
	for _, text := range energyFiles {
		f.Add(text)
	}
	program, err := domainflow.Load("matmul_int8", domainflow.LoadOptions{})
	if err != nil {
		f.Fatal(err)
	}
	result, err := program.Estimate(f.Context(), domainflow.Config{})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		table, _, err := domainflow.ReadEnergy("e.csv", strings.NewReader(text))
		if err != nil {
			return
		}
		if e, err := result.Energy(table); err != nil || !(e.Total() >= 0) || math.IsInf(e.Total(), 0) {
			t.Errorf("got %+v, %v", e, err)
		}
	})
}
