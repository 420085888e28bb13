package perfmonitor_test

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

const second = 1000 // ticks

// A device serves jobs one at a time, in the order they come.
type device struct {
	service uint64
	free    uint64 // when it will have served them all
	counter *perfmonitor.Handle
}

// visit queues a job, and returns when it will leave.
func (d *device) visit(now uint64) uint64 {
	d.free = max(d.free, now) + d.service
	d.counter.Arrival(now)
	d.counter.Completion(d.free) // known already, though it lies in the future
	return d.free
}

type request struct {
	ready uint64
	route []*device // still to visit
}

// simulate runs a processor and two disks under requests that come at the given ticks.
func simulate(m *perfmonitor.PerfMonitor, arrivals []uint64) {
	newDevice := func(name string, service uint64) *device {
		return &device{service: service, counter: m.Handle(trace.Resource{Name: name})}
	}
	cpu, disk1, disk2 := newDevice("cpu", 5), newDevice("disk1", 30), newDevice("disk2", 27)
	route := slices.Concat([]*device{cpu},
		slices.Repeat([]*device{disk1, cpu}, 70), slices.Repeat([]*device{disk2, cpu}, 50))

	var requests []request
	for _, tick := range arrivals {
		m.System().Arrival(tick)
		requests = append(requests, request{tick, route})
	}
	for len(requests) > 0 {
		if r := &requests[0]; len(r.route) > 0 {
			r.ready, r.route = r.route[0].visit(r.ready), r.route[1:]
		} else {
			m.System().Completion(r.ready)
			requests = requests[1:]
		}
		slices.SortStableFunc(requests, func(a, b request) int { return cmp.Compare(a.ready, b.ready) })
	}
}

// An open queueing network from Lazowska et al., whose published demands are
// 0.605, 2.1 and 1.35 seconds. A tick is a millisecond.
func Example_queueingNetwork() {
	var arrivals []uint64
	for i := range uint64(45) {
		arrivals = append(arrivals, i*10*second/3) // 0.3 a second
	}
	m := perfmonitor.NewPerfMonitor("network")
	if err := m.SetWindow(trace.TickRange{First: 30 * second, Last: 130*second - 1}); err != nil {
		log.Fatal(err)
	}
	simulate(m, arrivals)

	s := m.Snapshot()
	if err := s.WriteTable(os.Stdout); err != nil {
		log.Fatal(err)
	}
	cpu := s.Resources[0]
	fmt.Printf("\ncpu: utilization %.4f, %.1f visits a second\n", cpu.Utilization, cpu.Throughput*second)
	fmt.Printf("saturation at %.5f jobs a second\n", s.System.MaxThroughput*second)
	b := s.System.Bounds(3, 15*second)
	fmt.Printf("3 users who think for 15 s: at most %.6f jobs a second, knee at %.4f users\n", b.MaxThroughput*second, b.Knee)
	// Output:
	// network: 100000 cycles from tick 30000
	//
	// resource  arrivals  completions    busy    util  throughput  service  queue  peak  residence  visits  demand
	// cpu           3630         3630   18150   18.1%      0.0363        5  0.199     2      5.482     121     605
	// disk1         2100         2100   63000   63.0%       0.021       30   0.63     1         30      70    2100
	// disk2         1500         1500   40500   40.5%       0.015       27  0.405     1         27      50    1350
	// system          30           30  100000  100.0%      0.0003     3333  1.234     2       4113
	//
	// jobs: 30, throughput 0.0003, response time 4113
	// bottleneck: disk1, demand 2100 of 4055 in all
	// bounds: throughput at most 0.0004762, response time at least 4055
	// job flow: balanced
	//
	// cpu: utilization 0.1815, 36.3 visits a second
	// saturation at 0.47619 jobs a second
	// 3 users who think for 15 s: at most 0.157439 jobs a second, knee at 9.0738 users
}
