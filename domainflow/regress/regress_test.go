package regress_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/regress"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

const sums = `N = 3;
input ((i,k) | 1 <= i <= N, k = 0) { s(i,k) = X(i) }
compute ((i,k) | 1 <= i <= N, 1 <= k <= 2) { s(i,k) = s(i,k-1) + k }
output ((i) | 1 <= i <= N) { Y(i) = s(i,2) }
tau = [0, 1];
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

func edit(t *testing.T, path, from, to string) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	if !strings.Contains(string(data), from) {
		t.Fatalf("no %s in\n%s", from, data)
	}
	write(t, path, strings.Replace(string(data), from, to, 1))
}

// project saves a baseline in a new working directory, as project/golden/sums.json.
func project(t *testing.T) regress.Recipe {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "project/sums.dfa", sums)
	write(t, "project/data/x.csv", "10,20,30\n")
	r := regress.Recipe{Program: "project/sums.dfa", Inputs: map[string]string{"X": "project/data/x.csv"}}
	check(t, regress.Save(t.Context(), "project/golden/sums.json", r, regress.Options{}))
	return r
}

func wantOutcome(t *testing.T, path string, opts regress.Options, words string) *regress.Outcome {
	t.Helper()
	o, err := regress.Check(t.Context(), path, opts)
	check(t, err)
	if o.String() != words {
		t.Fatalf("got\n%s\nwant\n%s", o, words)
	}
	return o
}

func TestABaselineMovesWithItsProject(t *testing.T) {
	project(t)
	check(t, os.Rename("project", "moved"))
	wantOutcome(t, "moved/golden/sums.json", regress.Options{}, "")
	if os.Symlink("moved/golden", "link") == nil {
		wantOutcome(t, "link/sums.json", regress.Options{}, "")
	}
	t.Chdir("moved/golden")
	wantOutcome(t, "sums.json", regress.Options{}, "")
}

func TestCheckKeepsAndUpdates(t *testing.T) {
	const (
		path  = "project/golden/sums.json"
		words = "output Y changed in 1 of 3 values, first Y(2) 23 → 24\nvalues changed in events: compute s, eject Y, inject s"
	)
	project(t)
	keep := regress.Options{KeepTrace: "kept/sums.dft", ParentID: "outer"}
	if o := wantOutcome(t, path, keep, ""); o.Trace != "" {
		t.Errorf("kept %s of a run that passed", o.Trace)
	}
	edit(t, "project/data/x.csv", "20", "21")
	r, err := trace.Open(wantOutcome(t, path, keep, words).Trace)
	check(t, err)
	defer r.Close()
	if info := r.Info(); !info.Complete || info.Events.Compute != 6 || info.Run.Parent != "outer" {
		t.Errorf("the trace has %+v", info)
	}
	wantOutcome(t, path, regress.Options{Update: true}, words)
	wantOutcome(t, path, regress.Options{}, "")
}

// Each setting changes the results, so one that the file forgot would show.
func TestEverySettingIsSaved(t *testing.T) {
	fault, err := domainflow.ParseFault("c(2,1,2)^52")
	check(t, err)
	folded := domainflow.Mapping{PE: "k,j", Array: []int{2, 2}}
	digests := map[string]bool{}
	for i, r := range []regress.Recipe{
		{}, {Params: map[string]float64{"N": 3}}, {Seed: 1<<63 + 1}, {Faults: []domainflow.Fault{fault}},
		{Program: "sort"}, {Program: "sort", Random: true},
		{Mapping: domainflow.Mapping{Tau: []int64{1, 2, 1}}}, {Mapping: domainflow.Mapping{PE: "k,j"}},
		{Mapping: domainflow.Mapping{Tau: []int64{1, 2, 1}, Array: []int{2, 2}}},
		{Mapping: domainflow.Mapping{Tau: []int64{1, 2, 1}, Array: []int{2, 2}, Unload: true}},
		{Mapping: folded}, {Mapping: domainflow.Mapping{PE: folded.PE, Array: folded.Array, Overlap: true}},
		{Program: "lu"}, {Program: "lu", Mapping: domainflow.Mapping{Schedule: domainflow.Free}},
	} {
		if r.Program == "" {
			r.Program = "matmul"
		}
		path := filepath.Join(t.TempDir(), "b.json")
		check(t, regress.Save(t.Context(), path, r, regress.Options{}))
		wantOutcome(t, path, regress.Options{}, "")
		b, err := baseline.Read(path)
		check(t, err)
		var sum baseline.Digest
		for _, e := range b.Events {
			sum += e.Values + e.Timing
		}
		digests[fmt.Sprint(sum)] = true
		if len(digests) != i+1 {
			t.Fatalf("%+v ran as an earlier recipe did", r)
		}
	}
}

func TestARunThatStopsIsAChange(t *testing.T) {
	r := project(t)
	r.StopOnNonFinite = true
	check(t, regress.Save(t.Context(), "b.json", r, regress.Options{}))
	edit(t, "project/sums.dfa", "+ k", "/ (k - 1)")
	o, err := regress.Check(t.Context(), "b.json", regress.Options{Update: true})
	check(t, err)
	if o.Updated || !strings.Contains(o.String(), "the run failed: ") {
		t.Errorf("got %+v", o)
	}
}

func TestCheckRefusals(t *testing.T) {
	for _, c := range []struct{ from, to, message string }{
		{`"seed"`, `"clock": 2, "seed"`, `needs a newer version of systole: json: unknown field "clock"`},
		{`"file": "../sums.dfa"`, `"file": "matmul"`, "matmul"},
		{`"file": "../sums.dfa"`, `"kernel": "sums"`, `no built-in kernel "sums"`},
		{`"file"`, `"command"`, "does not say how to rerun"},
		{`"X"`, `"Z"`, `has no input "Z"; it has X`},
	} {
		project(t)
		edit(t, "project/golden/sums.json", c.from, c.to)
		if _, err := regress.Check(t.Context(), "project/golden/sums.json", regress.Options{}); err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("with %s: got %v", c.to, err)
		}
	}
}

func TestFind(t *testing.T) {
	project(t)
	write(t, "project/data/x.json", "[1, 2, 3]")
	write(t, "project/host.json", `{"systole_baseline": 1, "metrics": {"hits": 1}}`)
	write(t, "project/cut.json", `{"systole_baseline": 1, "met`)
	write(t, "project/.git/old.json", `{"systole_baseline": 1, "met`)
	found, others, err := regress.Find("project")
	native := filepath.FromSlash
	check(t, err)
	if !slices.Equal(found, []string{native("project/cut.json"), native("project/golden/sums.json")}) ||
		!slices.Equal(others, []string{native("project/data/x.json"), native("project/host.json")}) {
		t.Errorf("got %v and %v", found, others)
	}
	if _, _, err := regress.Find("project/data"); err == nil {
		t.Error("a folder with no baseline passed")
	}
}

// A spy is a test that only takes notes.
type spy struct {
	*testing.T
	errors, logs string
}

func (s *spy) Errorf(format string, args ...any) { s.errors += fmt.Sprintf(format, args...) }
func (s *spy) Logf(format string, args ...any)   { s.logs += fmt.Sprintf(format, args...) }

func TestTestAndSaveShareAFile(t *testing.T) {
	const path = "project/golden/sums.json"
	r := project(t)
	t.Setenv("SYSTOLE_KEEP", "kept")
	t.Setenv("SYSTOLE_UPDATE", "")
	regress.Test(t, path, r, regress.Options{})

	edit(t, "project/sums.dfa", "[0, 1]", "[0, 2]")
	s := &spy{T: t}
	regress.Test(s, path, r, regress.Options{})
	if _, err := os.Stat(strings.TrimPrefix(s.logs, "the trace is kept in ")); err != nil || !strings.Contains(s.errors, "cycles 2 → 3") {
		t.Errorf("got %+v and %v", s, err)
	}

	t.Setenv("SYSTOLE_UPDATE", "1")
	regress.Test(t, path, r, regress.Options{})
	wantOutcome(t, path, regress.Options{}, "")
}

func TestAnInterruptedCheckIsNoChange(t *testing.T) {
	project(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := regress.Check(ctx, "project/golden/sums.json", regress.Options{Update: true}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
