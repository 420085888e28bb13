package trace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

func TestRunKeepsExactParametersTickLengthAndSource(t *testing.T) {
	want := trace.Run{
		Params:      map[string]float64{"N": 4, "P": 6364136223846793005, "Q": 1<<64 - 1},
		ExactParams: map[string]trace.Value{"P": trace.Int(6364136223846793005), "Q": trace.Uint(1<<64 - 1)},
		TickLength:  2500 * trace.Picosecond,
		Source:      &trace.Source{File: "run.lp", Missing: []string{"3 events are missing"}},
	}
	r := open(t, record(t, trace.Options{Run: want}))
	verified, err := r.Verify()
	ok(t, err)
	for _, info := range []trace.Info{r.Info(), verified} {
		want.ID, want.Start = info.Run.ID, info.Run.Start
		if !reflect.DeepEqual(info.Run, want) {
			t.Errorf("got %+v, want %+v", info.Run, want)
		}
		if got := fmt.Sprint(info.Run.ParamValues()); got != "map[N:4 P:6364136223846793005 Q:18446744073709551615]" {
			t.Errorf("the parameters are %s", got)
		}
		if info.Complete || !reflect.DeepEqual(info.Caveats(), want.Source.Missing) {
			t.Errorf("complete is %t, with the caveats %q", info.Complete, info.Caveats())
		}
	}
}

func TestFemtosecondsAsText(t *testing.T) {
	for text, want := range map[string]string{
		"1ps": "1 ps", "2.5 ns": "2500 ps", "1000µs": "1 ms", ".5s": "500 ms", "3000s": "3000 s", "0ns": "0 s", "1.000fs": "1 fs",
		"1": "not a time", "ns": "not a time", "-1ns": "not a time", "1h": "not a time", "0.5fs": "whole number", "20000s": "five hours",
	} {
		d, err := trace.ParseFemtoseconds(text)
		if err == nil && d.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, %v; want %s", text, d, err, want)
		}
	}
	if got := trace.Second.Times(1 << 40); got != "1099511627776 s" {
		t.Errorf("2^40 seconds are %s", got)
	}
}

func FuzzParseFemtoseconds(f *testing.F) {
	f.Add("2.5 ns")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := trace.ParseFemtoseconds(text)
		if again, _ := trace.ParseFemtoseconds(d.String()); err == nil && again != d {
			t.Errorf("%q is %v, which reads as %v", text, d, again)
		}
	})
}

func TestCreateLeavesAFileThatIsBeingWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.dft")
	ok(t, os.WriteFile(path, make([]byte, 1<<20), 0o666))
	first, err := trace.Create(path, trace.Options{})
	ok(t, err)
	_, err = trace.Create(path, trace.Options{})
	wantIs(t, err, trace.ErrBusy)
	events := counting(0, 100)
	ok(t, play(first, events))
	ok(t, first.Close())
	data, err := os.ReadFile(path)
	ok(t, err)
	sent{scripts: []script{events}}.check(t, data)

	for _, path := range []string{path, os.DevNull, os.DevNull} {
		rec, err := trace.Create(path, trace.Options{})
		ok(t, err)
		t.Cleanup(func() { ok(t, rec.Close()) })
	}
}
