package export_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/systole/systole/replay/export"
	"github.com/systole/systole/trace"
)

func ExampleVCD() {
	var memory trace.Memory
	rec, err := trace.NewRecorder(&memory, trace.Options{Run: trace.Run{Name: "adder"}})
	if err != nil {
		log.Fatal(err)
	}
	w := rec.Writer()
	sums := w.Stream(trace.Series{Kind: trace.Compute, Re: "sum", Type: trace.Int8, PERank: 1})
	sums.Int(1, 5, 0)
	sums.Int(2, -1, 0)
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		log.Fatal(err)
	}
	r, err := memory.Reader()
	if err != nil {
		log.Fatal(err)
	}

	var vcd strings.Builder
	if err := export.VCD(context.Background(), &vcd, r, export.Options{}); err != nil {
		log.Fatal(err)
	}
	_, waves, _ := strings.Cut(vcd.String(), "$timescale 1 ns $end\n")
	fmt.Print(waves)
	// Output:
	// $scope module adder $end
	// $scope module pe_0 $end
	// $var wire 8 % sum $end
	// $var wire 1 & sum_valid $end
	// $upscope $end
	// $upscope $end
	// $enddefinitions $end
	// #1
	// $dumpvars
	// bx %
	// 0&
	// $end
	// b101 %
	// 1&
	// #2
	// b11111111 %
	// #3
	// 0&
}
