package replay

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/systole/systole/replay/internal/influxtest"
	"github.com/systole/systole/trace"
)

func TestTickLengthGivesSimulatedTime(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{})
	for _, picoseconds := range []int64{1, 400, 1000, 2500, 1e6} {
		for _, schema := range []Schema{Element, Compact} {
			id := fmt.Sprint(schema, picoseconds)
			opts := runNamed(id)
			opts.Run.TickLength = trace.Femtoseconds(picoseconds) * trace.Picosecond
			r := record(t, opts, func(rec *trace.Recorder) {
				product(3)(rec)
				job := trace.Event{Kind: trace.Arrival, Tick: 4001, Resource: trace.Resource{Name: "q"}}
				events(job, job, job)(rec)
			})
			some := trace.Filter{Ticks: &trace.TickRange{First: 2, Last: 3}}
			for _, f := range []trace.Filter{{}, some} {
				for _, q := range deliver(t, server, r, Options{Schema: schema, Interval: 500, Filter: f}).Queries {
					if len(d.Query("d", q.Text)) == 0 {
						t.Errorf("%s finds nothing", q.Text)
					}
				}
			}
			points := slices.DeleteFunc(stored(d, "d", id), func(p point) bool { return p.Columns["kind"] == "" })
			for _, p := range points {
				tick, _ := strconv.ParseInt(p.Columns["tick"], 10, 64)
				at, _ := strconv.ParseInt(p.Columns["time"], 10, 64)
				if begins := tick * picoseconds / 1000; tick == 0 || at < begins || at > begins && at >= (tick+1)*picoseconds/1000 {
					t.Fatalf("at %d ps a tick, %v is not in its tick", picoseconds, p)
				}
			}
			if len(points) != 81+3 {
				t.Errorf("%s: %d events are stored", id, len(points))
			}
			if schema == Compact {
				_, err := Send(t.Context(), server, r, Options{Schema: Compact, Stride: 1000})
				wantError(t, err, "and no --stride")
			}
		}
	}
}

func TestSimulatedTimeCanOverflow(t *testing.T) {
	opts := runNamed("r")
	opts.Run.TickLength = trace.Second
	r := record(t, opts, events(trace.Event{Tick: math.MaxInt64 / 1000, Re: "a"}))
	_, err := Write(t.Context(), nil, r, Options{})
	wantError(t, err, "overflows int64, at 1 s a tick")
	checkEvents(t, decode(t, written(t, r, Options{Schema: Compact, Stride: 10})), Options{Schema: Compact, Stride: 10}, eventsIn(r))
}
