package perfmonitor

import (
	"fmt"
	"slices"

	"github.com/systole/systole/trace"
)

// A ResourceAddress is the place of a resource: x, y and z.
type ResourceAddress [3]int

// A ResourceTag identifies a resource. Any number will do, and
// [ResourceTag.GenerateUniqueIdentifier] makes one from an address.
type ResourceTag uint64

// GenerateUniqueIdentifier stores in t, and returns, x | y<<16 | z<<32 with each
// coordinate masked to its field. Addresses get distinct tags as long as x and y
// fit in 16 bits and z in 32, with their signs.
func (t *ResourceTag) GenerateUniqueIdentifier(address ResourceAddress) ResourceTag {
	x, y, z := uint16(address[0]), uint16(address[1]), uint32(address[2])
	*t = ResourceTag(x) | ResourceTag(y)<<16 | ResourceTag(z)<<32
	return *t
}

// String formats t as its address, such as [1][-2][0].
func (t ResourceTag) String() string { return t.place().PEString() }

func (t ResourceTag) place() trace.Coord {
	return trace.At(int32(int16(t)), int32(int16(t>>16)), int32(t>>32))
}

// A JobFlow is the running count of one resource.
type JobFlow struct {
	Arrivals    uint64
	Busy        uint64 // ticks with a job present, up to the latest completion
	Completions uint64
}

// String formats f as [arrivals,busy,completions].
func (f JobFlow) String() string { return fmt.Sprintf("[%d,%d,%d]", f.Arrivals, f.Busy, f.Completions) }

// HasJobFlowBalance reports whether as many jobs have completed as have arrived.
func (f JobFlow) HasJobFlowBalance() bool { return f.Arrivals == f.Completions }

// Arrival counts a job that reaches a resource. Any goroutine may call it.
func (m *PerfMonitor) Arrival(tag ResourceTag, timeStamp uint64) {
	if m == nil {
		return
	}
	t := m.acquire(tag)
	t.Arrival(timeStamp)
	if t.window.Contains(t.lastArrival) {
		t.flow.Arrivals++
	}
	m.release(t)
}

// Completion counts a job that has left a resource. Any goroutine may call it.
func (m *PerfMonitor) Completion(tag ResourceTag, timeStamp uint64) {
	if m == nil {
		return
	}
	t := m.acquire(tag)
	busy, completed := t.busy, t.completed()
	t.Completion(timeStamp)
	t.flow.Busy += t.busy - busy
	t.flow.Completions += t.completed() - completed
	m.release(t)
}

// A tagged is the handle behind an entry of Observations.
type tagged struct {
	tag  ResourceTag
	flow *JobFlow
	held *Anomaly // for the callback, which must wait until the lock is released
	Handle
}

// acquire locks the monitor for a call on tag. It looks in Observations every
// time, since the host may have changed them.
func (m *PerfMonitor) acquire(tag ResourceTag) *tagged {
	m.once.Do(m.fillIn) // lock, spelled out to save a call
	m.Mutex.Lock()
	if t := m.tags.find(tag); t != nil && t.flow == m.Observations[tag] {
		return t
	}
	return m.startTag(tag)
}

func (m *PerfMonitor) startTag(tag ResourceTag) *tagged {
	if m.Observations == nil {
		m.Observations = map[ResourceTag]*JobFlow{}
	}
	if m.Observations[tag] == nil {
		m.Observations[tag] = new(JobFlow)
	}
	t := &tagged{tag: tag, flow: m.Observations[tag]}
	t.resource = trace.Resource{Kind: kindPE, PE: tag.place()}
	t.window = m.window
	t.report = func(a Anomaly) { t.held = &a }
	m.tags.put(t)
	return t
}

// release unlocks the monitor after a call on t.
func (m *PerfMonitor) release(t *tagged) {
	held := t.held
	t.held = nil
	m.Mutex.Unlock()
	if held != nil {
		m.report(*held)
	}
}

// tagHandles returns the handles of the observed tags by address, since the
// order of first use varies between runs of a concurrent host.
func (m *PerfMonitor) tagHandles() []*Handle {
	var handles []*Handle
	for tag, flow := range m.Observations {
		if t := m.tags.find(tag); t != nil && t.flow == flow {
			handles = append(handles, &t.Handle)
		}
	}
	slices.SortFunc(handles, func(a, b *Handle) int { return a.resource.PE.Compare(b.resource.PE) })
	return handles
}

// A tagTable is an open-addressed hash table. A second map beside Observations
// would nearly double the cost of a call.
type tagTable struct {
	slots []*tagged // a power of two, at most half of them used
	len   int
}

func (table *tagTable) find(tag ResourceTag) *tagged {
	if table.len == 0 {
		return nil
	}
	return *table.slot(tag)
}

// slot returns where tag is, or where it would go.
func (table *tagTable) slot(tag ResourceTag) **tagged {
	size := len(table.slots)
	i := scatter(uint64(tag), size)
	for table.slots[i] != nil && table.slots[i].tag != tag {
		i = (i + 1) & (size - 1)
	}
	return &table.slots[i]
}

func (table *tagTable) put(t *tagged) {
	if old := table.slots; 2*table.len >= len(old) {
		table.slots = make([]*tagged, max(2*len(old), 16))
		for _, moved := range old {
			if moved != nil {
				*table.slot(moved.tag) = moved
			}
		}
	}
	slot := table.slot(t.tag)
	if *slot == nil {
		table.len++
	}
	*slot = t
}
