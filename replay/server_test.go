package replay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/systole/systole/replay/internal/influx"
	"github.com/systole/systole/replay/internal/influxtest"
	"github.com/systole/systole/trace"
)

// These tests run against a real InfluxDB 1.x.

func startDaemon(t *testing.T, settings influxtest.Settings) (*influxtest.Daemon, Server) {
	t.Helper()
	t.Parallel()
	d := influxtest.Start(t, settings)
	return d, Server{URL: d.URL, Database: "d"}
}

// deliver sends a trace, and requires that its count is right.
func deliver(t tester, server Server, r *trace.Reader, opts Options) *Report {
	t.Helper()
	report, err := Send(context.Background(), server, r, opts)
	must(t, err)
	if report.Stored == nil || *report.Stored != report.Sent {
		t.Fatalf("the report is %+v", report)
	}
	return report
}

func stored(d *influxtest.Daemon, database, run string) []point {
	return d.Query(database, "SELECT * FROM /./ WHERE run = "+influx.QuoteString(run))
}

// The runs share a database, so this also holds that they never mix or conflict.
func TestServerHoldsEveryEventOfAnyTrace(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{})
	type trial struct {
		id      string
		trace   *hostTrace
		layout  Options
		filters []trace.Filter // a part, the whole, and another part
	}
	trials := 20
	if os.Getenv("SYSTOLE_LONG") != "" {
		trials = 500
	}
	for seed := range trials {
		c := rapid.Custom(func(t *rapid.T) trial {
			id := fmt.Sprint(rapid.SampledFrom(awkwardNames).Draw(t, "id"), seed)
			h := drawTrace(t, id)
			return trial{id, h, drawLayout(t), []trace.Filter{h.drawFilter(t), {}, h.drawFilter(t)}}
		}).Example(seed)
		server.Database = fmt.Sprint(`a "b" `, seed/20)
		c.layout.Interval = uint64(seed % 3)
		for _, c.layout.Filter = range c.filters {
			report := deliver(t, server, c.trace.Reader, c.layout)
			if want := len(selected(c.trace.events, c.layout.Filter)); report.Sent.Events != int64(want) {
				t.Fatalf("seed %d: sent %d events, want %d", seed, report.Sent.Events, want)
			}
			for _, q := range report.Queries {
				if len(d.Query(server.Database, q.Text)) == 0 {
					t.Fatalf("seed %d: %s finds nothing", seed, q.Text)
				}
			}
		}
		checkEvents(t, stored(d, server.Database, c.id), c.layout, c.trace.events)
	}
}

func TestAwkwardNamesAndValues(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{})
	var list []trace.Event
	for _, name := range awkwardNames {
		e := trace.Event{Kind: trace.Eject, Domain: name, Re: name, Element: element(name), To: element(name, 1, 2)}
		for _, x := range awkwardValues {
			e.Value = trace.Float(x)
			list = append(list, e)
		}
		e.Element, e.To, e.Value = e.To, e.Element, trace.Int(math.MaxInt64)
		list = append(list, e, trace.Event{Kind: trace.Arrival, Domain: name, Resource: trace.Resource{Domain: name, Kind: name, Name: name}})
	}
	var some trace.Filter
	for i := 0; i < len(awkwardNames); i += 2 {
		some.Elements, some.Res = append(some.Elements, element(awkwardNames[i])), append(some.Res, awkwardNames[i])
	}
	for i, opts := range []Options{{}, {Schema: Compact}, {Schema: Compact, Tag: TagElement}, {Schema: Compact, Tag: TagPE}} {
		id := fmt.Sprint("r", i)
		r := record(t, runNamed(id), events(list...))
		deliver(t, server, r, opts)
		checkEvents(t, stored(d, "d", id), opts, list)
		for _, opts.Filter = range []trace.Filter{{Elements: some.Elements}, {Res: some.Res}} {
			deliver(t, server, r, opts)
		}
	}
}

// More resources than one query names are selected, with others between them.
func TestCountsKeepToTheSelectedResources(t *testing.T) {
	_, server := startDaemon(t, influxtest.Settings{})
	r := record(t, runNamed("r"), func(rec *trace.Recorder) {
		var list []trace.Event
		var tally trace.Tally
		for i := range 300 {
			at := trace.Resource{Name: fmt.Sprint([]string{"l1", "l2"}[i%2], "_", i)}
			list = append(list, trace.Event{Kind: trace.Arrival, Resource: at}, trace.Event{Tick: 1, Kind: trace.Completion, Resource: at})
			tally.Counts = append(tally.Counts, trace.Counts{Resource: at})
		}
		events(list...)(rec)
		rec.SetTally(tally)
	})
	deliver(t, server, r, Options{Interval: 10})
	report := deliver(t, server, r, Options{Interval: 10, Filter: trace.Filter{Resources: []string{"l2*"}}})
	if want := (Points{Events: 300, Summary: 1 + 150 + 150}); report.Sent != want {
		t.Errorf("sent %+v, want %+v", report.Sent, want)
	}
}

func TestSendingTwiceChangesNothing(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{})
	r := record(t, runNamed("r"), product(6))
	for _, opts := range []Options{{}, {Schema: Compact}} {
		server.Database = opts.Schema.String()
		report := deliver(t, server, r, opts)
		if want := (Points{Events: 648, Summary: 38}); report.Sent != want || !strings.HasPrefix(report.Server, "InfluxDB 1.") {
			t.Errorf("the report is %+v, want %+v", report, want)
		}
		first := stored(d, server.Database, "r")
		checkEvents(t, first, opts, eventsIn(r))
		deliver(t, server, r, opts)
		if second := stored(d, server.Database, "r"); fmt.Sprint(first) != fmt.Sprint(second) {
			t.Errorf("the %v schema changed", opts.Schema)
		}

		journey := trace.Filter{Elements: []trace.Element{element("A", 1, 1)}}
		activity := trace.Filter{PEs: []trace.CoordRange{{First: 1, Last: 1}, {First: 1, Last: 1}}}
		for i, f := range []trace.Filter{journey, activity, {Ticks: &trace.TickRange{First: 1, Last: 1}}} {
			checkEvents(t, d.Query(server.Database, report.Queries[i].Text), opts, selected(eventsIn(r), f))
		}
	}
}

func TestServerKilledMidway(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{})
	server.BatchLines = 200
	for _, opts := range []Options{{}, {Schema: Compact}} {
		id := opts.Schema.String()
		r := record(t, runNamed(id), product(10))
		var kill, restart sync.Once
		restarted := false
		opts.Progress = func(done, total int64) {
			if done > total/3 {
				kill.Do(d.Kill)
			}
		}
		server.Log = func(string) {
			restart.Do(func() {
				kill.Do(func() {}) // waits for the kill to end
				restarted = d.Run() == nil
			})
		}
		deliver(t, server, r, opts)
		if !restarted {
			t.Fatal("the server was not restarted")
		}
		checkEvents(t, stored(d, "d", id), opts, eventsIn(r))
	}
}

func TestInterruptedReplayIsRunAgain(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{})
	d.Query("", "CREATE DATABASE d WITH DURATION 30d")
	r := record(t, runNamed("r"), product(8))
	_, err := Send(t.Context(), server, r, Options{})
	wantError(t, err, "400", "partial write: points beyond retention policy", "--start now")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	first := Options{Schema: Compact, Start: time.Now().Add(-time.Hour), KeepStart: true, Progress: func(done, _ int64) {
		if done > 300 {
			cancel()
		}
	}}
	server.BatchLines = 100
	if report, err := Send(ctx, server, r, first); !errors.Is(err, context.Canceled) || report.Sent.Events == 0 || report.Sent.Events >= 1536 {
		t.Fatalf("got %+v and %v", report, err)
	}
	if report := deliver(t, server, r, Options{Schema: Compact, Start: time.Now(), KeepStart: true}); !report.Start.Equal(first.Start) {
		t.Errorf("the start moved from %v to %v", first.Start, report.Start)
	}
	checkEvents(t, stored(d, "d", "r"), first, eventsIn(r))
}

func TestReplaysThatWouldMixAreRefused(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{})
	opts := runNamed("r")
	opts.RingBytes = 1024
	data, compact := recordBytes(t, opts, product(4)), Options{Schema: Compact}
	r := open(t, data)
	if report, err := Send(t.Context(), server, open(t, data[:len(data)/2]), Options{}); !errors.Is(err, trace.ErrTruncated) ||
		errors.Is(err, ErrMiscount) || report.Stored.Events == 0 {
		t.Fatalf("a cut trace gives %+v and %v", report, err)
	}
	deliver(t, server, r, Options{})
	deliver(t, server, r, compact)
	before := len(stored(d, "d", "r"))

	later := runNamed("r")
	later.Run.Start = started.Add(time.Second)
	for _, c := range []struct {
		r    *trace.Reader
		opts Options
		want string
	}{
		{r, Options{Start: started}, "--start 1970-01-01T00:00:00Z"},
		{r, Options{Schema: Compact, Tag: TagPE}, "--tag none --stride 1000000"},
		{r, Options{Schema: Compact, Stride: 1000}, "--tag none --stride 1000000"},
		{record(t, later, product(4)), compact, "another run"},
		{record(t, runNamed("r"), product(3)), Options{}, "other events"},
	} {
		_, err := Send(t.Context(), server, c.r, c.opts)
		wantError(t, err, c.want)
		if !errors.Is(err, ErrRefused) || len(stored(d, "d", "r")) != before {
			t.Errorf("%v is not a clean refusal", err)
		}
	}
	deliver(t, server, record(t, runNamed("r"), product(4)), compact) // the same events in other chunks
}

func TestPartialWriteQuotesTheServer(t *testing.T) {
	_, server := startDaemon(t, influxtest.Settings{Data: "max-series-per-database = 100"})
	report, err := Send(t.Context(), server, record(t, runNamed("r"), product(4)), Options{})
	wantError(t, err, "partial write: max-series-per-database limit exceeded")
	if report.Sent.Events != 0 || errors.Is(err, ErrRefused) {
		t.Errorf("the report is %+v", report)
	}
}

func TestServerWithSmallLimitsOnBodiesAndRows(t *testing.T) {
	_, server := startDaemon(t, influxtest.Settings{HTTP: "max-body-size = 3000\nmax-row-limit = 5"})
	deliver(t, server, record(t, runNamed("r"), product(8)), Options{})
}

func TestAuthentication(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{HTTP: "auth-enabled = true"})
	const password = "s3cret p@ss"
	d.Query("", "CREATE USER admin WITH PASSWORD '"+password+"' WITH ALL PRIVILEGES")
	d.User, d.Password = "admin", password
	r := record(t, runNamed("r"), product(2))
	send := func(c Credentials, opts Options) (*Report, error) {
		server.Credentials = c
		report, err := Send(t.Context(), server, r, opts)
		if text := fmt.Sprintf("%v %+v %#v", err, report, server); strings.Contains(text, "s3cret") {
			t.Errorf("a password shows in %s", text)
		}
		return report, err
	}
	_, err := send(Credentials{}, Options{})
	wantError(t, err, "401", "INFLUX_USERNAME")
	_, err = send(Credentials{Username: "admin", Password: "wrong s3cret"}, Options{})
	wantError(t, err, "401", "authorization failed")
	for _, c := range []Credentials{{Username: "admin", Password: password}, {Token: "admin:" + password}} {
		server.Credentials = c
		deliver(t, server, r, Options{})
	}
	deliver(t, Server{URL: strings.Replace(d.URL, "//", "//admin:s3cret%20p%40ss@", 1), Database: "d"}, r, Options{})

	for user, right := range map[string]string{"reader": "READ", "writer": "WRITE", "both": "ALL"} {
		d.Query("", "CREATE USER "+user+" WITH PASSWORD '"+password+"'")
		d.Query("", "GRANT "+right+" ON d TO "+user)
	}
	server.Credentials = Credentials{Username: "both", Password: password}
	deliver(t, server, r, Options{})
	_, err = send(Credentials{Username: "reader", Password: password}, Options{})
	wantError(t, err, "403", "not authorized to write")

	writer, compact := Credentials{Username: "writer", Password: password}, Options{Schema: Compact}
	report, err := send(writer, compact)
	must(t, err)
	if report.Stored != nil || !strings.Contains(report.Uncounted, "counting is not allowed") {
		t.Errorf("the report is %+v", report)
	}
	checkEvents(t, d.Query("d", "SELECT * FROM ev"), compact, eventsIn(r))
	_, err = send(writer, Options{Start: time.Now(), KeepStart: true})
	wantError(t, err, "--start run")
	server.Database = "missing"
	_, err = send(writer, compact)
	wantError(t, err, "404", "could not be created", "403")
}

func TestStandInsForVersions2And3(t *testing.T) {
	d, _ := startDaemon(t, influxtest.Settings{Data: "max-series-per-database = 150"})
	r := record(t, runNamed("r"), product(3))
	for version, name := range map[int]string{2: "InfluxDB 2.9.1", 3: "InfluxDB 3.10.1"} {
		server := Server{URL: influxtest.StandIn(t, influxtest.Product{Version: version}, d), Credentials: Credentials{Token: influxtest.AdminToken}}
		for _, opts := range []Options{{}, {Schema: Compact}} {
			server.Database = fmt.Sprint(opts.Schema, version)
			deliver(t, server, r, opts)
			if report := deliver(t, server, r, opts); report.Server != name { // now the database exists
				t.Errorf("the server is %q, want %q", report.Server, name)
			}
			checkEvents(t, stored(d, server.Database, "r"), opts, eventsIn(r))
		}
		_, err := Send(t.Context(), server, record(t, runNamed("large"), product(4)), Options{})
		wantError(t, err, map[int]string{2: "422", 3: "400"}[version], "partial write")

		server.Credentials = Credentials{Token: influxtest.WriteToken, Org: influxtest.Org}
		if report, err := Send(t.Context(), server, r, Options{Schema: Compact}); err != nil || report.Uncounted == "" {
			t.Errorf("a token that only writes gives %+v and %v", report, err)
		}
		server.Credentials.Org = ""
		_, err = Send(t.Context(), server, r, Options{Schema: Compact})
		if version == 2 {
			wantError(t, err, "--org")
		}
		server.Credentials = Credentials{}
		_, err = Send(t.Context(), server, r, Options{})
		wantError(t, err, "401", "INFLUX_TOKEN")
		if strings.Contains(err.Error(), "--influx-version") {
			t.Errorf("a missing token gives %v", err)
		}
	}
}
