package main

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/systole/systole/trace"
)

func parseFilter(args ...string) (f trace.Filter, err error) {
	cmd := &cobra.Command{}
	filterFlags(cmd, &f)
	err = cmd.ParseFlags(args)
	if err != nil {
		err = explainFlagError(cmd, err)
	}
	return f, err
}

func TestFilterFlags(t *testing.T) {
	ticks := func(first, last uint64) trace.Filter {
		return trace.Filter{Ticks: &trace.TickRange{First: first, Last: last}}
	}
	pes := func(ends ...int32) (f trace.Filter) {
		for r := range slices.Chunk(ends, 2) {
			f.PEs = append(f.PEs, trace.CoordRange{First: r[0], Last: r[1]})
		}
		return f
	}
	tests := map[string]trace.Filter{
		"--ticks 5:9":           ticks(5, 9),
		"--ticks 5:":            ticks(5, math.MaxUint64),
		"--ticks :9":            ticks(0, 9),
		"--ticks 010":           ticks(10, 10),
		"--on 1:4,2":            pes(1, 4, 2, 2),
		"--on -3:-1,-2":         pes(-3, -1, -2, -2),
		"--on :,0:":             pes(math.MinInt32, math.MaxInt32, 0, math.MaxInt32),
		"--on [1][-2]":          pes(1, 1, -2, -2),
		"--re a,b --re c":       {Res: []string{"a", "b", "c"}},
		"--domain first":        {Domains: []string{"first"}},
		"--kind eject,Arrival":  {Kinds: []trace.Kind{trace.Eject, trace.Arrival}},
		"--element A(1,-1),B":   {Elements: []trace.Element{{Name: "A", Index: trace.At(1, -1)}, {Name: "B"}}},
		"--element A[1][2] --":  {Elements: []trace.Element{{Name: "A", Index: trace.At(1, 2)}}},
		"--element=A[1,2] more": {Elements: []trace.Element{{Name: "A", Index: trace.At(1, 2)}}},
	}
	for line, want := range tests {
		if got, err := parseFilter(strings.Fields(line)...); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v; want %v", line, got, err, want)
		}
	}
}

func TestFilterMistakes(t *testing.T) {
	tests := map[string]string{
		"--ticks 9:5":                  `--ticks "9:5": the range runs backwards; did you mean 5:9?`,
		"--ticks 5-9":                  `"5-9" is not a tick`,
		"--ticks -1":                   `"-1" is not a tick`,
		"--ticks 1:2:3":                `"2:3" is not a tick`,
		"--ticks 18446744073709551616": "is not a tick",
		"--ticks=":                     `"" is not a tick`,
		"--ticks 1 --ticks 2":          "given twice",
		"--on 1,,2":                    `"" is not a coordinate`,
		"--on 3000000000":              "is not a coordinate",
		"--on 1,1,1,1,1,1,1,1,1":       "at most 8 coordinates",
		"--on 1 --on 2":                "given twice",
		"--re a,":                      "an item is empty",
		"--kind injection":             "inject",
		"--element A(1,":               `"A(1,"`,
	}
	for line, want := range tests {
		if _, err := parseFilter(strings.Fields(line)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestWarnOfUnknown(t *testing.T) {
	v := vocabularyOf("run.dft", []trace.Series{
		{Kind: trace.Compute, Re: "sum"},
		{Kind: trace.Eject, Re: "weight", Element: "W", To: "Y"},
	})
	tests := map[string]string{
		"--re sum --element sum(1),W": "",
		"--re wieght":                 "warning: run.dft has no recurrence \"wieght\"; did you mean weight?\n",
		"--re q":                      "warning: run.dft has no recurrence \"q\"; it has sum and weight\n",
		"--element w(1)":              "warning: run.dft has no element named \"w\"; did you mean W?\n",
		"--domain d":                  "warning: run.dft has no domain \"d\"; it has none\n",
		"--element Y(2)":              "warning: Y(2) is an output, and --element selects by what was injected; 'systole why' explains an output\n",
	}
	for line, want := range tests {
		f, err := parseFilter(strings.Fields(line)...)
		if err != nil {
			t.Fatal(err)
		}
		var stderr strings.Builder
		newApp(nil, nil, &stderr).warnOfUnknown(f, v)
		if stderr.String() != want {
			t.Errorf("%s: got %q, want %q", line, &stderr, want)
		}
	}
}
