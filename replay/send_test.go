package replay

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/systole/systole/replay/internal/influxtest"
	"github.com/systole/systole/trace"
)

// A mock is a server that misbehaves as a test tells it to. By default it
// accepts every write and forbids every query.
type mock struct {
	version string
	// intercept reports whether it has answered a write, the nth from 1.
	intercept func(w http.ResponseWriter, r *http.Request, n int, lines []byte) bool
	answer    func(statement string) string

	writes, posts atomic.Int32
	mu            sync.Mutex
	accepted      [][]byte
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		m.posts.Add(1)
	}
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/ping"):
		w.Header().Set("X-Influxdb-Version", m.version)
		w.WriteHeader(http.StatusNoContent)
	case path == "/query" && m.answer != nil:
		fmt.Fprint(w, m.answer(r.FormValue("q")))
	case !strings.Contains(path, "/write"):
		w.WriteHeader(http.StatusForbidden)
	default:
		lines, err := influxtest.Body(r)
		n := m.writes.Add(1)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if m.intercept == nil || !m.intercept(w, r, int(n), lines) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.accepted = append(m.accepted, lines)
			w.WriteHeader(http.StatusNoContent)
		}
	}
}

func (m *mock) start(t *testing.T) Server {
	if m.version == "" {
		m.version = "1.8.10"
	}
	s := httptest.NewServer(m)
	t.Cleanup(s.Close)
	return Server{URL: s.URL, Database: "d"}
}

// checkDelivers requires that a mock gets each event of a small trace once.
func (m *mock) checkDelivers(t *testing.T, server Server) {
	t.Helper()
	r := record(t, runNamed("r"), product(5))
	_, err := Send(t.Context(), server, r, Options{})
	must(t, err)
	checkEvents(t, decode(t, bytes.Join(m.accepted, nil)), Options{}, eventsIn(r))
}

func sendSmall(t *testing.T, server Server) error {
	_, err := Send(t.Context(), server, record(t, runNamed("r"), product(2)), Options{})
	return err
}

func failing(code int, body string, header ...string) *mock {
	return &mock{intercept: func(w http.ResponseWriter, _ *http.Request, _ int, _ []byte) bool {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		http.Error(w, body, code)
		return true
	}}
}

func TestBatchesAreCapped(t *testing.T) {
	for _, c := range []struct{ lines, bytes int }{{7, 1 << 20}, {1000, 3000}} {
		var m mock
		server := m.start(t)
		server.BatchLines, server.BatchBytes = c.lines, c.bytes
		m.checkDelivers(t, server)
		for i, body := range m.accepted {
			if lines := bytes.Count(body, []byte("\n")); lines > c.lines || len(body) > c.bytes || i == 0 && lines > 1 {
				t.Fatalf("batch %d has %d lines in %d bytes, under caps of %v", i, lines, len(body), c)
			}
		}
	}
}

func TestWritersRunAtOnce(t *testing.T) {
	const writers = 3
	allIn := make(chan struct{})
	var active atomic.Int32
	m := mock{intercept: func(_ http.ResponseWriter, r *http.Request, n int, _ []byte) bool {
		defer active.Add(-1)
		if active.Add(1) > writers {
			t.Error("too many requests at once")
		}
		if n == 1+writers {
			close(allIn)
		} else if n > 1 {
			select {
			case <-allIn:
			case <-r.Context().Done():
			}
		}
		return false
	}}
	server := m.start(t)
	server.Writers, server.BatchLines, server.RetryFor = writers, 20, -1
	m.checkDelivers(t, server)
}

func TestPassingFailuresAreRetried(t *testing.T) {
	t.Parallel()
	m := mock{intercept: func(w http.ResponseWriter, r *http.Request, n int, _ []byte) bool {
		switch n {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			panic(http.ErrAbortHandler)
		case 4:
			w.WriteHeader(http.StatusTooManyRequests)
		case 5:
			<-r.Context().Done()
		default:
			return false
		}
		return true
	}}
	server := m.start(t)
	server.Timeout = time.Second
	m.checkDelivers(t, server)
}

func TestAnotherKindOfServerIsNamed(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	_, err := Send(t.Context(), Server{URL: other.URL, Database: "d", Version: 2}, record(t, runNamed("r"), product(2)), Options{})
	if err == nil || !strings.Contains(err.Error(), "does not answer as InfluxDB 2 does") {
		t.Errorf("got %v", err)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	var refused time.Time
	m := mock{intercept: func(w http.ResponseWriter, _ *http.Request, n int, _ []byte) bool {
		if n == 1 {
			refused = time.Now()
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		} else if waited := time.Since(refused); waited < time.Second {
			t.Errorf("tried again after %v", waited)
		}
		return n == 1
	}}
	m.checkDelivers(t, m.start(t))
	for _, wait := range []string{"3600", "99999999999999999999", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		wantError(t, sendSmall(t, failing(503, "busy", "Retry-After", wait).start(t)), "asked to wait", "busy")
	}
}

func TestRetriesAreBounded(t *testing.T) {
	t.Parallel()
	m := failing(500, `{"error":"engine: cache-max-memory-size exceeded"}`)
	server := m.start(t)
	server.RetryFor = 200 * time.Millisecond
	wantError(t, sendSmall(t, server), "gave up", "500", "cache-max-memory-size")
	if m.writes.Load() < 2 || m.writes.Load() > 6 {
		t.Errorf("%d tries", m.writes.Load())
	}
	server.URL = "http://" + influxtest.FreeAddresses(t, 1)[0]
	wantError(t, sendSmall(t, server), "cannot reach "+server.URL)
}

func TestRefusedWritesQuoteTheServer(t *testing.T) {
	for want, m := range map[string]*mock{
		"400 Bad Request: partial write: dropped=0": failing(400, `{"error":"partial write: dropped=0"}`),
		"Entity: field type conflict":               failing(422, `{"code":"unprocessable entity","message":"field type conflict"}`),
		"occurred: bad column":                      failing(400, `{"error":"partial write occurred","data":[{"line_number":2,"error_message":"bad column"}]}`),
		"x … x":                                     failing(400, strings.Repeat("x", 1<<20)),
		"<p> Please log in":                         failing(200, "<p>\n Please log in"),
		"policy not found: x":                       failing(500, `{"error":"retention policy not found: x"}`),
		"413":                                       failing(413, "even for one line"),
	} {
		wantError(t, sendSmall(t, m.start(t)), want)
		if m.writes.Load() != 1 {
			t.Errorf("%s: %d tries", want, m.writes.Load())
		}
	}
}

func TestLargeBatchesAreSplit(t *testing.T) {
	var refused atomic.Int32
	m := mock{intercept: func(w http.ResponseWriter, _ *http.Request, _ int, lines []byte) bool {
		if len(lines) > 1000 {
			refused.Add(1)
			http.Error(w, "<html>Too Large</html>", http.StatusRequestEntityTooLarge)
		}
		return len(lines) > 1000
	}}
	server := m.start(t)
	server.BatchLines, server.Writers = 100, 1
	m.checkDelivers(t, server)
	if refused.Load() == 0 || refused.Load() > 8 {
		t.Errorf("%d bodies were refused, of %d", refused.Load(), m.writes.Load())
	}
}

// A server may hang up on a body that is too large, and then its 413 is lost.
func TestLargeBatchesAreSplitAfterAHangUp(t *testing.T) {
	m := mock{version: "1.8.10"}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.ContentLength < 2000:
			m.ServeHTTP(w, r)
		case r.Header.Get("Expect") == "":
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
	}))
	defer s.Close()
	m.checkDelivers(t, Server{URL: s.URL, Database: "d"})
	if len(m.accepted) < 3 {
		t.Errorf("only %d batches", len(m.accepted))
	}
}

func TestRedirects(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	server := failing(307, "", "Location", elsewhere.URL+"/write").start(t)
	server.Credentials.Token = "s3cret"
	wantError(t, sendSmall(t, server), "redirect", elsewhere.URL)
	wantError(t, sendSmall(t, failing(302, "", "Location", "/ping").start(t)), "redirect", "drop the body")
	wantError(t, sendSmall(t, failing(308, "", "Location", "/write").start(t)), "redirect", "too many")

	m := mock{intercept: func(w http.ResponseWriter, r *http.Request, _ int, _ []byte) bool {
		if r.URL.Path == "/write" {
			http.Redirect(w, r, "/moved/write", http.StatusTemporaryRedirect)
		}
		return r.URL.Path == "/write"
	}}
	m.checkDelivers(t, m.start(t))
}

func TestSecretsNeverShow(t *testing.T) {
	m := mock{intercept: func(w http.ResponseWriter, r *http.Request, n int, _ []byte) bool {
		_, password, _ := r.BasicAuth()
		http.Error(w, "echo "+r.Header.Get("Authorization")+" "+password, []int{401, 503}[n%2])
		return true
	}}
	good := m.start(t)
	host := strings.TrimPrefix(good.URL, "http://")
	for _, server := range []Server{
		{URL: good.URL, Version: 2, Credentials: Credentials{Token: "s3cret"}},
		{URL: good.URL, Credentials: Credentials{Username: "me", Password: "s3cret"}},
		{URL: good.URL, Credentials: Credentials{Token: "me:s3cret"}},
		{URL: good.URL, Credentials: Credentials{Token: "s3cret\nmore"}},
		{URL: "http://me:s3cret@" + host},
		{URL: "http://me:s3cret%zz@" + host},
		{URL: "me:s3cret@" + host},
		{URL: good.URL + "?u=me&p=s3cret"},
	} {
		var shown strings.Builder
		server.Database, server.Log = "d", func(message string) { shown.WriteString(message) }
		err := sendSmall(t, server)
		fmt.Fprint(&shown, err)
		if err == nil || strings.Contains(shown.String(), "s3cret") || strings.Contains(shown.String(), "bWU6czNjcmV0") {
			t.Errorf("%s: %s", server.URL, &shown)
		}
	}
}

func TestPrivateCA(t *testing.T) {
	m := &mock{version: "1.8.10"}
	s := httptest.NewUnstartedServer(m)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	server := Server{URL: s.URL, Database: "d"}
	wantError(t, sendSmall(t, server), "certificate", "--ca-cert")
	server.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(server.CAFile, []byte("no certificate"), 0o600))
	wantError(t, sendSmall(t, server), "ca.pem holds no PEM certificate")
	must(t, os.WriteFile(server.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))
	m.checkDelivers(t, server)
}

func TestVersionCanBeGiven(t *testing.T) {
	var got string
	m := mock{version: "unknown", intercept: func(_ http.ResponseWriter, r *http.Request, _ int, _ []byte) bool {
		got = r.URL.String() + " " + r.Header.Get("Authorization")
		return false
	}}
	server := m.start(t)
	server.URL, server.Credentials = server.URL+"/base/", Credentials{Token: "t", Org: "o"}
	wantError(t, sendSmall(t, server), "--influx-version")
	for version, want := range map[int]string{
		1: "/base/write?db=d&precision=ns Bearer t",
		2: "/base/api/v2/write?bucket=d&org=o&precision=ns Token t",
		3: "/base/api/v3/write_lp?db=d&precision=nanosecond Bearer t",
	} {
		server.Version = version
		must(t, sendSmall(t, server))
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBadServersAreRefused(t *testing.T) {
	good := new(mock).start(t)
	for want, server := range map[string]Server{
		"no URL":        {Database: "d"},
		"must look":     {URL: strings.TrimPrefix(good.URL, "http://"), Database: "d"},
		"--db":          {URL: good.URL},
		"no InfluxDB 4": {URL: good.URL, Database: "d", Version: 4},
		"65 writers":    {URL: good.URL, Database: "d", Writers: 65},
	} {
		err := sendSmall(t, server)
		wantError(t, err, want)
		if !errors.Is(err, ErrRefused) {
			t.Errorf("%v is no refusal", err)
		}
	}
}

func counted(n int) string {
	return fmt.Sprintf(`{"results":[{"series":[{"columns":["time","count"],"values":[[7,%d]]}]}]}`, n)
}

func TestMiscount(t *testing.T) {
	for _, held := range []int{23, 24, 25} {
		m := mock{answer: func(statement string) string {
			switch {
			case strings.Contains(statement, "count(value)"):
				return counted(20) + counted(held-20)
			case strings.Contains(statement, "count(busy)"):
				return counted(4)
			}
			return counted(1)
		}}
		report, err := Send(t.Context(), m.start(t), record(t, runNamed("r"), product(2)), Options{})
		if errors.Is(err, ErrMiscount) != (held != 24) || *report.Stored != (Points{int64(held), 6}) || report.Sent != (Points{24, 6}) {
			t.Errorf("with %d of 24 events: %+v and %v", held, report, err)
		}
	}
	for statement, want := range map[string]string{"SELECT count": "counting", "SELECT *": "about the run"} {
		m := mock{answer: func(asked string) string {
			if strings.HasPrefix(asked, statement) {
				return `{"results":[{"error":"out of memory"}]}`
			}
			return counted(1)
		}}
		wantError(t, sendSmall(t, m.start(t)), want, "out of memory")
	}
}

// row records 110,000 events in one row, moving the PE, the point and the element by a step each.
func row(pe, point, elem int32) func(*trace.Recorder) {
	return func(rec *trace.Recorder) {
		w := rec.Writer()
		defer w.Close()
		w.Stream(trace.Series{Re: "a", Element: "A", PERank: 1, PointRank: 1, ElementRank: 1}).
			Floats(0, make([]float64, 110_000), []int32{0, 0, 0}, []int32{pe, point, elem})
	}
}

// The limits are passed at N=70 for series and N=26 for tables.
func TestDefaultLimits(t *testing.T) {
	t.Parallel()
	for i, c := range []struct {
		version string
		fill    func(*trace.Recorder)
		opts    Options
		held    int
		want    string // "" if it fits
	}{
		{"1.6.7", product(69), Options{}, 0, ""},
		{"1.6.7", product(70), Options{}, 0, "series, and InfluxDB 1 allows 1000000 by default; use --schema compact"},
		{"v2.9.1", product(70), Options{}, 0, "--schema compact"},
		{"1.6.7", product(70), Options{Filter: trace.Filter{Ticks: &trace.TickRange{Last: 9}}}, 0, ""},
		{"1.6.7", product(70), Options{Schema: Compact, Tag: TagPE}, 0, ""},
		{"3.10.1", product(25), Options{}, 0, ""},
		{"3.10.1", product(26), Options{}, 0, "tables, and InfluxDB 3 Core allows 2000; use --schema compact"},
		{"3.10.1", product(26), Options{Schema: Compact}, 0, ""},
		{"1.6.7", product(26), Options{}, 990_000, "beside the database's 990000"},
		{"1.6.7", row(0, 1, 0), Options{}, 0, "110000 values of the tag lp"},
		{"1.6.7", row(0, 0, 0), Options{}, 0, "values of the tag dup"},
		{"1.6.7", row(0, 0, 1), Options{Schema: Compact, Tag: TagElement}, 0, "values of the tag elem"},
		{"1.6.7", row(1, 0, 0), Options{Schema: Compact, Tag: TagPE}, 0, "without --tag"},
	} {
		m := failing(400, "far enough")
		m.version, m.answer = c.version, func(string) string { return counted(c.held) }
		server, r := m.start(t), record(t, runNamed("r"), c.fill)
		_, err := Send(t.Context(), server, r, c.opts)
		if c.want != "" {
			wantError(t, err, c.want, "--force")
			if !errors.Is(err, ErrRefused) || m.posts.Load() > 0 {
				t.Errorf("case %d: %v, after %d posts", i, err, m.posts.Load())
			}
			server.Force = true
			_, err = Send(t.Context(), server, r, c.opts)
		}
		wantError(t, err, "far enough")
	}
}

func TestSketch(t *testing.T) {
	for _, n := range []int{0, 1, 2000, 100_000, 250_000, 1_000_000} {
		var k sketch
		s := segment{start: []int32{5, 0}, step: []int32{1, -1}, values: make([]uint64, n)}
		k.addAll(&s, key{1, 0, 2})
		k.addAll(&s, key{1, 0, 2})
		if got := k.count(); math.Abs(float64(got)-float64(n)) > 0.015*float64(n) {
			t.Errorf("counted %d of %d", got, n)
		}
	}
}
