package replay

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/systole/systole/replay/internal/influx"
	"github.com/systole/systole/trace"
)

// reconcile reads what earlier replays of this run told the server, and refuses
// to mix with them or to store the same events a second time.
func (d *delivery) reconcile(ctx context.Context) (err error) {
	if !d.reader.Growing() && d.identity.digest == "" {
		d.identity, err = fingerprintOf(ctx, d.reader)
		if err != nil {
			return err
		}
	}
	tables, err := d.askAboutRun(ctx)
	if influx.Missing(err) && d.client.Version() == 2 {
		if err := d.client.MapBucket(ctx, false); err != nil {
			return err
		}
		tables, err = d.askAboutRun(ctx)
	}
	d.unread = nil
	switch {
	case err == nil, influx.Missing(err) && d.client.Version() != 2: // a database or table that is still to be made
	case mayNotRead(err, d.client.Version()):
		d.unread = err
	default:
		return fmt.Errorf("asking %s about the run: %w", d.client.Name(), err)
	}
	if d.unread != nil && !influx.Missing(d.unread) && d.KeepStart {
		return refusal{needsToRead(d.unread)}
	}
	for earlier := range influx.Rows(tables) {
		if err := d.agree(earlier); err != nil {
			return err
		}
		d.known = d.known || earlier[keySchema] == d.Schema.String()
	}
	return nil
}

func (d *delivery) askAboutRun(ctx context.Context) ([]influx.Table, error) {
	return d.client.QueryDuring(ctx, "SELECT * FROM "+runTable+where(d.isRun()), influx.Always)
}

func needsToRead(cause error) error {
	return fmt.Errorf("--start now needs to read the database, to stay the same when run again; "+
		"use --start run or a fixed time: %w", cause)
}

// createDatabase also finds out what version 2 meant by "not found": a bucket
// that is missing, one with no name in InfluxQL, or one that the token may not read.
func (d *delivery) createDatabase(ctx context.Context) error {
	made, err := d.client.Create(ctx)
	if err != nil || !influx.Missing(d.unread) {
		return err
	}
	if err := d.client.MapBucket(ctx, true); err != nil {
		return err
	}
	if err := d.reconcile(ctx); err != nil {
		return err
	}
	if d.unread != nil && d.KeepStart && !made {
		return refusal{needsToRead(d.unread)}
	}
	return nil
}

// readStartBack makes sure, before any event goes, that a second replay would find this one's start.
func (d *delivery) readStartBack(ctx context.Context) error {
	found := false
	err := d.client.Settle(ctx, func() (bool, error) {
		tables, err := d.askAboutRun(ctx)
		found = len(tables) > 0
		return found, err
	})
	switch {
	case err != nil:
		return needsToRead(err)
	case !found:
		return needsToRead(errors.New("the run's first point was acknowledged, but cannot be found" + d.blindSpot()))
	}
	return nil
}

// agree compares the plan with the fields of a run's point.
func (d *delivery) agree(earlier map[string]string) error {
	nanoseconds, err := strconv.ParseInt(earlier["time"], 10, 64)
	if err != nil || earlier[fieldStarted] == "" {
		return nil //nolint:nilerr // some other program wrote this point
	}
	start := time.Unix(0, nanoseconds)
	sameLayout := earlier[fieldTag] == d.Tag.String() && earlier[fieldStride] == fmt.Sprint(d.recordedStride())
	switch {
	case earlier[fieldStarted] != formatTime(d.info.Run.Start):
		return refuse("the database has another run with the id %q, started %s; use another database", d.run, earlier[fieldStarted])
	case !d.server.Force && !d.mayFollow(earlier):
		return refuse("the database has run %q from a trace with other events, and the two would merge; "+
			"use another database, or --force", d.run)
	case earlier[keySchema] == d.Schema.String() && !sameLayout:
		stride := "--stride " + earlier[fieldStride]
		if earlier[fieldStride] == "0" {
			stride = "and no --stride"
		}
		return refuse("the database has run %q with --tag %s %s; give those, or it would be stored twice", d.run, earlier[fieldTag], stride)
	case nanoseconds == d.start:
	case d.KeepStart:
		return d.setStart(start)
	default:
		return refuse("the database has run %q with --start %s; give that, or it would be stored twice", d.run, formatTime(start))
	}
	return nil
}

// mayFollow reports whether an earlier replay was of this trace, or one of the
// two is a beginning of the other in which every event has its final place.
func (p *plan) mayFollow(earlier map[string]string) bool {
	wasWhole := earlier[fieldComplete] != "false"
	switch digest := earlier[fieldDigest]; {
	case digest == "", digest == p.identity.digest, earlier[fieldSettled] == "true":
		return true
	case wasWhole && (p.identity.settled || p.reader.Growing()):
		return true
	}
	// The element schema places a value alike in a part of a trace and in the whole.
	return p.Schema == Element && p.info.Events.Arrival+p.info.Events.Completion == 0 && (!p.complete() || !wasWhole)
}

// A fingerprint tells apart traces that claim the same run.
type fingerprint struct {
	// digest covers all of every sound event, however they are cut into rows.
	digest string
	// settled says that the trace is cut, and that nothing in the rest of it could
	// change the points of the events that it has.
	settled bool
}

func fingerprintOf(ctx context.Context, r *trace.Reader) (fingerprint, error) {
	lastWriter := 0 // with values
	var sum uint64
	names := make([]uint64, len(r.Series()))
	for i, s := range r.Series() {
		names[i] = newKey(0, 0, s.Kind.String(), s.Domain, s.Re, s.Element, s.To, s.Resource.Domain, s.Resource.Kind, s.Resource.Name).seed
	}
	w := walker{plan: &plan{reader: r, info: r.Info()}, ctx: ctx}
	err := w.eachRow(trace.Filter{}, func(row *trace.Row) error {
		e, d := &row.First, &row.Step
		if e.Kind.HasValue() {
			lastWriter = max(lastWriter, row.Writer)
		}
		if e.HasJob {
			sum = mix(sum ^ (e.Job*weights[2] + e.Parent*weights[3] + 1))
		}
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
	hasJobs := w.info.Events.Arrival+w.info.Events.Completion > 0
	settled := isOnlyCut(w.readFault) && firstOpenWriter(r, 0, lastWriter) == lastWriter && (!hasJobs || w.jobsAsWritten())
	return fingerprint{fmt.Sprintf("%016x", sum), settled}, err
}

func isOnlyCut(fault error) bool {
	return errors.Is(fault, trace.ErrTruncated) && !errors.Is(fault, trace.ErrDamaged)
}

// weigh sums the coordinates of an event's nth Coord, each by a weight of its own.
func weigh(c *trace.Coord, n int) (sum uint32) {
	for j, x := range c.Slice() {
		sum += uint32(x) * uint32(weights[n*trace.MaxRank+j])
	}
	return sum
}
