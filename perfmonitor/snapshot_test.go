package perfmonitor

import (
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var text strings.Builder
	must(t, write(&text))
	return text.String()
}

func peAt(domain string, coords ...int32) trace.Resource {
	return trace.Resource{Domain: domain, Kind: "pe", PE: trace.At(coords...)}
}

func pipelineTally() trace.Tally {
	return trace.Tally{Start: 1, Ticks: 10, Counts: []trace.Counts{
		{Resource: peAt("first", 1, 1), Arrivals: 4, Completions: 4, Busy: 4, JobTicks: 4, Peak: 1},
		{Resource: peAt("second", 1, 1), Arrivals: 12, Completions: 12, Busy: 6, JobTicks: 12, Peak: 3},
		{Resource: trace.Resource{Domain: "first", Kind: "link", Name: "a[0,1]"}, Arrivals: 48, Completions: 48, Busy: 9, Peak: 9},
		{Resource: trace.Resource{Domain: "first", Kind: "port", Name: "A read"}, Arrivals: 16, Completions: 16, Busy: 7, JobTicks: 16, Peak: 4},
	}}
}

func TestTableOfAPipeline(t *testing.T) {
	equal(t, "table", written(t, FromTally(pipelineTally()).WriteTable), `10 cycles from tick 1, 2 PEs, utilization 50.0%

domain  resource  arrivals  completions  busy   util  throughput  service  queue  peak  residence
first   [1][1]           4            4     4  40.0%         0.4        1    0.4     1          1
second  [1][1]          12           12     6  60.0%         1.2      0.5    1.2     3          1

domain  traffic  kind  words  mean/cycle  peak/cycle
first   a[0,1]   link     48         4.8           9
first   A read   port     16         1.6           4

bottleneck: second.[1][1], demand 6 of 10 in all
job flow: balanced
`)
}

func TestJSON(t *testing.T) {
	s := FromTally(pipelineTally())
	text := written(t, s.WriteJSON)
	var got struct {
		Cycles    int              `json:"cycles"`
		Resources []map[string]any `json:"resources"`
	}
	must(t, json.Unmarshal([]byte(text), &got))
	equal(t, "cycles", got.Cycles, 10)
	for key, want := range map[string]any{"name": "[1][1]", "kind": "pe", "arrivals": 4.0, "completions": 4.0, "busy": 4.0, "utilization": 0.4} {
		equal(t, key, got.Resources[0][key], want)
	}
	var back Snapshot
	must(t, json.Unmarshal([]byte(text), &back))
	equal(t, "tally after JSON", back.Tally(), pipelineTally())

	contains(t, written(t, FromTally(trace.Tally{}).WriteJSON), `"resources":[]`)
	contains(t, written(t, FromTally(trace.Tally{Counts: make([]trace.Counts, 1)}).WriteJSON), `"utilization":0,`)
}

func TestALinkWhereJobsWaitIsAServer(t *testing.T) {
	m := new(PerfMonitor)
	h := m.Handle(trace.Resource{Kind: "link", Name: "uplink"})
	h.Arrival(0)
	h.Completion(9)
	equal(t, "bottleneck", m.Snapshot().System.Bottleneck, "uplink")
}

func TestResourcesAtOnePlaceAreToldApart(t *testing.T) {
	var anomaly string
	m := &PerfMonitor{OnAnomaly: func(a Anomaly) { anomaly = a.String() }}
	for i, r := range []trace.Resource{
		peAt("", 1), {Kind: "fifo", PE: trace.At(1)}, {Name: "cache", PE: trace.At(0)}, {Name: "cache", PE: trace.At(1)},
	} {
		m.Handle(r).Arrival(0)
		m.Handle(r).Completion(uint64(i + 1))
	}
	contains(t, written(t, m.Snapshot().WriteTable), "\n[1] ", "\nfifo [1] ", "\ncache [0] ", "\ncache [1] ", "bottleneck: cache [1],")
	m.Handle(trace.Resource{Kind: "fifo", PE: trace.At(1)}).Completion(9)
	equal(t, "anomaly", anomaly, "fifo [1]: completion with no arrival at tick 9")
}

func TestImpossibleTallyIsCutAndFlagged(t *testing.T) {
	s := FromTally(trace.Tally{Ticks: 7, Counts: []trace.Counts{{Resource: peAt(""), Busy: 8}}})
	equal(t, "utilization", s.Resources[0].Utilization, 1)
	contains(t, written(t, s.WriteTable), "note: the busy time of 1 resource")
}

func largeTally() trace.Tally {
	tally := trace.Tally{Ticks: 1000}
	for i := range int32(1 << 16) {
		tally.Counts = append(tally.Counts, trace.Counts{Resource: peAt("", i>>8, i&255), Busy: 250})
	}
	return tally
}

func TestLargeArrayIsSummarized(t *testing.T) {
	tally := largeTally()
	tally.Counts[3<<8|4].Busy, tally.Counts[200<<8|7].Anomalies = 900, 2
	s := FromTally(tally)
	text := written(t, s.WriteTable)
	contains(t, text, "65536 PEs", "10 of 65536 resources", "\n[3][4] ", "\n[200][7] ", "90.0%", "anomalies: 2")
	if lines := strings.Count(text, "\n"); lines > 25 {
		t.Errorf("%d lines:\n%s", lines, text)
	}
	equal(t, "PEs in the full table", strings.Count(written(t, s.WriteFullTable), "\n["), 1<<16)
}

func BenchmarkLargeTable(b *testing.B) {
	tally := largeTally()
	for b.Loop() {
		must(b, FromTally(tally).WriteTable(io.Discard))
	}
}

const unruly = "a\x1b[2J\r\n\u009b\u202e\xff"

func checkPrintable(t *testing.T, text string) {
	t.Helper()
	contains(t, text, `a\x1b[2J\r\n\u009b\u202e\xff`)
	for _, raw := range []string{"\x1b", "\r", "\u009b", "\u202e", "\xff"} {
		if strings.Contains(text, raw) {
			t.Errorf("%q is in %q", raw, text)
		}
	}
}

func TestTableEscapesNames(t *testing.T) {
	s := FromTally(trace.Tally{Ticks: 1, Counts: []trace.Counts{{Resource: trace.Resource{Domain: unruly, Name: unruly}, Busy: 1}}})
	s.Name, s.Caveats = unruly, []string{unruly}
	checkPrintable(t, written(t, s.WriteTable))
}

func TestBounds(t *testing.T) {
	system := SystemStats{TotalDemand: 4, MaxDemand: 2, MaxThroughput: 0.5}
	equal(t, "light load", system.Bounds(2, 12), Bounds{0.1, 0.125, 4, 8, 8})
	equal(t, "heavy load", system.Bounds(12, 12), Bounds{0.2, 0.5, 12, 48, 8})
	equal(t, "no users", system.Bounds(0, 12), Bounds{})
	equal(t, "no demand", SystemStats{}.Bounds(1, 0), Bounds{})
}

func TestMergedWindowsEqualOneWindow(t *testing.T) {
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 4))
		_, calls := randomJobs(rng)
		over := func(first, last uint64) *Snapshot {
			m := windowed(t, &trace.TickRange{First: first, Last: last})
			for _, h := range []*Handle{m.System(), m.Handle(trace.Resource{Name: "r"})} {
				for _, c := range calls {
					c.on(h)
				}
			}
			return m.Snapshot()
		}
		cut := 10 + rng.Uint64N(80)
		equal(t, "merged", Merge(over(5, cut), over(cut+1, 100)), over(5, 100))
	}
}

func TestMergedPartsEqualOneMonitor(t *testing.T) {
	var whole PerfMonitor
	var parts []*Snapshot
	for i, job := range []stay{{4, 9}, {2, 5}, {6, 12}} {
		var part PerfMonitor
		for _, m := range []*PerfMonitor{&whole, &part} {
			m.Arrival(ResourceTag(i), job.from)
			m.Completion(ResourceTag(i), job.to)
		}
		parts = append(parts, part.Snapshot(), new(PerfMonitor).Snapshot())
	}
	equal(t, "parts", Merge(parts...), whole.Snapshot())

	twice := Merge(whole.Snapshot(), whole.Snapshot())
	equal(t, "cycles of two runs", twice.Cycles, 20)
	if u := twice.System.Utilization; math.Abs(u-14.0/30) > 1e-15 {
		t.Errorf("utilization of two runs is %v, want 14/30", u)
	}
	equal(t, "nothing", Merge().Cycles, 0)
}
