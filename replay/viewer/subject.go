package viewer

import (
	"context"
	"sync"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/trace"
)

// Options say what the page shows besides the trace.
type Options struct {
	// Name is what the page calls the trace, such as the name of its file.
	Name string
	// Diff, if set, is a run to compare with. The page opens at the first
	// difference, and marks the values that differ.
	Diff     *trace.Reader
	DiffName string
	// Path and DiffPath, if set, name the files of the two traces. [Serve] then
	// reads those in place of the readers, and the page follows them as they grow
	// or are replaced.
	Path, DiffPath string
}

// A subject is a trace on show. Its methods answer the page's requests, and may
// be called from several goroutines at once.
type subject struct {
	Options
	whole  *trace.Reader // says what run this is
	filter trace.Filter
	events *trace.Reader // holds the events of whole that filter selects
	// growing says that a recorder was still writing the trace when it was opened.
	growing bool

	// Each of these does its work on the first call, and keeps the result.
	operations func() ([]trace.Operation, error)
	ticks      func() trace.TickRange
	overview   func() (*overview, error)
	survey     func() (*survey, error)
	histograms func() ([]*histogramView, error)
	graph      func() (*debug.Graph, error)
	overlay    func() (*debug.Overlay, error)
	allChanges func() (debug.Changes, error)
}

// newSubject reads nothing until asked. The context bounds the work that all requests share.
func newSubject(ctx context.Context, whole, events *trace.Reader, filter trace.Filter, opts Options) *subject {
	s := &subject{Options: opts, whole: whole, filter: filter, events: events}
	s.operations = once(whole.Operations)
	s.ticks = sync.OnceValue(s.ticksOnShow)
	s.overview = once(s.takeOverview)
	s.survey = once(func() (*survey, error) { return takeSurvey(ctx, events, s.ticks()) })
	s.histograms = once(func() ([]*histogramView, error) {
		found, err := s.survey()
		if err != nil {
			return nil, err
		}
		return takeHistograms(ctx, events, found.queues)
	})
	s.graph = once(func() (*debug.Graph, error) { return debug.NewGraph(events) })
	s.overlay = once(s.layOver)
	s.allChanges = once(s.findAllChanges)
	return s
}

// once is [sync.OnceValues], but gives each caller a panic of f as an error.
func once[T any](f func() (T, error)) func() (T, error) {
	return sync.OnceValues(func() (result T, err error) {
		err = task.Guard(func() (err error) {
			result, err = f()
			return err
		})()
		return result, err
	})
}
