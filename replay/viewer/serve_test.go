package viewer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

func TestServerAnswersOnlyToItsOwnName(t *testing.T) {
	address := serve(t, hostTrace(t), Options{})
	u, _ := url.Parse(address)
	for _, c := range []struct {
		method, path, host, site string
		want                     int
	}{
		{"GET", "", u.Host, "", 200},
		{"GET", "_/run", "LOCALHOST:" + u.Port(), "same-origin", 200},
		{"GET", "", u.Host, "cross-site", 200}, // a link to the page
		{"GET", "", "other.example:" + u.Port(), "", 403},
		{"GET", "_/run", "localhost.other.example", "", 403},
		{"GET", "_/run", "127.0.0.1.other.example", "", 403},
		{"GET", "_/run", u.Host, "cross-site", 403},
		{"GET", "_/frame?tick=-1", u.Host, "", 400},
		{"GET", "_/frame?tick=999", u.Host, "", 200},
		{"GET", "web/main.js", u.Host, "", 404},
		{"POST", "_/run", u.Host, "", 405},
	} {
		req, err := http.NewRequestWithContext(t.Context(), c.method, address+c.path, nil)
		if err != nil {
			t.Fatal(err)
		}
		req.Host = c.host
		req.Header.Set("Sec-Fetch-Site", c.site)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if policy := resp.Header.Get("Content-Security-Policy"); resp.StatusCode != c.want || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%+v: status %d, policy %q", c, resp.StatusCode, policy)
		}
	}
}

// A claimant says that it listens on every interface.
type claimant struct{ net.Listener }

func (claimant) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestServeRefusesAllButLoopback(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if err := Serve(t.Context(), claimant{l}, hostTrace(t), Options{}); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("Serve: %v", err)
	}
}

// A meter counts the bytes read.
type meter struct {
	io.ReaderAt
	bytes int
}

func (m *meter) ReadAt(p []byte, at int64) (int, error) {
	m.bytes += len(p)
	return m.ReaderAt.ReadAt(p, at)
}

func TestAFrameReadsLittleAndIsCompact(t *testing.T) {
	file := lineTrace(t, 500, trace.Options{})
	m := &meter{ReaderAt: bytes.NewReader(file)}
	r, err := trace.NewReader(m, int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	m.bytes = 0
	frame, err := newSubject(t.Context(), r, r, trace.Filter{}, Options{}).frame(t.Context(), 400)
	if err != nil || len(frame) < 8*100 || len(frame) > 9*100 || m.bytes > len(file)/20 {
		t.Errorf("a frame of %d bytes, from %d of the trace's %d; error %v", len(frame), m.bytes, len(file), err)
	}
}

func TestAFrameMarksWhatDiffersHoweverRowsAreCut(t *testing.T) {
	inRows := func(length int, values ...float64) *trace.Reader {
		return open(t, record(t, trace.Options{}, func(rec *trace.Recorder) {
			w := rec.Writer()
			s := w.Stream(trace.Series{Kind: trace.Compute, Re: "x", PointRank: 1})
			for i := 0; i < len(values); i += length {
				s.Floats(1, values[i:i+length], []int32{int32(i)}, []int32{1})
			}
			_ = w.Close() // the recorder's Close repeats the error
		}))
	}
	r := inRows(4, 1, math.NaN(), 3, 4)
	for _, length := range []int{4, 2} {
		frame, err := newSubject(t.Context(), r, r, trace.Filter{}, Options{Diff: inRows(length, 1, -math.NaN(), 3, 5)}).frame(t.Context(), 1)
		if err != nil || !bytes.Contains(frame, []byte(`"differs":[{"event":3,"other":"5"}]`)) {
			t.Errorf("rows of %d: %q, error %v", length, frame, err)
		}
	}
}

func BenchmarkHTML(b *testing.B) {
	r := simulate(b, "matmul", 8, domainflow.Mapping{})
	for b.Loop() {
		if err := WriteHTML(b.Context(), io.Discard, r, HTMLOptions{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestJobsAtAnyTickOfAWideBucket(t *testing.T) {
	var events []trace.Event
	for i := range uint64(3000) { // job i is present over ticks 7i to 7i+19
		events = append(events,
			trace.Event{Tick: 7 * i, Kind: trace.Arrival, Resource: trace.Resource{Name: "q"}},
			trace.Event{Tick: 7*i + 20, Kind: trace.Completion, Resource: trace.Resource{Name: "q"}})
	}
	r := open(t, recordEvents(t, events...))
	s, err := takeSurvey(t.Context(), r, r.Info().Ticks)
	if err != nil {
		t.Fatal(err)
	}
	for tick := uint64(0); tick < 21100; tick += 97 {
		var want int64
		for i := range uint64(3000) {
			if 7*i <= tick && tick < 7*i+20 {
				want++
			}
		}
		if jobs, err := s.queues.jobsAt(t.Context(), tick); err != nil || jobs[0] != want {
			t.Fatalf("%v jobs at tick %d, want %d; error %v", jobs, tick, want, err)
		}
	}
}

func TestActivityCountsEachPEOnce(t *testing.T) {
	r := run(t, matmul)
	v, err := newSubject(t.Context(), r, r, trace.Filter{}, Options{}).viewSurvey()
	if err != nil {
		t.Fatal(err)
	}
	want := make([]float32, 7)
	for point := range 2 * 2 * 3 {
		want[1+point/6+point/3%2+point%3]++
	}
	for tick := range want {
		if got := v.Activity[0].Means[tick]; got != want[tick] {
			t.Errorf("%v PEs are active at tick %d, want %v", got, tick, want[tick])
		}
	}
}

func TestNumberingAgreesWithAMap(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	r := open(t, record(t, trace.Options{}, func(rec *trace.Recorder) {
		w := rec.Writer()
		s := w.Stream(trace.Series{Kind: trace.Compute, Re: "x", PERank: 2})
		for tick := range int32(3000) {
			reach := 1 + tick*tick/200 // in the end, beyond any box
			start := []int32{rnd.Int32N(2*reach) - reach, rnd.Int32N(2*reach) - reach}
			s.Floats(uint64(tick), make([]float64, 1+rnd.IntN(9)), start, []int32{rnd.Int32N(5) - 2, rnd.Int32N(5) - 2})
		}
		_ = w.Close() // the recorder's Close repeats the error
	}))
	var n numbering
	want := map[trace.Coord]int32{}
	for row, err := range r.Rows(trace.Filter{}) {
		if err != nil {
			t.Fatal(err)
		}
		for i, got := range n.ofRow(row) {
			pe := row.Event(i).PE
			if _, ok := want[pe]; !ok {
				want[pe] = int32(len(want))
			}
			if got != want[pe] {
				t.Fatalf("%v has the number %d, want %d", pe, got, want[pe])
			}
		}
	}
}

func TestHTMLLimitsAndStopping(t *testing.T) {
	r := open(t, lineTrace(t, 201, trace.Options{}))
	var out bytes.Buffer
	err := WriteHTML(t.Context(), &out, r, HTMLOptions{})
	if err == nil || out.Len() > 0 || !regexp.MustCompile(`20000 events.* 20100.*--ticks, --on`).MatchString(err.Error()) {
		t.Errorf("error %v after %d bytes", err, out.Len())
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	few := HTMLOptions{Filter: trace.Filter{Ticks: &trace.TickRange{Last: 3}}, Progress: func(_, _ int64) { cancel() }}
	if err := WriteHTML(ctx, &out, r, few); !errors.Is(err, context.Canceled) || out.Len() > 0 {
		t.Errorf("when cancelled: error %v after %d bytes", err, out.Len())
	}
}
