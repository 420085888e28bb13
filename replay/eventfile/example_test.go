package eventfile_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/systole/systole/replay/eventfile"
	"github.com/systole/systole/trace"
)

// A test bench's log becomes a trace, which is then printed in order of tick.
func Example() {
	const events = `Tick;Re;Point;PE;Value
10;sum;(1,2);[1];4,25
9;sum;(1,1);[1];2
`
	var file trace.Memory
	summary, err := eventfile.Import(context.Background(), &file, strings.NewReader(events), "rtl.csv")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(summary.Notes, "\n"))

	r, err := file.Reader()
	if err != nil {
		log.Fatal(err)
	}
	for _, format := range []eventfile.Format{eventfile.Text, eventfile.JSONL, eventfile.CSV} {
		if err := eventfile.Dump(os.Stdout, r, trace.Filter{}, format); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// rtl.csv:2: read events with no kind as compute, or as eject if they have a "to"
	// rtl.csv:2:18: read commas as decimal commas, as in "4,25"
	// tick 9  compute [1] sum(1,1) sum(1,1) 2
	// tick 10 compute [1] sum(1,2) sum(1,2) 4.25
	// {"tick":9,"kind":"compute","pe":[1],"point":[1,1],"re":"sum","element":"sum(1,1)","value":2}
	// {"tick":10,"kind":"compute","pe":[1],"point":[1,2],"re":"sum","element":"sum(1,2)","value":4.25}
	// tick,kind,domain,pe,point,re,element,to,value,resource,resource_kind,job,parent
	// 9,compute,,[1],"[1,1]",sum,"sum(1,1)",,2,,,,
	// 10,compute,,[1],"[1,2]",sum,"sum(1,2)",,4.25,,,,
}

// A counter's waveform takes its lattice points and its number type from a model.
func ExampleImportOptions_Import() {
	const (
		expected = "tick,re,pe,point,value\n0,n,[1],[1],-1\n1,n,[1],[2],0\n"
		waveform = `$scope module tb $end $var reg 1 ! clk $end $var reg 4 n count $end $var reg 1 v valid $end $upscope $end
$enddefinitions $end
#0 0! 1v b1111 n  #5 1! 0v  #10 0!  #15 1! 1v b00x0 n  #20 0!  #25 1! 0v
`
	)
	read := func(opts eventfile.ImportOptions, text string) *trace.Reader {
		var file trace.Memory
		if _, err := opts.Import(context.Background(), &file, strings.NewReader(text), "text"); err != nil {
			log.Fatal(err)
		}
		r, err := file.Reader()
		if err != nil {
			log.Fatal(err)
		}
		return r
	}
	rtl := read(eventfile.ImportOptions{
		Model:   read(eventfile.ImportOptions{}, expected),
		Clock:   "tb.clk",
		Signals: map[string]string{"n": "tb.count"},
		Valids:  map[string]string{"n": "tb.valid"},
	}, waveform)
	if err := eventfile.Dump(os.Stdout, rtl, trace.Filter{}, eventfile.Text); err != nil {
		log.Fatal(err)
	}
	// Output:
	// tick 0 compute [1] n(1) n(1) -1
	// tick 2 compute [1] n(2) n(2) x
}
