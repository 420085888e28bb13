// Package report emits one JSON record for each run of a program, to a file or
// to a collector over HTTP, so that a team can see what its regressions did.
//
//	run := report.Start(report.Options{Destination: *reportFlag, Client: "mysim", Type: "run"})
//	code, err := simulate()
//	if warning := run.Finish(code, err); warning != nil {
//		log.Print(warning)
//	}
//
// Reporting is off unless asked for, and there is no default address.
package report

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/systole/systole/trace"
)

// A Record is all that is reported about one run.
type Record struct {
	Client   string  `json:"client"`
	Version  string  `json:"version"`
	Type     string  `json:"type"`
	Start    float64 `json:"start"` // in seconds since the Unix epoch, to the millisecond
	End      float64 `json:"end"`
	Duration float64 `json:"duration"` // in seconds
	ExitCode int     `json:"exit_code"`
	Error    string  `json:"error"`

	RunID     string `json:"run_id"`
	ParentID  string `json:"parent_run_id,omitempty"`
	RootID    string `json:"root_run_id"` // RunID, if there is no parent
	Jobs      Counts `json:"jobs"`        // with those of the child runs
	ChildRuns Counts `json:"child_runs"`
}

// Counts say how jobs or child runs ended.
type Counts struct {
	Total     uint64 `json:"total"`
	Succeeded uint64 `json:"succeeded"`
	Failed    uint64 `json:"failed"`
}

func (c *Counts) add(succeeded, failed uint64) {
	c.Total, c.Succeeded, c.Failed = c.Total+succeeded+failed, c.Succeeded+succeeded, c.Failed+failed
}

// Options describe a run and where its record goes.
type Options struct {
	// Destination is a file, an http or https URL, or "off". If it is empty the
	// variable SYSTOLE_REPORT is used, and if that is "off" nothing is ever reported.
	Destination string
	Client      string // the program that reports; "systole" if empty
	Version     string // of the client
	Type        string // of the run, such as "run", "trial" or "check"
}

// A Run gathers the record of a run in progress. It has an ID even when
// reporting is off. Its methods may be called from any goroutine.
type Run struct {
	family   *family
	parent   *Run
	started  time.Time
	record   Record
	running  []*Run // children
	finished bool
}

// A family is what a root run shares with all the runs inside it.
type family struct {
	mu   sync.Mutex // guards every run, and the sink
	sink sink
}

// Start begins a run that has no parent. It touches no file or network.
func Start(opts Options) *Run {
	id := trace.NewRunID()
	return &Run{
		family: &family{sink: newSink(opts.Destination)}, started: time.Now(),
		record: Record{Client: cmp.Or(opts.Client, "systole"), Version: opts.Version, Type: opts.Type, RunID: id, RootID: id},
	}
}

// Child begins a run inside r, which gets a record of its own. It must finish
// before r does, or else it is reported as failed.
func (r *Run) Child(runType string) *Run {
	r.family.mu.Lock()
	defer r.family.mu.Unlock()
	child := &Run{family: r.family, parent: r, started: time.Now(), finished: r.finished, record: Record{
		Client: r.record.Client, Version: r.record.Version, Type: runType,
		RunID: trace.NewRunID(), ParentID: r.record.RunID, RootID: r.record.RootID,
	}}
	r.running = append(r.running, child)
	return child
}

// ID returns the run's identifier, which also suits [trace.Run].
func (r *Run) ID() string { return r.record.RunID }

// ParentID returns the identifier of the run that r is inside, if any.
func (r *Run) ParentID() string { return r.record.ParentID }

// AddJobs counts jobs of this run. They count for the runs around it too.
func (r *Run) AddJobs(succeeded, failed uint64) {
	r.family.mu.Lock()
	defer r.family.mu.Unlock()
	for ; r != nil; r = r.parent {
		r.record.Jobs.add(succeeded, failed)
	}
}

// Finish ends the run and emits its record. The run succeeded if exitCode is 0
// and cause is nil. Finishing again does nothing.
//
// A file gets each record at once. A URL gets them when the root run finishes, so
// that nothing inside waits for the network, and that takes at most two seconds.
//
// Only the root returns an error: one warning for all the records that were not
// delivered. It should not change the program's exit code. Of a URL it shows
// only the scheme and the host.
func (r *Run) Finish(exitCode int, cause error) error {
	r.family.mu.Lock()
	defer r.family.mu.Unlock()
	if r.finished {
		return nil
	}
	r.finish(exitCode, cause)
	if r.parent != nil {
		return nil
	}
	return r.family.sink.close()
}

func (r *Run) finish(exitCode int, cause error) {
	for len(r.running) > 0 {
		r.running[0].finish(cmp.Or(exitCode, 1), errors.New("its parent run ended first"))
	}
	r.finished = true
	// The monotonic clock gives the duration, so that it is never negative.
	start, end := r.started.UnixMilli(), r.started.Add(time.Since(r.started)).UnixMilli()
	r.record.Start, r.record.End, r.record.Duration = seconds(start), seconds(end), seconds(end-start)
	r.record.ExitCode = exitCode
	if cause != nil {
		r.record.Error = cause.Error()
	}
	if p := r.parent; p != nil {
		p.running = slices.DeleteFunc(p.running, func(child *Run) bool { return child == r })
		if exitCode == 0 && cause == nil {
			p.record.ChildRuns.add(1, 0)
		} else {
			p.record.ChildRuns.add(0, 1)
		}
	}
	r.family.sink.put(r.record)
}

func seconds(milliseconds int64) float64 { return float64(milliseconds) / 1000 }
