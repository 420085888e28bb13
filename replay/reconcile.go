package replay

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/systole/systole/replay/internal/influx"
	"github.com/systole/systole/trace"
)

// reconcile reads what earlier replays of this run told the server, and refuses
// to mix with them or to store the same events a second time. It reports whether
// there was one in this schema.
func (p *plan) reconcile(ctx context.Context, client *influx.Client, force bool) (known bool, err error) {
	tables, err := client.Query(ctx, "SELECT * FROM "+runTable+where(p.isRun()))
	switch {
	case err != nil && !influx.Refused(err):
		return false, fmt.Errorf("asking %s about the run: %w", client.Name(), err)
	case p.KeepStart && influx.Forbidden(err):
		return false, refuse("--start now needs to read the database, to stay the same when run again; "+
			"use --start run or a fixed time: %w", err)
	}
	// Any other failure means a database that is missing, or closed to reading.
	for earlier := range influx.Rows(tables) {
		if err := p.agree(earlier, force); err != nil {
			return false, err
		}
		known = known || earlier[keySchema] == p.Schema.String()
	}
	return known, nil
}

// agree compares the plan with the fields of a run's point.
func (p *plan) agree(earlier map[string]string, force bool) error {
	nanoseconds, err := strconv.ParseInt(earlier["time"], 10, 64)
	if err != nil || earlier[fieldStarted] == "" {
		return nil //nolint:nilerr // some other program wrote this point
	}
	// The element schema places a value alike in a part of a trace and in the whole.
	harmless := p.Schema == Element && p.info.Events.Arrival+p.info.Events.Completion == 0 &&
		(!p.complete() || earlier[fieldComplete] == "false")
	switch start, digest := time.Unix(0, nanoseconds), earlier[fieldDigest]; {
	case earlier[fieldStarted] != formatTime(p.info.Run.Start):
		return refuse("the database has another run with the id %q, started %s; use another database", p.run, earlier[fieldStarted])
	case digest != "" && digest != p.digest && !harmless && !force:
		return refuse("the database has run %q from a trace with other events, and the two would merge; "+
			"use another database, or --force", p.run)
	case earlier[keySchema] == p.Schema.String() && (earlier[fieldTag] != p.Tag.String() || earlier[fieldStride] != fmt.Sprint(p.Stride)):
		return refuse("the database has run %q with --tag %s --stride %s; give those, or it would be stored twice",
			p.run, earlier[fieldTag], earlier[fieldStride])
	case p.KeepStart:
		return p.setStart(start)
	case nanoseconds != p.start:
		return refuse("the database has run %q with --start %s; give that, or it would be stored twice", p.run, formatTime(start))
	}
	return nil
}

// digestOf tells apart traces that claim the same run. It covers all of
// every sound event, however they are cut into rows.
func digestOf(ctx context.Context, r *trace.Reader) (string, error) {
	var sum uint64
	names := make([]uint64, len(r.Series()))
	for i, s := range r.Series() {
		names[i] = newKey(0, 0, s.Kind.String(), s.Domain, s.Re, s.Element, s.To, s.Resource.Domain, s.Resource.Kind, s.Resource.Name).seed
	}
	w := walker{plan: &plan{reader: r}, ctx: ctx}
	err := w.eachRow(trace.Filter{}, func(row *trace.Row) error {
		e, d := &row.First, &row.Step
		var at, step uint32
		for i, c := range [...][2]*trace.Coord{{&e.PE, &d.PE}, {&e.Point, &d.Point}, {&e.Element.Index, &d.Element}, {&e.To.Index, &d.To}} {
			at, step = at+weigh(c[0], i), step+weigh(c[1], i)
		}
		for _, value := range row.Bits() {
			sum = mix(sum ^ (value + e.Tick*weights[0] + uint64(at)*weights[1] + names[row.Series]))
			at += step
		}
		return nil
	})
	return fmt.Sprintf("%016x", sum), err
}

// weigh sums the coordinates of an event's nth Coord, each by a weight of its own.
func weigh(c *trace.Coord, n int) (sum uint32) {
	for j, x := range c.Slice() {
		sum += uint32(x) * uint32(weights[n*trace.MaxRank+j])
	}
	return sum
}
