package replay

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/systole/systole/replay/internal/influx"
)

// verify counts the plan's points on the server. Only a count can tell: a
// server says 204 to points that it merges or drops.
func (d *delivery) verify(ctx context.Context, report *Report) error {
	var stored Points
	err := d.client.Settle(ctx, func() (settled bool, err error) {
		stored.Summary, err = d.sum(ctx, d.summaryCounts())
		if err == nil {
			stored.Events, err = d.sum(ctx, d.eventCounts())
		}
		return stored.Events >= d.sent.Events && stored.Summary >= d.sent.Summary, err
	})
	if mayNotRead(err, d.client.Version()) {
		report.Uncounted = "counting is not allowed: " + err.Error()
		if influx.Missing(err) {
			report.Uncounted += d.blindSpot()
		}
		report.Caveats = append(report.Caveats, "the database could not be asked whether it had this run under another --start, --tag or --stride")
		return nil
	} else if err != nil {
		return fmt.Errorf("counting the stored points: %w", err)
	}
	report.Stored = &stored
	if stored == report.Sent {
		return nil
	}
	err = fmt.Errorf("%w: sent %d events and %d summary points, stored %d and %d",
		ErrMiscount, report.Sent.Events, report.Sent.Summary, stored.Events, stored.Summary)
	switch {
	case stored.Total() > 0:
		return err
	case d.start == 0:
		return fmt.Errorf("%w; if the database has finite retention, use --start now%s", err, d.blindSpot())
	}
	return fmt.Errorf("%w%s", err, d.blindSpot())
}

// blindSpot says why a query may not see what a write has stored.
func (d *delivery) blindSpot() string {
	if d.client.Version() != 2 {
		return ""
	}
	return "; InfluxQL sees only buckets that the token may read, in its own organization whatever --org says"
}

// mayNotRead reports whether a query failed because these credentials, or this
// address, take no InfluxQL. Version 2 says "not found" of a bucket that the
// token cannot read or that has no name in InfluxQL.
func mayNotRead(err error, version int) bool {
	if influx.Missing(err) {
		return version == 2
	}
	closed := []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	return influx.Forbidden(err) || slices.Contains(closed, influx.Status(err))
}

// sum adds up some counts. Where it can it leaves their periods out, so that it
// also finds points that should not be there.
func (d *delivery) sum(ctx context.Context, counts []count) (sum int64, err error) {
	for _, c := range counts {
		if !c.narrows && d.client.Version() != 3 {
			c.period = influx.Always
		}
		tables, err := d.client.QueryDuring(ctx, c.statement, c.period)
		if err != nil {
			return 0, err
		}
		sum += sumOf(tables)
	}
	return sum, nil
}

// sumOf adds up all the numbers in some tables.
func sumOf(tables []influx.Table) (sum int64) {
	for row := range influx.Rows(tables) {
		for column, cell := range row {
			if n, err := strconv.ParseInt(cell, 10, 64); err == nil && column != "time" {
				sum += n
			}
		}
	}
	return sum
}
