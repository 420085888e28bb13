package bench

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/systole/systole/internal/testtool"
	"github.com/systole/systole/replay/eventfile"
	"github.com/systole/systole/trace"
)

const (
	waveformSide  = 32
	waveformDepth = 2048
)

// writeWaveform writes what a simulator would dump of the model's array: a
// clock, and in each PE the registers a, b and c, and a valid.
func writeWaveform(b *testing.B, path string, model *trace.Reader) {
	f, err := os.Create(path)
	must(b, err)
	w := bufio.NewWriter(f)
	code := func(pe int, name byte) string { return string([]byte{byte('%' + pe%64), byte('%' + pe/64), name}) }
	fmt.Fprintln(w, "$timescale 1ns $end\n$scope module tb $end\n$var reg 1 ! clk $end")
	widths := map[byte]int{'a': 8, 'b': 8, 'c': 32, 'v': 1}
	for pe := range waveformSide * waveformSide {
		fmt.Fprintf(w, "$scope module pe[%d] $end\n", pe)
		for _, name := range []byte("abcv") {
			fmt.Fprintf(w, "$var reg %d %s %c $end\n", widths[name], code(pe, name), name)
		}
		fmt.Fprintln(w, "$upscope $end")
	}
	fmt.Fprintln(w, "$upscope $end\n$enddefinitions $end\n#0")
	var tick uint64
	var ending []int // the PEs that have had their last value
	nextTick := func() {
		tick++
		fmt.Fprintf(w, "#%d\n0!\n#%d\n1!\n", 10*tick-5, 10*tick)
		for _, pe := range ending {
			fmt.Fprintf(w, "0%s\n", code(pe, 'v'))
		}
		ending = nil
	}
	for e, err := range model.Events(trace.Filter{Kinds: []trace.Kind{trace.Compute}}) {
		must(b, err)
		for tick < e.Tick {
			nextTick()
		}
		pe := int((e.PE.Slice()[0]-1)*waveformSide + e.PE.Slice()[1] - 1)
		fmt.Fprintf(w, "b%b %s\n", e.Value.Bits()&(1<<widths[e.Re[0]]-1), code(pe, e.Re[0]))
		if k := e.Point.Slice()[2]; e.Re == "c" && k == 1 {
			fmt.Fprintf(w, "1%s\n", code(pe, 'v'))
		} else if e.Re == "c" && k == waveformDepth {
			ending = append(ending, pe)
		}
	}
	nextTick()
	must(b, w.Flush())
	must(b, f.Close())
}

// watchMemory returns a function that gives the most MiB that Go has held since.
func watchMemory() (peak func() float64) {
	runtime.GC()
	stop := make(chan struct{})
	result := make(chan float64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
		var most uint64
		for {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64()-samples[2].Value.Uint64())
			select {
			case <-stop:
				result <- float64(most) / (1 << 20)
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	}()
	return func() float64 {
		close(stop)
		return <-result
	}
}

// BenchmarkImportVCD imports the sums, and then every register, from the waveform
// of a 32×32 array. The baseline is GTKWave's converter on the same file.
func BenchmarkImportVCD(b *testing.B) {
	dir := b.TempDir()
	modelPath := filepath.Join(dir, "model.dft")
	path := filepath.Join(dir, "rtl.vcd")
	product := workload{kernel: "matmul_int8", params: map[string]float64{"N": waveformSide, "K": waveformDepth}}
	product.simulate(b, modelPath, trace.Options{})
	model, err := trace.Open(modelPath)
	must(b, err)
	defer model.Close()
	writeWaveform(b, path, model)
	file, err := os.Stat(path)
	must(b, err)
	const sums = waveformSide * waveformSide * waveformDepth

	b.Run("vcd2fst", func(b *testing.B) {
		program := testtool.Find(b, "vcd2fst")
		b.SetBytes(file.Size())
		for b.Loop() {
			must(b, exec.CommandContext(b.Context(), program, path, filepath.Join(dir, "rtl.fst")).Run())
		}
		report(b, sums)
	})
	for _, recurrences := range []string{"c", "abc"} {
		b.Run(recurrences, func(b *testing.B) {
			opts := eventfile.ImportOptions{Model: model, Clock: "tb.clk"}
			for _, re := range recurrences {
				must(b, opts.Set("signal", fmt.Sprintf("%c=tb.pe[{0}*%d+{1}].%[1]c", re, waveformSide)))
				must(b, opts.Set("valid", fmt.Sprintf("%c=tb.pe[{0}*%d+{1}].v", re, waveformSide)))
			}
			b.SetBytes(file.Size())
			peak := watchMemory()
			for b.Loop() {
				f, err := os.Open(path)
				must(b, err)
				summary, err := opts.Import(b.Context(), io.Discard, f, path)
				must(b, errors.Join(err, f.Close()))
				if summary.Events.Compute != uint64(sums*len(recurrences)) || len(summary.Notes) > 0 {
					b.Fatalf("%+v", summary)
				}
			}
			b.ReportMetric(peak(), "peak-MiB")
			report(b, sums, "vcd2fst")
		})
	}
}
