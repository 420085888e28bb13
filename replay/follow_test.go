package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/systole/systole/replay/internal/influxtest"
	"github.com/systole/systole/trace"
)

// drawLiveTrace is a colliding trace whose writers start, take turns and close at random.
func drawLiveTrace(t *rapid.T) (*hostTrace, []byte) {
	h := &hostTrace{names: []string{"a", "b"}}
	pool := rapid.SliceOfN(rapid.Custom(h.drawSeries), 1, 4).Draw(t, "series")
	opts := runNamed("r")
	opts.Run.TickLength = rapid.SampledFrom([]trace.Femtoseconds{0, 0, 400 * trace.Picosecond, 3 * trace.Nanosecond}).Draw(t, "tick")
	return h, recordBytes(t, opts, func(rec *trace.Recorder) {
		var open []*trace.Writer
		ticks := map[*trace.Writer]uint64{}
		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			action := rapid.IntRange(0, 19).Draw(t, "action")
			if len(open) == 0 || action == 19 || action == 18 {
				open = append(open, rec.Writer())
			}
			at := rapid.IntRange(0, len(open)-1).Draw(t, "writer")
			w := open[at]
			if action == 17 {
				must(t, w.Close())
				open = slices.Delete(open, at, at+1)
				continue
			}
			ticks[w] += uint64(action % 3 / 2)
			h.drawRow(t, w, rapid.SampledFrom(pool).Draw(t, "series"), ticks[w])
			if action%4 != 3 {
				must(t, w.Flush())
			}
		}
		for _, w := range open {
			must(t, w.Close())
		}
	})
}

// trickle follows a pipe that gives data a little at a time.
func trickle(t tester, data []byte) *trace.Reader {
	in, out := io.Pipe()
	go func() {
		defer out.Close()
		for part := range slices.Chunk(data, 200) {
			_, _ = out.Write(part)
			time.Sleep(50 * time.Microsecond)
		}
	}()
	r, err := trace.FollowStream(context.Background(), in)
	must(t, err)
	return r
}

func sortedLines(text []byte) []string { return slices.Sorted(strings.Lines(string(text))) }

func TestFollowingGivesTheLinesOfALaterReplay(t *testing.T) {
	defer func(usual time.Duration) { roundEvery = usual }(roundEvery)
	roundEvery = 0
	rapid.Check(t, func(t *rapid.T) {
		h, data := drawLiveTrace(t)
		if rapid.Bool().Draw(t, "killed") {
			data = data[:rapid.IntRange(len(data)/2, len(data)).Draw(t, "size")]
		}
		opts := drawLayout(t)
		opts.Start = time.Time{}
		opts.Interval = rapid.Uint64Range(0, 3).Draw(t, "interval")
		if rapid.Bool().Draw(t, "filtered") {
			opts.Filter = h.drawFilter(t)
		}
		var got, want bytes.Buffer
		r := trickle(t, data)
		defer r.Close()
		gotReport, gotErr := Write(context.Background(), &got, r, opts)
		wantReport, wantErr := Write(context.Background(), &want, open(t, data), opts)
		if !slices.Equal(sortedLines(got.Bytes()), sortedLines(want.Bytes())) || gotReport.Sent != wantReport.Sent ||
			(gotErr == nil) != (wantErr == nil) || gotErr != nil && !errors.Is(gotErr, trace.ErrTruncated) {
			t.Fatalf("followed, with %v:\n%s\nreplayed, with %v:\n%s", gotErr, &got, wantErr, &want)
		}
		decode(t, got.Bytes())
	})
}

// A liveFile is a trace that is being recorded.
type liveFile struct {
	t    *testing.T
	path string
}

// A liveRun is a liveFile that this process records.
type liveRun struct {
	*trace.Recorder
	liveFile
}

func startRun(t *testing.T, opts trace.Options) *liveRun {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.dft")
	rec, err := trace.Create(path, opts)
	must(t, err)
	t.Cleanup(func() { _ = rec.Close() })
	return &liveRun{rec, liveFile{t, path}}
}

// compute records a row of eight values in each of some ticks.
func compute(w *trace.Writer, domain string, first, last uint64) {
	for tick := first; tick <= last; tick++ {
		w.Stream(trace.Series{Kind: trace.Compute, Domain: domain, Re: "x", PERank: 1, PointRank: 2}).
			Floats(tick, slices.Repeat([]float64{float64(tick)}, 8), []int32{0, int32(tick), 0}, []int32{1, 0, 1})
	}
}

// follow sends the run to a server, and returns a function that waits for the outcome.
func (f liveFile) follow(ctx context.Context, server Server, opts Options) func() (*Report, error) {
	r, err := trace.Follow(ctx, f.path)
	must(f.t, err)
	var report *Report
	var done sync.WaitGroup
	done.Go(func() {
		defer r.Close()
		report, err = Send(ctx, server, r, opts)
	})
	f.t.Cleanup(done.Wait)
	return func() (*Report, error) {
		done.Wait()
		return report, err
	}
}

func (f liveFile) reader() *trace.Reader {
	data, err := os.ReadFile(f.path)
	must(f.t, err)
	return open(f.t, data)
}

// awaitPoints waits until a measurement of the database d has n points.
func awaitPoints(t *testing.T, d *influxtest.Daemon, table string, n int) {
	t.Helper()
	began := time.Now()
	for len(d.Query("d", "SELECT * FROM "+table)) < n {
		if time.Since(began) > time.Minute {
			t.Fatalf("%s never had %d points", table, n)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// checkAsReplayed requires that the database d holds just what a replay of r gives another.
func checkAsReplayed(t *testing.T, d *influxtest.Daemon, r *trace.Reader, opts Options) {
	t.Helper()
	for _, database := range []string{"afterwards", "d"} { // the second must change nothing
		if report, err := Send(t.Context(), Server{URL: d.URL, Database: database}, r, opts); err != nil && !isOnlyCut(err) || *report.Stored != report.Sent {
			t.Fatalf("replaying into %s: %+v, %v", database, report, err)
		}
		if got, want := stored(d, "d", "r"), stored(d, "afterwards", "r"); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("following stored %d points:\n%v\nand a replay %d:\n%v", len(got), got, len(want), want)
		}
	}
}

func startWatching(t *testing.T) (*influxtest.Daemon, Server, Options) {
	t.Helper()
	d, server := startDaemon(t, influxtest.Settings{})
	d.Query("", "CREATE DATABASE d")
	return d, server, Options{Schema: Compact, Interval: 4}
}

func TestFollowAPipeline(t *testing.T) {
	d, server, opts := startWatching(t)
	run := startRun(t, runNamed("r"))
	outcome := run.follow(t.Context(), server, opts)
	for i, domain := range []string{"first", "second"} {
		w := run.Writer()
		compute(w, domain, 0, 9)
		must(t, w.Flush())
		awaitPoints(t, d, eventTable, 160*i+80)
		compute(w, domain, 9, 18)
		must(t, w.Close())
	}
	must(t, run.Close())
	report, err := outcome()
	must(t, err)
	if *report.Stored != report.Sent || report.Sent.Events != 320 {
		t.Errorf("the report is %+v", report)
	}
	checkAsReplayed(t, d, run.reader(), opts)
}

func TestValuesThatWaitAreSentWhenTheWriterDies(t *testing.T) {
	d, server, opts := startWatching(t)
	run := startRun(t, runNamed("r"))
	outcome := run.follow(t.Context(), server, opts)
	slow, fast := run.Writer(), run.Writer()
	compute(slow, "", 0, 4)
	compute(fast, "", 0, 9)
	must(t, errors.Join(slow.Flush(), fast.Flush()))
	awaitPoints(t, d, eventTable, 40+32)
	wantError(t, run.Close(), "writers open") // which leaves the file as a kill does
	report, err := outcome()
	if !isOnlyCut(err) || errors.Is(err, ErrMiscount) || report.Stored.Events != 120 {
		t.Errorf("got %+v and %v", report, err)
	}
	checkAsReplayed(t, d, run.reader(), opts)
}

func TestAGrowingFileCanBeReplayedAgain(t *testing.T) {
	d, server, opts := startWatching(t)
	run := startRun(t, runNamed("r"))
	for _, domain := range []string{"first", "second"} {
		w := run.Writer()
		compute(w, domain, 0, 9)
		must(t, w.Flush())
		if _, err := Send(t.Context(), server, run.reader(), opts); !isOnlyCut(err) || errors.Is(err, ErrMiscount) {
			t.Fatalf("a replay of the growing file gives %v", err)
		}
		compute(w, domain, 9, 12)
		must(t, w.Close())
	}
	outcome := run.follow(t.Context(), server, opts)
	must(t, run.Close())
	_, err := outcome()
	must(t, err)
	checkAsReplayed(t, d, run.reader(), opts)
}

// The second writer's positions would change as the first caught up.
func TestAnUnsettledCutIsNotMixedWithTheRest(t *testing.T) {
	_, server, opts := startWatching(t)
	run := startRun(t, runNamed("r"))
	slow, fast := run.Writer(), run.Writer()
	compute(fast, "", 0, 9)
	must(t, fast.Flush())
	if _, err := Send(t.Context(), server, run.reader(), opts); !isOnlyCut(err) {
		t.Fatalf("a replay of the growing file gives %v", err)
	}
	compute(slow, "", 0, 9)
	must(t, errors.Join(slow.Close(), fast.Close()))
	_, err := run.follow(t.Context(), server, opts)()
	wantError(t, err, "other events")
}

func TestFollowingStopsAtWhatItCannotStore(t *testing.T) {
	data := recordBytes(t, trace.Options{RingBytes: 4096}, product(30))
	damaged := slices.Clone(data)
	damaged[len(data)/2] ^= 1
	for want, c := range map[string]struct {
		data    []byte
		version string
		opts    Options
		then    func(path string) error
	}{
		"needs a stride":              {data, "", Options{Schema: Compact, Stride: 100}, nil},
		"InfluxDB 3 Core allows 2000": {data, "3.10.1", Options{}, nil},
		"the trace is damaged":        {damaged, "", Options{Schema: Compact}, nil},
		"the trace was replaced":      {data, "", Options{Schema: Compact}, func(path string) error { return os.Truncate(path, 0) }},
	} {
		path := filepath.Join(t.TempDir(), "run.dft")
		must(t, os.WriteFile(path, c.data[:len(data)-1], 0o600))
		r, err := trace.Follow(t.Context(), path)
		must(t, err)
		if c.then != nil {
			c.opts.Progress = func(int64, int64) { _ = c.then(path) }
		}
		_, err = Send(t.Context(), (&mock{version: c.version}).start(t), r, c.opts)
		wantError(t, err, want)
		must(t, r.Close())
		if errors.Is(err, ErrRefused) {
			t.Errorf("%v is marked as if nothing had been sent", err)
		}
	}
}
