package replay

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/systole/systole/replay/internal/influxtest"
)

func TestQueriesInTheManual(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{})
	r := record(t, runNamed("r1"), product(4))
	deliver(t, server, r, Options{})
	deliver(t, server, r, Options{Schema: Compact})
	deliver(t, server, record(t, runNamed("q1"), requests(4)), Options{Schema: Compact, Interval: 100})
	deliver(t, server, record(t, runNamed("q2"), requests(8)), Options{Schema: Compact, Interval: 100})

	// What one column of each answer holds for a 4×4×4 product and two runs of requests, by title.
	answers := map[string][2]string{
		"The journey of an element":                            {"pe", "[1][1] [1][2] [1][3] [1][4]"},
		"The activity of a PE":                                 {"pe", strings.Repeat(" [2][3]", 12)[1:]},
		"The wavefront at tick 2":                              {"kind", strings.Repeat(" compute", 9)[1:]},
		"The first NaN or infinity of each element":            {"lp", "(2,1,2)"},
		"The first NaN or infinity":                            {"elem", "C(2,1)"},
		"Computations in each tick":                            {"count", "3 9 18 30 36 36 30 18 9 3"},
		"Utilization by PE":                                    {"utilization", strings.Repeat(" 0.4", 16)[1:]},
		"Where the time went":                                  {"duration_ns", "1000000000"},
		"The runs in the database, and whether they are whole": {"events", "160 192 192 160"},
		"Utilization and queue of each resource":               {"utilization", "1 1 1 1 0.4 0.4 0.4 0.4"},
		"Throughput, in coarser steps":                         {"mean", "0.1 0.1 0.1 0.1"},
		"Tail latency":                                         {"latency_p99", "4 4 4 4"},
		"Two runs, resource by resource":                       {"max", "10 10 4 8"},
		"How much two runs differ, over time":                  {"spread", "0.4 0.4 0.4 0.4"},
		"The visits of one job":                                {"tick", "60 61 65 70"},
		"Remove a run, in InfluxDB 1":                          {},
	}
	manual, err := os.ReadFile("../docs/influxdb.md")
	must(t, err)
	queries := regexp.MustCompile(`(?m)^-- (.*?)\r?\n(.*?)\r?$`).FindAllStringSubmatch(string(manual), -1)
	if statements := regexp.MustCompile(`(?m)^\s*(SELECT|SHOW|DROP) `).FindAll(manual, -1); len(queries) != len(statements) {
		t.Errorf("%d of %d queries have a title", len(queries), len(statements))
	}
	for _, q := range queries {
		want, known := answers[q[1]]
		var cells []string
		for _, p := range d.Query("d", q[2]) {
			cells = append(cells, p.Columns[want[0]])
		}
		if got := strings.Join(cells, " "); !known || got != want[1] {
			t.Errorf("%s: got %q, want %q", q[0], got, want[1])
		}
	}
	if left := stored(d, "d", "r1"); len(left) > 0 {
		t.Errorf("the last query left %d points", len(left))
	}
}
