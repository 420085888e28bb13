package trace

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// ErrClosed reports the use of a writer or a recorder after its Close.
var ErrClosed = errors.New("used after Close")

// A Recorder gathers the events of any number of writers into one trace. Its
// methods may be called from any goroutine.
type Recorder struct {
	run          runRecord
	runPayload   []byte
	blockBytes   int
	dropWhenFull bool
	onRow        func(*Row) error
	// chunkBytes bounds the chunks that writers start. It only ever shrinks.
	chunkBytes atomic.Int64

	wake    chan struct{} // signals that a block was published
	stop    chan struct{} // closed to end the consumer
	stopped chan struct{} // closed when it has ended
	failure atomic.Pointer[error]
	closing sync.Once

	// sinkMu is held while writing, which may block. It is taken before mu.
	sinkMu sync.Mutex
	sink   *framer // nil if there is none
	file   io.Closer
	flight *flight
	open   map[OpID]bool
	lastOp OpID
	closes closeLog
	ended  bool // the consumer has stopped, and no more blocks may reach the sink

	mu      sync.Mutex
	rings   []*ring // appended to or replaced, never changed
	active  map[*ring]*Writer
	writers int
	series  seriesTable
	counts  EventCounts
	late    lossLedger // sent by writers after their Close
	tally   *Tally
	status  Status
	closed  bool
	err     error // the first misuse
}

// Create starts a trace in a file, which it empties and the recorder closes.
// While another recorder, of any process, is writing that file, Create leaves
// it alone and returns [ErrBusy].
func Create(path string, opts Options) (*Recorder, error) {
	if opts.Disabled {
		return nil, nil
	}
	runPayload, err := opts.prepare()
	if err != nil {
		return nil, err
	}
	f, err := claim(path)
	if err != nil {
		return nil, err
	}
	r, err := start(f, &opts, runPayload)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	r.file = f
	return r, nil
}

// NewRecorder starts a trace on w, which it does not close. It writes a chunk at
// a time, so w needs no buffer. With [Options.OnRow] or [Options.KeepLast], w may be nil.
func NewRecorder(w io.Writer, opts Options) (*Recorder, error) {
	if opts.Disabled {
		return nil, nil
	}
	if w == nil && opts.OnRow == nil && opts.KeepLast == 0 {
		return nil, errors.New("trace: a recorder needs a writer, OnRow or KeepLast")
	}
	runPayload, err := opts.prepare()
	if err != nil {
		return nil, err
	}
	return start(w, &opts, runPayload)
}

func start(w io.Writer, opts *Options, runPayload []byte) (*Recorder, error) {
	r := &Recorder{
		run: runRecord{opts.Run, opts.Filter.clone()}, runPayload: runPayload,
		blockBytes: opts.blockBytes(), dropWhenFull: opts.DropWhenFull, onRow: opts.OnRow,
		wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
		open: map[OpID]bool{}, active: map[*ring]*Writer{}, status: Completed,
	}
	r.chunkBytes.Store(int64(r.blockBytes))
	if opts.KeepLast > 0 {
		r.flight = newFlight(opts.KeepLast)
	}
	if w != nil {
		r.sink = newFramer(w, runPayload)
		if r.sink.err != nil {
			return nil, r.sink.err
		}
	}
	go r.consume(opts.FlushEvery)
	return r, nil
}

// NewRunID returns a random identifier for a run.
func NewRunID() string { return strings.ToLower(rand.Text()[:16]) }

// Run returns the run's identity, with its ID and start filled in.
func (r *Recorder) Run() Run {
	if r == nil {
		return Run{}
	}
	return r.run.Run
}

// Filter returns the filter that the recorder applies, so that a host can skip
// preparing events that would not pass.
func (r *Recorder) Filter() Filter {
	if r == nil {
		return Filter{}
	}
	return r.run.Filter.clone()
}

// Writer returns a new writer. In one tick, readers see the events of writers
// in the order they were made, so make them in a fixed order.
func (r *Recorder) Writer() *Writer {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	w := &Writer{rec: r, id: r.writers, streams: map[string]*Stream{}}
	r.writers++
	if r.closed {
		w.closed, w.err = true, fmt.Errorf("trace: new writer: recorder %w", ErrClosed)
		return w
	}
	w.ring = &ring{freed: make(chan struct{}, 1)}
	r.rings = append(r.rings, w.ring)
	r.active[w.ring] = w
	if r.flight != nil {
		r.chunkBytes.Store(min(r.chunkBytes.Load(), r.flight.share(len(r.rings))))
	}
	w.open()
	return w
}

// SetTally gives the counts to store at the end of the trace, in place of any
// given before. The caller must not change them afterwards.
func (r *Recorder) SetTally(t Tally) {
	if r == nil {
		return
	}
	if err := t.validate(); err != nil {
		r.misuse(fmt.Errorf("trace: SetTally: %w", err))
		return
	}
	r.update("SetTally", func() { r.tally = &t })
}

// SetStatus says how the run ended, if it did not complete.
func (r *Recorder) SetStatus(s Status) {
	switch {
	case r == nil:
	case s == Unfinished || !statusNames.valid(s):
		r.misuse(fmt.Errorf("trace: SetStatus: a run cannot end as %v", s))
	default:
		r.update("SetStatus", func() { r.status = s })
	}
}

func (r *Recorder) update(method string, change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		r.err = cmp.Or(r.err, fmt.Errorf("trace: %s: recorder %w", method, ErrClosed))
		return
	}
	change()
}

// Events returns the events that the trace holds so far, and those it has lost.
// Once the writers are flushed or closed they add up to all that was sent.
func (r *Recorder) Events() EventCounts {
	if r == nil {
		return EventCounts{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts
}

// Err returns the failure of the sink, if any, and the first misuse of the
// recorder or one of its writers.
func (r *Recorder) Err() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(r.sinkErr(), r.err)
}

// Close completes the trace and returns [Recorder.Err]. If a writer is still
// open, events may be left in it, so the trace is left incomplete and that is an
// error. Closing again only repeats the error.
func (r *Recorder) Close() error {
	if r == nil {
		return nil
	}
	r.closing.Do(r.finish)
	return r.Err()
}

func (r *Recorder) finish() {
	r.mu.Lock()
	open := len(r.rings)
	r.closed = true
	if open > 0 && r.status == Completed {
		r.status = Unfinished // for a later Dump
	}
	r.mu.Unlock()
	close(r.stop)
	<-r.stopped
	if open > 0 {
		r.misuse(fmt.Errorf("trace: recorder closed with %d of its writers open; close them first", open))
	}

	r.sinkMu.Lock()
	defer r.sinkMu.Unlock()
	r.ended = true
	if r.sink != nil && r.sinkErr() == nil {
		end := r.ending()
		if r.flight != nil {
			r.flight.snapshot().write(r.sink, end.series)
		}
		r.sink.losses(end.late)
		if open == 0 {
			r.sink.finish(end.series, end.tally, end.status)
		}
		r.failSink(r.sink.err)
	}
	if r.file != nil {
		r.failSink(r.file.Close())
	}
}

// An ending is what the last chunks of a trace hold.
type ending struct {
	series seriesList
	late   []Loss
	tally  *Tally
	status Status
}

func (r *Recorder) ending() ending {
	r.mu.Lock()
	defer r.mu.Unlock()
	return ending{r.series.list, r.late.sorted(), r.tally, r.status}
}

// loseLate counts events that a closed writer refused, and has no ring to report.
func (r *Recorder) loseLate(writer int, tick, events uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	r.late.add(Loss{Cause: Refused, Writer: writer, Ticks: TickRange{tick, tick}, Events: events})
	r.counts.Lost += events
}

// intern returns the id of a valid series, and its packed form.
func (r *Recorder) intern(s *Series) (id uint64, packed string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id, err = r.series.intern(s)
	if err != nil {
		return 0, "", err
	}
	return id, r.series.list[id], nil
}

// seriesSoFar returns the series that have ids.
func (r *Recorder) seriesSoFar() seriesList {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.series.list
}

// retire forgets a ring that is empty for good.
func (r *Recorder) retire(done *ring) {
	r.sinkMu.Lock()
	defer r.sinkMu.Unlock()
	r.mu.Lock()
	writer := r.active[done].id
	delete(r.active, done)
	r.rings = slices.DeleteFunc(slices.Clone(r.rings), func(g *ring) bool { return g == done })
	othersOpen := len(r.rings) > 0 && !r.closed
	r.mu.Unlock()
	if r.flight == nil && r.sink != nil {
		r.closes.add(writer)
	}
	if othersOpen {
		r.announceCloses(false)
	}
}

func (r *Recorder) isClosed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closed
}

func (r *Recorder) misuse(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = cmp.Or(r.err, err)
}

func (r *Recorder) failSink(err error) {
	if err != nil {
		r.failure.CompareAndSwap(nil, new(err))
	}
}

func (r *Recorder) sinkErr() error {
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}
