package replay

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/systole/systole/replay/internal/influxtest"
	"github.com/systole/systole/trace"
)

// These tests are of where versions 2 and 3, and Cloud, differ from version 1.

func startStandIn(t *testing.T, product influxtest.Product) (*influxtest.Daemon, Server) {
	t.Helper()
	d, server := startDaemon(t, influxtest.Settings{})
	server.URL = influxtest.StandIn(t, product, d)
	server.Credentials.Token = influxtest.AdminToken
	return d, server
}

func startingNow(later time.Duration) Options {
	return Options{Schema: Compact, Start: time.Now().Add(later), KeepStart: true}
}

func TestStartNowNeverStoresTwiceWhereQueriesAreBlind(t *testing.T) {
	d, server := startStandIn(t, influxtest.Product{Version: 2})
	deliver(t, server, record(t, runNamed("first"), product(2)), Options{})
	r := record(t, runNamed("r"), product(2))
	for _, token := range []string{influxtest.WriteToken, influxtest.GuestToken} {
		server.Credentials = Credentials{Token: token, Org: influxtest.Org}
		_, err := Send(t.Context(), server, r, startingNow(0))
		wantError(t, err, "--start run", "database not found")
		if !errors.Is(err, ErrRefused) || len(stored(d, "d", "r")) > 0 {
			t.Errorf("%v is not a clean refusal", err)
		}
	}
	report, err := Send(t.Context(), server, r, Options{})
	must(t, err)
	wantError(t, errors.New(report.Uncounted), "whatever --org says")
	if len(report.Caveats) != 1 {
		t.Errorf("the caveats are %q", report.Caveats)
	}

	// This token can make a bucket that it then cannot see.
	server.Database = "new"
	_, err = Send(t.Context(), server, r, startingNow(0))
	wantError(t, err, "--start run")
	checkEvents(t, stored(d, "new", "r"), Options{}, nil)
}

func TestBucketsAreFoundByTheirNamesInInfluxQL(t *testing.T) {
	for name, played := range map[string]influxtest.Product{
		"2.9":   {Version: 2},
		"Cloud": {Version: 2, Cloud: true, Lag: 150 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			d, server := startStandIn(t, played)
			r := record(t, runNamed("r"), product(2))
			for _, server.Database = range []string{"plain", "traces/autogen", "traces/week"} {
				first := startingNow(0)
				deliver(t, server, r, first)
				deliver(t, server, r, startingNow(time.Hour))
				checkEvents(t, stored(d, influxtest.Stored(server.Database), "r"), first, eventsIn(r))
			}
		})
	}
}

func TestOrganizationByNameOrID(t *testing.T) {
	_, server := startStandIn(t, influxtest.Product{Version: 2})
	r := record(t, runNamed("r"), product(2))
	server.Credentials.Org = influxtest.OrgID
	deliver(t, server, r, Options{})
	for _, server.Credentials.Org = range []string{"lba", "fedcba9876543210"} {
		_, err := Send(t.Context(), server, r, Options{})
		wantError(t, err, "404", "check the organization", "--org")
	}
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	// Told to wait five minutes, a replay settles down to do so, and says that it does.
	server := failing(http.StatusTooManyRequests, "org exceeded plan limits", "Retry-After", "300").start(t)
	wantError(t, sendUntilLogged(t, server), "trying again in 5m")
	server.RetryFor = time.Minute
	wantError(t, sendSmall(t, server), "longer than --retry-for allows")
}

// sendUntilLogged returns what a replay first logs, or else its error.
func sendUntilLogged(t *testing.T, server Server) error {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	server.Log = func(message string) { cancel(errors.New(message)) }
	_, err := Send(ctx, server, record(t, runNamed("r"), product(2)), Options{})
	return err
}

// elements records one event of each of n elements.
func elements(name string, n int) func(*trace.Recorder) {
	return func(rec *trace.Recorder) {
		w := rec.Writer()
		defer w.Close()
		w.Stream(trace.Series{Re: "a", Element: name, ElementRank: 1}).Floats(0, make([]float64, n), []int32{0}, []int32{1})
	}
}

func TestTablesOfOtherRunsCount(t *testing.T) {
	for name, c := range map[string]struct {
		product      influxtest.Product
		tables       int
		second, want string
	}{
		"Cloud":  {influxtest.Product{Version: 2, Cloud: true}, 300, "d", "Cloud Serverless allows 500"},
		"3 Core": {influxtest.Product{Version: 3}, 1100, "other", "beside the 1101 of other databases"},
	} {
		t.Run(name, func(t *testing.T) {
			_, server := startStandIn(t, c.product)
			deliver(t, server, record(t, runNamed("r1"), elements("A", c.tables)), Options{})
			deliver(t, server, record(t, runNamed("r2"), elements("A", c.tables)), Options{}) // in the same tables
			server.Database = c.second
			_, err := Send(t.Context(), server, record(t, runNamed("r3"), elements("B", c.tables)), Options{})
			wantError(t, err, c.want, "--schema compact")
		})
	}
}

func TestQueriesKeepWithinTheFileLimitOfVersion3(t *testing.T) {
	d, server := startStandIn(t, influxtest.Product{Version: 3, MaxFiles: 3})
	r := record(t, runNamed("r"), product(4))
	first := startingNow(-24 * time.Hour)
	first.Stride = int64(time.Hour) // so that each tick has a file
	first.Interval = 2
	again := first
	again.Start = time.Now()
	deliver(t, server, r, first)
	deliver(t, server, r, again)
	checkEvents(t, stored(d, "d", "r"), first, eventsIn(r))
}

func TestVersion3GetsLargeBatches(t *testing.T) {
	m := mock{version: "3.10.1"}
	_, err := Send(t.Context(), m.start(t), record(t, runNamed("r"), row(0, 1, 0)), Options{Schema: Compact})
	must(t, err)
	if largest := len(slices.MaxFunc(m.accepted, func(a, b []byte) int { return len(a) - len(b) })); len(m.accepted) > 5 || largest > 10<<20 {
		t.Errorf("110,000 events took %d requests, of up to %d bytes", len(m.accepted), largest)
	}
}
