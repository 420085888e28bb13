package viewer

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/systole/systole/trace"
)

// A bundle is the answer to every request that the page can make.
type bundle struct {
	Run      *overview      `json:"run"`
	Survey   *surveyView    `json:"survey"`
	Frames   []bundledFrame `json:"frames"`
	Journeys *journeyTable  `json:"journeys"`
	Steps    []*stepView    `json:"steps"`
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
	values []trace.Event
	ticks  []uint64            // at which the frame may change, in order
	jobs   map[uint64][]jobsUp // by tick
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
	b.Steps, err = s.explain(c.values)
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
	ticks := map[uint64]bool{s.events.Info().Ticks.First: true}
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
	return c, nil
}

// addFrames also tells each step the other run's value.
func (b *bundle) addFrames(ctx context.Context, s *subject, c *contents, progress func(done, total int64)) (err error) {
	ownRows, stop := sweep(s.events.Rows(trace.Filter{Kinds: valueKinds}))
	defer stop()
	var otherRows func(uint64) rowSeq
	if s.Diff != nil {
		otherRows, stop = sweep(s.Diff.Rows(s.counterparts()))
		defer stop()
	}
	var previous []byte
	jobs, size, step := make([]int64, len(b.Run.Queues)), 0, 0
	for i, tick := range c.ticks {
		var others *otherValues
		if otherRows != nil && step < len(c.values) && c.values[step].Tick == tick {
			others, err = readOtherValues(ctx, otherRows(tick))
			if err != nil {
				return err
			}
		}
		for ; step < len(c.values) && c.values[step].Tick == tick; step++ {
			b.Steps[step].Other = others.instead(&c.values[step])
		}
		for _, up := range c.jobs[tick] {
			jobs[up.queue] += up.by
		}
		data, err := s.encodeFrame(ctx, tick, ownRows(tick), others, jobs)
		if err != nil {
			return err
		}
		if !bytes.Equal(data, previous) {
			b.Frames, previous, size = append(b.Frames, bundledFrame{tick, data}), data, size+len(data)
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

// counterparts selects the other run's events that may pair with those on show.
func (s *subject) counterparts() trace.Filter {
	f := s.filter
	f.Ticks, f.Kinds = new(s.events.Info().Ticks), valueKinds
	if !reflect.DeepEqual(s.whole.Info().Run.Mappings, s.Diff.Info().Run.Mappings) {
		f.PEs = nil
	}
	return f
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
