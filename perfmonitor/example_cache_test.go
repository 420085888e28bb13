package perfmonitor_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

const (
	cacheLines   = 64
	hitTicks     = 2
	dramTicks    = 100
	dramInFlight = 16
)

// A cache goes on serving hits while its misses wait for a pipelined memory. Each
// miss needs a miss register (MSHR) for as long as its read takes.
type cache struct {
	lines [cacheLines]struct{ address, ready uint64 }
	free  []uint64 // the tick at which each miss register is
	reads uint64

	l1, mshr, dram *perfmonitor.Handle
}

func (c *cache) access(now, request, address uint64) {
	c.l1.JobArrival(now, request)
	line := &c.lines[address%cacheLines]
	if line.address != address {
		line.address = address
		line.ready = c.fetch(now, request)
	}
	c.l1.JobCompletion(max(now, line.ready)+hitTicks, request) // known already, and maybe before earlier ones
}

func (c *cache) fetch(now, request uint64) (done uint64) {
	register := &c.free[slices.Index(c.free, slices.Min(c.free))]
	start := max(now, *register)
	*register = start + dramTicks
	c.mshr.JobArrival(now, request) // one id may visit many resources
	c.mshr.JobCompletion(*register, request)

	c.reads++
	read := 1e6 + c.reads
	c.dram.ChildArrival(start, read, request)
	c.dram.JobCompletion(*register, read)
	return *register
}

// simulateCache runs 4,000 requests through a cache with so many miss registers.
func simulateCache(registers int) func(*trace.Recorder, *baseline.Baseline) error {
	return func(rec *trace.Recorder, _ *baseline.Baseline) (err error) {
		m, w := perfmonitor.NewPerfMonitor("cache"), rec.Writer()
		defer w.Close()
		resource := func(name string, servers trace.Servers) *perfmonitor.Handle {
			h := m.Handle(trace.Resource{Name: name})
			h.Trace(w)
			err = errors.Join(err, h.SetServers(servers))
			return h
		}
		c := cache{
			free: make([]uint64, registers),
			l1:   resource("l1", trace.Delay),
			mshr: resource("mshr", trace.Servers(registers)),
			dram: resource("dram", dramInFlight),
		}
		random := rand.NewPCG(1, 2)
		for request := range uint64(4000) {
			const near = 8 // lines, which move slowly through memory
			c.access(4*request, request, 1+request/16+random.Uint64()%near)
		}
		rec.SetTally(m.Snapshot().Tally())
		return err
	}
}

// console stands in for a *testing.T. It prints paths without their folders.
type console struct{}

func (console) Helper()             {}
func (console) Logf(string, ...any) {}

func (console) Errorf(format string, args ...any) {
	fmt.Println(regexp.MustCompile(`\S*[/\\]`).ReplaceAllString(fmt.Sprintf(format, args...), ""))
}

// From a failing test to the request that it is about.
func Example_cache() {
	dir, err := os.MkdirTemp("", "cache")
	check(err)
	defer os.RemoveAll(dir)
	defer os.Unsetenv("SYSTOLE_KEEP")
	check(os.Setenv("SYSTOLE_KEEP", dir))
	t, path := console{}, filepath.Join(dir, "cache.json")

	// The good version writes its baseline, and then a change halves the miss registers.
	check(os.Setenv("SYSTOLE_UPDATE", "trace"))
	baseline.Test(t, path, baseline.Options{}, simulateCache(4))
	check(os.Unsetenv("SYSTOLE_UPDATE"))
	baseline.Test(t, path, baseline.Options{}, simulateCache(2))

	// What "systole stats" says of the trace that the failure left.
	kept, err := filepath.Glob(filepath.Join(dir, "*", "cache.dft"))
	check(err)
	r, err := trace.Open(kept[0])
	check(err)
	defer r.Close()
	s, err := perfmonitor.FromTrace(r, nil)
	check(err)
	fmt.Println()
	check(s.WriteTable(os.Stdout))

	// Where the slowest request spent its time, as "systole follow --job" would show.
	fmt.Println()
	slowest := s.Resources[0].Jobs.Slowest[0].Job
	for v, err := range perfmonitor.Visits(r, trace.Filter{}) {
		check(err)
		if v.Job == slowest || v.HasParent && v.Parent == slowest {
			fmt.Printf("job %d at %v from tick %d for %d\n", v.Job, v.Resource, v.Arrival, v.Latency())
		}
	}
	// Output:
	// the run differs from cache.json:
	//     resource.busy 46912 → 47222
	//     ticks or PEs changed in events: all groups
	//     at resources: dram.busy 15552 → 15676, dram.peak 4 → 2, l1.busy 15808 → 15870, l1.max 238 → 438, and 9 more
	// if that is intended, run the test with SYSTOLE_UPDATE=1
	// the first difference is in event 17:
	//     was  tick 112: completion of job 3 at mshr
	//     now  tick 200: completion of job 3 at mshr
	// to see every difference:
	//     systole diff --timing cache.good.dft cache.dft
	//
	// 16062 cycles from tick 0
	//
	// resource  servers  arrivals  completions   busy   util  throughput  service  queue  peak  residence
	// l1          delay      4000         4000  15870   0.0%       0.249    27.99   6.97    66      27.99
	// mshr            2       257          257  15676  80.0%       0.016      100   1.95     9      121.9
	// dram           16       257          257  15676  10.0%       0.016      100    1.6     2        100
	//
	// latency  jobs   mean  p50  p90  p99  max
	// l1       4000  27.99    2  102  286  438
	// mshr      257  121.9  100  157  366  436
	// dram      257    100  100  100  100  100
	//
	// slowest  at    arrival  latency
	// job 16   l1         64      438
	// job 16   mshr       64      436
	// job 21   l1         84      418
	// job 49   l1        196      406
	// job 49   mshr      196      404
	//
	// bottleneck: mshr with 2 servers, demand 25700 of 163360 in all
	// job flow: balanced
	//
	// job 16 at mshr from tick 64 for 436
	// job 1000009 at dram from tick 400 for 100
	// job 16 at l1 from tick 64 for 438
}
