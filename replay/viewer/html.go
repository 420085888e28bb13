package viewer

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/systole/systole/trace"
)

// The limits of a page that holds its own data.
const (
	mostBundledEvents = 20_000
	mostBundledBytes  = 32 << 20 // of frames
)

const narrowHint = "select less with --ticks, --on, --re, --element or --domain, or open the trace with 'systole view'"

// HTMLOptions configure [WriteHTML].
type HTMLOptions struct {
	Options
	Filter trace.Filter
	// Progress, if set, is told now and then how much of the work is done.
	Progress func(done, total int64)
}

// WriteHTML writes the page and the selected events as one file, which needs no
// server. It refuses more than 20,000 events before it writes anything.
//
// From a cut or damaged trace it writes a whole page of what is sound, and then
// returns an error that wraps [trace.ErrTruncated] or [trace.ErrDamaged].
func WriteHTML(ctx context.Context, w io.Writer, r *trace.Reader, opts HTMLOptions) error {
	excerpt, damage := takeExcerpt(ctx, r, opts.Filter)
	if excerpt == nil {
		return damage
	}
	b, err := newSubject(ctx, r, excerpt, opts.Filter, opts.Options).bundle(ctx, opts.Progress)
	if err != nil {
		return err
	}
	damage = cmp.Or(damage, b.Run.damage)
	b.Run.Damage = errorText(damage)
	if damage != nil {
		b.Run.Gaps = damageGaps(r, opts.Filter.Ticks, false)
	}

	var packed strings.Builder
	text := base64.NewEncoder(base64.StdEncoding, &packed)
	zip := gzip.NewWriter(text)
	if err := errors.Join(json.NewEncoder(zip).Encode(b), zip.Close(), text.Close()); err != nil {
		return err
	}
	html, _ := page(packed.String())
	if _, err := io.WriteString(w, html); err != nil {
		return err
	}
	return damage
}

// takeExcerpt copies the selected events to a trace in memory. Jobs that were
// present before the selected ticks arrive at the first. It returns an excerpt
// along with the error of a damaged trace.
func takeExcerpt(ctx context.Context, r *trace.Reader, f trace.Filter) (*trace.Reader, error) {
	events, err := jobsBefore(ctx, r, f)
	if err != nil {
		return nil, err
	}
	count := len(events)
	var damage error
	for row, err := range r.Rows(f) {
		if trace.IsDamage(err) {
			damage = err
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		count += row.Len()
		if count <= mostBundledEvents {
			for e := range row.Events() {
				events = append(events, *e)
			}
		}
	}
	if count > mostBundledEvents {
		return nil, fmt.Errorf("an HTML file holds up to %d events, and this one would have %d: %s", mostBundledEvents, count, narrowHint)
	}
	var memory trace.Memory
	rec, err := trace.NewRecorder(&memory, trace.Options{Run: r.Info().Run})
	if err != nil {
		return nil, err
	}
	w := rec.Writer()
	for i := range events {
		w.Record(&events[i])
	}
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		return nil, err
	}
	excerpt, err := memory.Reader()
	return excerpt, cmp.Or(err, damage)
}

// jobsBefore returns an arrival for each job present as the filter's ticks begin,
// up to one more than a file may hold.
func jobsBefore(ctx context.Context, r *trace.Reader, f trace.Filter) ([]trace.Event, error) {
	if f.Ticks == nil || f.Ticks.First == 0 || r.Info().Events.Arrival == 0 {
		return nil, nil
	}
	start := f.Ticks.First
	f.Ticks = &trace.TickRange{Last: start - 1}
	jobs := map[trace.Resource]int64{}
	for row, err := range r.Rows(f) {
		if trace.IsDamage(err) {
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if !row.First.Kind.HasValue() {
			jobs[row.First.Resource] += change(row)
		}
	}
	var events []trace.Event
	for _, res := range queuedResources(r.Series()) {
		for range min(jobs[res], int64(mostBundledEvents+1-len(events))) {
			events = append(events, trace.Event{Tick: start, Kind: trace.Arrival, Domain: res.Domain, PE: res.PE, Resource: res})
		}
	}
	return events, nil
}
