package eventfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/internal/testtool"
	"github.com/systole/systole/replay/export"
	"github.com/systole/systole/trace"
)

func simulate(t testing.TB, kernel string, params map[string]float64, config domainflow.Config) *trace.Reader {
	t.Helper()
	return simulateOnly(t, trace.Filter{}, kernel, params, config)
}

func simulateOnly(t testing.TB, filter trace.Filter, kernel string, params map[string]float64, config domainflow.Config) *trace.Reader {
	t.Helper()
	plan := must(must(domainflow.Load(kernel, domainflow.LoadOptions{Params: params})).Plan(config))
	var file trace.Memory
	rec := must(trace.NewRecorder(&file, trace.Options{Run: plan.Identity(), Filter: filter}))
	if _, err := plan.Run(t.Context(), rec); errors.Join(err, rec.Close()) != nil {
		t.Fatal(err)
	}
	return must(file.Reader())
}

// productModel multiplies the matrices that the designs in testdata read.
func productModel(t *testing.T, m domainflow.Mapping) *trace.Reader {
	t.Helper()
	inputs := map[string]*tensor.Tensor{}
	for name, rows := range map[string]int{"A": 8, "B": 4} {
		matrix := &tensor.Tensor{Shape: []int{rows, 4}}
		for word := range strings.FieldsSeq(string(must(os.ReadFile("testdata/" + name + ".hex")))) {
			var bits uint8
			must(fmt.Sscanf(word, "%x", &bits))
			matrix.Floats = append(matrix.Floats, float64(int8(bits)))
		}
		inputs[name] = matrix
	}
	return simulate(t, "matmul_int8", map[string]float64{"M": 8, "N": 4, "K": 4}, domainflow.Config{Mapping: m, Inputs: inputs})
}

func command(t *testing.T, dir, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr bytes.Buffer
	cmd.Dir = dir
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", program, err, out, &stderr)
	}
	return out
}

// A waveformer runs a compiled design with some arguments, and returns its VCD.
type waveformer func(args ...string) string

// inSimulators compiles a design of testdata in each simulator, and tests it there.
func inSimulators(t *testing.T, design string, test func(*testing.T, waveformer)) {
	for name, compile := range map[string]func(t *testing.T, dir string) []string{
		"icarus": func(t *testing.T, dir string) []string {
			command(t, dir, testtool.Find(t, "iverilog"), "-g2012", "-o", "sim", design)
			return []string{testtool.Find(t, "vvp"), "sim"}
		},
		"verilator": func(t *testing.T, dir string) []string {
			if testing.Short() {
				t.Skip("compiling takes ten seconds")
			}
			command(t, dir, testtool.Find(t, "verilator"), "--binary", "--trace", "-Wno-fatal", "-Wno-lint", "--top-module", "tb",
				"-MAKEFLAGS", "OPT_FAST=-O0 OPT_SLOW=-O0 OPT_GLOBAL=-O0", design)
			return []string{filepath.Join(dir, "obj_dir", "Vtb")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
				t.Fatal(err)
			}
			line := compile(t, dir)
			test(t, func(args ...string) string {
				command(t, dir, line[0], append(line[1:], args...)...)
				return string(must(os.ReadFile(filepath.Join(dir, "rtl.vcd"))))
			})
		})
	}
}

// mapped returns the options that the lines of a map file give.
func mapped(t *testing.T, model *trace.Reader, lines ...string) ImportOptions {
	t.Helper()
	opts := ImportOptions{Model: model}
	if err := opts.ReadMap(strings.NewReader(strings.Join(lines, "\n")), "map"); err != nil {
		t.Fatal(err)
	}
	return opts
}

// verdict imports a file and says where diff finds that it first differs from the model.
func verdict(t *testing.T, opts ImportOptions, file string) (text, notes string) {
	t.Helper()
	got, list, err := importWith(opts, file, memoryBudget)
	if err != nil {
		t.Fatal(err)
	}
	d := must(debug.Diff(opts.Model, got, debug.DiffOptions{}))
	text = fmt.Sprintf("%d equal", d.Compared)
	if m := d.First; m != nil {
		text = fmt.Sprint(m.Name, " ", m.Reason)
		if m.Reason == debug.Changed {
			source := got.Info().Run.Source
			text += fmt.Sprintf(" from %v to %v in %s", m.Want, m.Got, strings.TrimPrefix(source.Signal(m.GotEvent), "TOP."))
		}
	}
	return text, strings.Join(list, "\n")
}

func wantVerdict(t *testing.T, opts ImportOptions, file, want, wantNote string) {
	t.Helper()
	if got, notes := verdict(t, opts, file); got != want || !strings.Contains(notes, wantNote) || wantNote == "" && notes != "" {
		t.Errorf("%v:\n got %s, with the notes %q\nwant %s, with %q", opts.Signals, got, notes, want, wantNote)
	}
}

func TestPipelinedArray(t *testing.T) {
	model := productModel(t, domainflow.Mapping{PE: "k,j"})
	const clock, pe = "clock tb.clk", "tb.row[{0}].col[{1}].u."
	const wrong = "c(1,2,2) changed from 11832 to 3640 in tb.row[1].col[1].u.c"
	inSimulators(t, "array.v", func(t *testing.T, run waveformer) {
		buggy, fixed := run(), run("+fixed")
		counted := mapped(t, model, clock, "signal c="+pe+"c", "valid c="+pe+"cv")
		wantVerdict(t, counted, buggy, wrong, "")
		wantVerdict(t, counted, fixed, "128 equal", "")
		wantVerdict(t, mapped(t, model, clock, "signal c="+pe+"c"), buggy, wrong, "took --offset c=4")
		wantVerdict(t, mapped(t, model, clock, "signal c="+pe+"c", "offset c=4", "signal a="+pe+"a", "valid a="+pe+"v"), fixed, "256 equal", "")

		t.Run("fst", func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "rtl.vcd"), []byte(buggy), 0o666); err != nil {
				t.Fatal(err)
			}
			command(t, dir, testtool.Find(t, "vcd2fst"), "rtl.vcd", "rtl.fst")
			wantVerdict(t, counted, string(command(t, dir, testtool.Find(t, "fst2vcd"), "rtl.fst")), wrong, "")
			if _, err := counted.ImportFile(t.Context(), filepath.Join(dir, "rtl.dft"), filepath.Join(dir, "rtl.fst")); !strings.Contains(fmt.Sprint(err), "fst2vcd") {
				t.Errorf("an FST file gives %v", err)
			}
		})
	})
}

func TestStallingFoldedAndUnresetArrays(t *testing.T) {
	whole := productModel(t, domainflow.Mapping{})
	folded := productModel(t, domainflow.Mapping{Array: []int{2, 2}})
	values := map[string]trace.Value{}
	for _, e := range eventsOf(whole) {
		if e.Kind == trace.Compute {
			values[e.Name().String()] = e.Value
		}
	}
	inSimulators(t, "designs.v", func(t *testing.T, run waveformer) {
		file := run()
		stalls := []string{"clock tb.clk", "signal c=tb.stalls.sums[({0}*4+{1})*20 +: 20]", "valid c=!tb.stalls.valid_n & !tb.stall"}
		wantVerdict(t, mapped(t, whole, append(stalls, "reset tb.rst")...), file, "128 equal", "")
		if got, notes := verdict(t, mapped(t, whole, stalls...), file); !strings.HasPrefix(got, "c(1,1,1) changed") || !strings.Contains(notes, "where the model has 4 events") {
			t.Errorf("with the samples of the reset: %s, %s", got, notes)
		}

		instance := func(name string) ImportOptions {
			pe := "tb." + name + ".row[{0}].col[{1}]."
			return mapped(t, folded, "clock tb.clk", "signal c="+pe+`\sum.q`, "valid c="+pe+"valid")
		}
		wantVerdict(t, instance("folds"), file, "128 equal", "")
		first := values["c(2,3,1)"].Int()
		wantVerdict(t, instance("forgets"), file,
			fmt.Sprintf("c(2,3,1) changed from %d to %d in tb.forgets.row[1].col[0].sum.q", first, first+values["c(2,1,4)"].Int()), "")
		want := fmt.Sprintf("c(2,1,1) changed from %v to x in tb.unreset.row[1].col[0].sum.q", values["c(2,1,1)"])
		if strings.Contains(file, "Verilated") { // which has no x, and starts registers at 0
			want = "128 equal"
		}
		wantVerdict(t, instance("unreset"), file, want, "")
	})
}

func TestOwnExportImportsBackEqual(t *testing.T) {
	for _, c := range []struct {
		kernel, pe string
		mapping    domainflow.Mapping
	}{
		{"matmul", "pe_{0+1}_{1+1}", domainflow.Mapping{}},
		{"matmul_int8", "pe_{0}_{1}", domainflow.Mapping{Array: []int{3, 2}}},
		{"editdist", "pe_{0}", domainflow.Mapping{}},
		{"mlp", "", domainflow.Mapping{}},
	} {
		model := simulate(t, c.kernel, nil, domainflow.Config{Mapping: c.mapping})
		var file strings.Builder
		if err := export.VCD(t.Context(), &file, model, export.Options{}); err != nil {
			t.Fatal(err)
		}
		for _, withValid := range []bool{true, false} {
			opts := ImportOptions{Model: model, Signals: map[string]string{}, Valids: map[string]string{}, Offsets: map[string]int64{}}
			for _, s := range model.Series() {
				if s.Kind != trace.Compute {
					continue
				}
				name := strings.TrimPrefix(s.Domain+"."+s.Re, ".")
				pe := cmp.Or(c.pe, s.Domain+[]string{".pe_{0}", ".pe_{0}_{1}"}[s.PERank-1])
				opts.Signals[name] = c.kernel + "." + pe + "." + s.Re
				if withValid {
					opts.Valids[name] = opts.Signals[name] + "_valid"
				} else {
					opts.Offsets[name] = 0
				}
			}
			got, _, err := importWith(opts, file.String(), 1)
			if err != nil {
				t.Fatalf("%s: %v", c.kernel, err)
			}
			want := map[trace.Event]bool{}
			for e, err := range model.Events(trace.Filter{Kinds: []trace.Kind{trace.Compute}}) {
				want[*must(e, err)] = true
			}
			for _, e := range eventsOf(got) {
				if !want[e] {
					t.Fatalf("%s: the model has no %s", c.kernel, e.AppendJSON(nil))
				}
				delete(want, e)
			}
			if len(want) > 0 {
				t.Errorf("%s: %d events did not come back", c.kernel, len(want))
			}
		}
	}
}
