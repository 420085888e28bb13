package replay

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/replay/internal/influx"
	"github.com/systole/systole/trace"
)

// verify counts the plan's points on the server. Only a count can tell: a
// server says 204 to points that it merges or drops.
func (p *plan) verify(ctx context.Context, client *influx.Client, report *Report) error {
	var stored Points
	var err error
	stored.Summary, err = sumOf(ctx, client, p.summaryCounts()...)
	if err == nil {
		stored.Events, err = sumOf(ctx, client, p.eventCounts()...)
	}
	if mayNotCount(err, client.Version()) {
		report.Uncounted = "counting is not allowed: " + err.Error()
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
	if stored.Total() == 0 && p.start == 0 {
		return fmt.Errorf("%w; if the database has finite retention, use --start now", err)
	}
	return err
}

// mayNotCount reports whether a query failed because these credentials, or this
// address, take no InfluxQL. Version 2 says "not found" of a bucket that the
// token cannot read or that has no name in InfluxQL.
func mayNotCount(err error, version int) bool {
	closed := []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	return influx.Forbidden(err) || slices.Contains(closed, influx.Status(err)) ||
		version == 2 && influx.Status(err) == http.StatusOK && strings.Contains(err.Error(), "not found")
}

// sumOf adds up all the numbers that some statements find.
func sumOf(ctx context.Context, client *influx.Client, statements ...string) (sum int64, err error) {
	for _, statement := range statements {
		tables, err := client.Query(ctx, statement)
		if err != nil {
			return 0, err
		}
		for row := range influx.Rows(tables) {
			for column, cell := range row {
				if n, err := strconv.ParseInt(cell, 10, 64); err == nil && column != "time" {
					sum += n
				}
			}
		}
	}
	return sum, nil
}

// eventCounts returns statements that count the events which the filter selects.
// Other parts of the run may be there from other replays, and must not count.
func (p *plan) eventCounts() (statements []string) {
	f := &p.Filter
	shared := []string{p.isRun(), oneOf(keyKind, f.Kinds), oneOf(keyDomain, f.Domains)}
	if f.Ticks != nil {
		shared = append(shared, p.during(p.ticks))
	}
	count := func(what, from string, conditions ...string) {
		statements = append(statements, "SELECT "+what+" FROM "+from+where(slices.Concat(shared, conditions)...))
	}
	switch res := oneOf(keyRe, f.Res); {
	case p.values == 0:
	case p.Schema == Element:
		count("count(value), count(int_value), count(nonfinite)", p.selectedElements(measurementOf), res, onPEs(keyPE, f.PEs))
	case len(f.Elements) == 0:
		count("count(tick)", eventTable, res, onPEs(p.column(TagPE), f.PEs))
	default:
		count("count(tick)", eventTable, res, onPEs(p.column(TagPE), f.PEs), p.column(TagElement)+" =~ "+p.selectedElements(trace.Element.String))
	}
	if p.points.Events > p.values {
		count("count(tick)", jobTable, equals(keySchema, p.Schema.String()), onPEs(keyPE, f.PEs))
	}
	return statements
}

// selectedElements is a pattern for exactly the elements that the filter
// selects, as they are spelled.
func (p *plan) selectedElements(spell func(trace.Element) string) string {
	var each []string
	for _, name := range p.elementNames(func(s *trace.Series) string { return s.Element }) {
		all := trace.Element{Name: name}
		if len(p.Filter.Elements) == 0 || slices.Contains(p.Filter.Elements, all) {
			each = append(each, literalPattern(spell(all)), literalPattern(name)+`[(][-0-9,]+[)]`)
			continue
		}
		for _, e := range p.Filter.Elements {
			if e.Name == name {
				each = append(each, literalPattern(spell(e)))
			}
		}
	}
	return "/^(" + strings.Join(each, "|") + ")$/"
}

func (p *plan) summaryCounts() []string {
	run := p.isRun()
	statements := []string{"SELECT count(stride) FROM " + runTable + where(run, equals(keySchema, p.Schema.String()))}
	if p.tally != nil && slices.ContainsFunc(p.tally.Counts, func(c trace.Counts) bool { return p.selectsResource(&c.Resource) }) {
		statements = append(statements,
			"SELECT count(busy) FROM "+resourceTable+where(run, oneOf(keyDomain, p.Filter.Domains), onPEs(fieldPlace, p.Filter.PEs)))
	}
	if len(p.operations) > 0 {
		statements = append(statements, "SELECT count(id) FROM "+operationTable+where(run))
	}
	if len(p.info.Losses) > 0 {
		statements = append(statements, "SELECT count(events) FROM "+lossTable+where(run))
	}
	return statements
}
