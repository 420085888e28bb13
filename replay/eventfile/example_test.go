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
