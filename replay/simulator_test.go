package replay

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/replay/internal/influxtest"
	"github.com/systole/systole/trace"
)

func simulate(t *testing.T, kernel string, params map[string]float64, config domainflow.Config) *trace.Reader {
	t.Helper()
	program, err := domainflow.Load(kernel, domainflow.LoadOptions{Params: params})
	must(t, err)
	plan, err := program.Plan(config)
	must(t, err)
	return record(t, trace.Options{Run: plan.Identity()}, func(rec *trace.Recorder) {
		_, err := plan.Run(t.Context(), rec)
		must(t, err)
	})
}

// The free schedule gives a PE many events in a tick, which a schema with the
// tick as its time would merge.
func TestSimulatedRuns(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{})
	fault, err := domainflow.ParseFault("c(2,1,2)=NaN")
	must(t, err)
	for i, r := range []*trace.Reader{
		simulate(t, "matmul", nil, domainflow.Config{Mapping: domainflow.Mapping{Schedule: domainflow.Free}}),
		simulate(t, "matmul", nil, domainflow.Config{Mapping: domainflow.Mapping{Array: []int{2, 2}}, Faults: []domainflow.Fault{fault}}),
		simulate(t, "matmul_int8", nil, domainflow.Config{}),
		simulate(t, "mlp", nil, domainflow.Config{}),
	} {
		for _, opts := range []Options{{}, {Schema: Compact, Tag: TagPE}} {
			server.Database = opts.Schema.String()
			report := deliver(t, server, r, opts)
			checkEvents(t, stored(d, server.Database, report.Run), opts, eventsIn(r))
		}
		if bytes.Contains(written(t, r, Options{}), []byte(",dup=")) {
			t.Errorf("run %d has repeated events", i)
		}
	}
}

func TestLargeProduct(t *testing.T) {
	if os.Getenv("SYSTOLE_LONG") == "" {
		t.Skip("this takes minutes; set SYSTOLE_LONG=1")
	}
	const n = 128
	d, server := startDaemon(t, influxtest.Settings{})
	r := simulate(t, "matmul", map[string]float64{"N": n}, domainflow.Config{Random: true})
	_, err := Send(t.Context(), server, r, Options{})
	wantError(t, err, "--schema compact")
	deliver(t, server, r, Options{Schema: Compact})
	got := map[string]string{}
	for _, p := range d.Query("d", "SELECT count(value) FROM ev GROUP BY kind") {
		got[p.Columns["kind"]] = p.Columns["count"]
	}
	if want := map[string]int{"inject": 3 * n * n, "compute": 3 * n * n * n, "eject": n * n}; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the server holds %v, want %v", got, want)
	}
}
