package perfmonitor

import (
	"errors"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/systole/systole/trace"
)

// The kinds of resource that the analysis knows.
const (
	kindPE     = "pe"
	kindLink   = "link"
	kindPort   = "port"
	kindSystem = "system"
)

// A PerfMonitor counts jobs at any number of resources. There are two ways in:
// a [Handle], which is the fast one and belongs to one goroutine, and a
// [ResourceTag], which any goroutine may use. A resource takes one or the other.
//
// The zero PerfMonitor is ready for use, and makes its Mutex and Observations at
// the first call. A nil one counts nothing.
type PerfMonitor struct {
	Name string
	// Observations is kept current for each tag. Deleting or replacing an entry
	// starts that resource afresh.
	Observations map[ResourceTag]*JobFlow
	// Mutex guards Observations. Hold it to read them while others count, and
	// release it before calling the monitor.
	Mutex *sync.Mutex
	// OnAnomaly, if set before counting starts, is called for each anomaly, on
	// the goroutine that caused it and with no lock held.
	OnAnomaly func(Anomaly)

	once       sync.Once
	window     *trace.TickRange
	handles    []*Handle // in the order they were made
	byResource map[trace.Resource]*Handle
	tags       tagTable
}

// NewPerfMonitor returns a monitor with no resources.
func NewPerfMonitor(name string) *PerfMonitor {
	return &PerfMonitor{Name: name, Observations: map[ResourceTag]*JobFlow{}, Mutex: new(sync.Mutex)}
}

func (m *PerfMonitor) lock() {
	m.once.Do(m.fillIn)
	m.Mutex.Lock()
}

func (m *PerfMonitor) fillIn() {
	if m.Mutex == nil {
		m.Mutex = new(sync.Mutex)
	}
}

// Handle returns the handle of a resource, the same one every time. Any
// goroutine may ask for one. Snapshots list resources in the order first asked for.
func (m *PerfMonitor) Handle(r trace.Resource) *Handle {
	if m == nil {
		return nil
	}
	m.lock()
	defer m.Mutex.Unlock()
	h := m.byResource[r]
	if h == nil {
		if m.byResource == nil {
			m.byResource = map[trace.Resource]*Handle{}
		}
		h = &Handle{resource: r, window: m.window, report: m.report}
		m.byResource[r] = h
		m.handles = append(m.handles, h)
	}
	return h
}

// System returns the handle for jobs that enter and leave the system as a whole.
// Visit ratios and demands are for each of its completions, and its residence
// time is the system's response time.
func (m *PerfMonitor) System() *Handle {
	return m.Handle(trace.Resource{Kind: kindSystem, Name: kindSystem})
}

func (m *PerfMonitor) report(a Anomaly) {
	if m.OnAnomaly != nil {
		m.OnAnomaly(a)
	}
}

// SetWindow limits all figures but the count of anomalies to the given ticks,
// so as to leave out a warm-up. A job that crosses an edge counts for the part
// inside. If window.Last is [math.MaxUint64], the window ends with the last tick
// that a job was seen in; without a window, it also starts at the first arrival.
//
// It is an error to set the window once counting has started.
func (m *PerfMonitor) SetWindow(window trace.TickRange) error {
	if err := checkWindow(&window); err != nil || m == nil {
		return err
	}
	m.lock()
	defer m.Mutex.Unlock()
	if m.tags.len > 0 || slices.ContainsFunc(m.handles, (*Handle).hasCounted) {
		return errors.New("perfmonitor: the window must be set before the first arrival or completion")
	}
	m.window = &window
	for _, h := range m.handles {
		h.window = m.window
	}
	return nil
}

// Snapshot returns the figures so far, and counting can go on afterwards. Jobs
// that are still open stay until the end of the window.
//
// Tags may be in use meanwhile, but handles may not: take a snapshot on the
// goroutine that owns them, or when their owners have stopped or are waiting at
// a barrier. Goroutines that never pause can each keep a monitor and send its
// snapshots to be combined by [Merge].
func (m *PerfMonitor) Snapshot() *Snapshot {
	if m == nil {
		return FromTally(trace.Tally{})
	}
	s := FromTally(m.tally())
	s.Name = m.Name
	return s
}

func (m *PerfMonitor) tally() trace.Tally {
	m.lock()
	defer m.Mutex.Unlock()
	handles := slices.Concat(m.handles, m.tagHandles())
	window := m.measured(handles)
	t := trace.Tally{Start: window.start, Ticks: window.ticks(), Counts: make([]trace.Counts, len(handles))}
	for i, h := range handles {
		t.Counts[i] = h.counts(window)
		if h.resource.Kind == kindSystem {
			t.Jobs += t.Counts[i].Completions
		}
	}
	return t
}

// measured returns the window, with the ends that the host left open taken from
// what the handles have seen.
func (m *PerfMonitor) measured(handles []*Handle) period {
	var seen period
	for _, h := range handles {
		seen = seen.cover(h.activity())
	}
	switch {
	case m.window == nil:
		return seen
	case m.window.Last == math.MaxUint64:
		return period{m.window.First, seen.end}
	}
	return periodOf(m.window)
}

// Print writes a table of every resource to standard output. The rule of
// [PerfMonitor.Snapshot] applies.
func (m *PerfMonitor) Print() {
	_ = m.Snapshot().WriteFullTable(os.Stdout) // a caller that cares writes the table itself
}
