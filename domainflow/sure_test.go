package domainflow_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// A sureAnswer is what a naive evaluator of the face notation, which expands a
// program into its graph of values and shares no code with this one, gives for it.
type sureAnswer struct {
	Outputs map[string]struct {
		Shape  []int
		Values []*trace.Value // nil where never written
	}
	Work        int64
	FreeLatency int64 `json:"free_latency"`
	FreePeak    int64 `json:"peak_live_free"`
	TauLegal    *bool `json:"tau_legal"` // nil if there is no tau
	TauLatency  int64 `json:"tau_latency"`
	TauPeak     int64 `json:"peak_live_tau"`
}

// The programs were drawn at random, in both forms, to mix guards, overlapping
// branches, affine taps, skewed faces, odd names and the notation's misreadings.
func TestSurePrograms(t *testing.T) { checkSureFolder(t, "../testdata/sure") }

func checkSureFolder(t *testing.T, folder string) {
	text, err := os.ReadFile(filepath.Join(folder, "answers.json"))
	if err != nil {
		t.Fatal(err)
	}
	var answers map[string]sureAnswer
	if err := json.Unmarshal(text, &answers); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(folder, "*.sure"))
	if len(files) == 0 || len(files) != len(answers) {
		t.Fatalf("%d programs, but %d answers", len(files), len(answers))
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want := answers[filepath.Base(file)]
			program := loadProgram(t, file, nil)
			want.check(t, program, domainflow.Free, want.FreeLatency, want.FreePeak)
			switch {
			case want.TauLegal == nil: // whatever schedule is found, the values are the same
				want.checkOutputs(t, mustRun(t, program, domainflow.Config{}).Outputs)
			case *want.TauLegal:
				want.check(t, program, domainflow.Linear, want.TauLatency, want.TauPeak)
			}
		})
	}
}

func (want sureAnswer) check(t *testing.T, program *domainflow.Program, schedule domainflow.Schedule, cycles, peak int64) {
	t.Helper()
	got := mustRun(t, program, domainflow.Config{Mapping: domainflow.Mapping{Schedule: schedule}})
	if got.Work != want.Work || got.Cycles != cycles || got.PeakLive != peak {
		t.Errorf("%v schedule, %s engine: work, cycles and peak are %d, %d, %d; want %d, %d, %d",
			schedule, got.Domains[0].Engine, got.Work, got.Cycles, got.PeakLive, want.Work, cycles, peak)
	}
	want.checkOutputs(t, got.Outputs)
}

func (want sureAnswer) checkOutputs(t *testing.T, outputs map[string]*tensor.Tensor) {
	t.Helper()
	if len(outputs) != len(want.Outputs) {
		t.Errorf("%d outputs, want %d", len(outputs), len(want.Outputs))
	}
	for name, w := range want.Outputs {
		got := outputs[name]
		if got == nil || !slices.Equal(got.Shape, w.Shape) {
			t.Errorf("%s is %v, want shape %v", name, got, w.Shape)
			continue
		}
		for i, x := range w.Values {
			v, written := got.Value(i)
			if written != (x != nil) || written && v != *x && (!math.IsNaN(v.Float()) || !math.IsNaN(x.Float())) {
				t.Errorf("element %d of %s is %v (written: %v), want %v", i, name, v, written, x)
			}
		}
	}
}
