package viewer

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// A bundle is the answer to every request that the page can make.
type bundle struct {
	Run      *overview      `json:"run"`
	Survey   *surveyView    `json:"survey"`
	Frames   []bundledFrame `json:"frames"`
	Journeys *journeyTable  `json:"journeys"`
	Steps    []*stepView    `json:"steps"`
	Visits   []visitView    `json:"visits"`
	// MarkTicks are those with an arrival or a completion.
	MarkTicks []string `json:"markTicks"`
}

// A bundledFrame stands for its tick, and those up to the next frame's.
type bundledFrame struct {
	Tick uint64 `json:"tick,string"`
	Data []byte `json:"data"`
}

// contents are the events of a trace that is small enough to bundle.
type contents struct {
	values  []trace.Event
	ticks   []uint64            // at which the frame may change, in order
	jobs    map[uint64][]jobsUp // by tick
	changes debug.Changes
}

// jobsUp is a change in the jobs present at a queue.
type jobsUp struct {
	queue int
	by    int64
}

// bundle takes a few passes over the events, where the server seeks for each request.
func (s *subject) bundle(ctx context.Context, progress func(done, total int64)) (b *bundle, err error) {
	b = new(bundle)
	b.Run, err = s.overview()
	if err != nil {
		return nil, err
	}
	b.Survey, err = s.viewSurvey()
	if err != nil {
		return nil, err
	}
	c, err := s.readContents()
	if err != nil {
		return nil, err
	}
	b.Steps, err = s.explain(c.values, c.changes)
	if err != nil {
		return nil, err
	}
	b.Visits, err = s.allVisits()
	if err != nil {
		return nil, err
	}
	var origins []trace.Element
	if graph, err := s.graph(); err == nil {
		origins = graph.Origins(c.values...)
	}
	b.Journeys = tabulateJourneys(c.values, origins)
	b.MarkTicks = []string{}
	for _, tick := range slices.Sorted(maps.Keys(c.jobs)) {
		b.MarkTicks = append(b.MarkTicks, strconv.FormatUint(tick, 10))
	}
	return b, b.addFrames(ctx, s, c, progress)
}

func (s *subject) readContents() (*contents, error) {
	found, err := s.survey()
	if err != nil {
		return nil, err
	}
	c := &contents{jobs: map[uint64][]jobsUp{}}
	ticks := map[uint64]bool{s.ticks().First: true}
	for row, err := range s.events.Rows(trace.Filter{}) {
		if err != nil {
			return nil, err
		}
		tick := row.First.Tick
		ticks[tick], ticks[max(tick, tick+1)] = true, true
		if !row.First.Kind.HasValue() {
			c.jobs[tick] = append(c.jobs[tick], jobsUp{found.queues.bySeries[row.Series], change(row)})
			continue
		}
		for e := range row.Events() {
			c.values = append(c.values, *e)
		}
	}
	c.ticks = slices.Sorted(maps.Keys(ticks))
	c.changes, err = s.changesIn(s.events.Info().Ticks)
	return c, err
}

func (b *bundle) addFrames(ctx context.Context, s *subject, c *contents, progress func(done, total int64)) error {
	ownRows, stop := sweep(s.events.Rows(trace.Filter{Kinds: valueKinds}))
	defer stop()
	var previous []byte
	var size int
	jobs := make([]int64, len(b.Run.Queues))
	for i, tick := range c.ticks {
		for _, up := range c.jobs[tick] {
			jobs[up.queue] += up.by
		}
		data, err := s.encodeFrame(ctx, tick, ownRows(tick), c.changes, jobs)
		if err != nil {
			return err
		}
		if !bytes.Equal(data, previous) {
			b.Frames = append(b.Frames, bundledFrame{tick, data})
			previous = data
			size += len(data)
		}
		if size > mostBundledBytes {
			return fmt.Errorf("an HTML file holds up to %d MiB of ticks, and this one would have more: %s", mostBundledBytes>>20, narrowHint)
		}
		if progress != nil {
			progress(int64(i+1), int64(len(c.ticks)))
		}
	}
	return ctx.Err()
}

// sweep deals out rows that come in order of tick, to calls whose ticks rise.
func sweep(rows rowSeq) (at func(tick uint64) rowSeq, stop func()) {
	next, stop := iter.Pull2(rows)
	row, err, more := next()
	return func(tick uint64) rowSeq {
		return func(yield func(*trace.Row, error) bool) {
			for ; more && err == nil && row.First.Tick <= tick; row, err, more = next() {
				if row.First.Tick == tick && !yield(row, nil) {
					return
				}
			}
			if err != nil {
				yield(nil, err)
			}
		}
	}, stop
}
