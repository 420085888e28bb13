package trace_test

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/systole/systole/trace"
)

// selects is the meaning of a filter, written out.
func selects(f trace.Filter) func(*trace.Event) bool {
	return func(e *trace.Event) bool {
		pe := append(slices.Clone(e.PE.Slice()), make([]int32, len(f.PEs))...)
		for i, r := range f.PEs {
			if pe[i] < r.First || pe[i] > r.Last {
				return false
			}
		}
		valued := e.Kind != trace.Arrival && e.Kind != trace.Completion
		return (f.Ticks == nil || f.Ticks.First <= e.Tick && e.Tick <= f.Ticks.Last) &&
			(f.Kinds == nil || slices.Contains(f.Kinds, e.Kind)) &&
			(f.Domains == nil || slices.Contains(f.Domains, e.Domain)) &&
			(f.Res == nil || valued && slices.Contains(f.Res, e.Re)) &&
			(f.Elements == nil || valued && slices.ContainsFunc(f.Elements, func(x trace.Element) bool {
				return x.Name == e.Element.Name && (x.Index.Rank() == 0 || x.Index == e.Element.Index)
			}))
	}
}

// filter returns one or a few conditions, drawn from the events so that some pass.
func (d dice) filter(s script) (f trace.Filter) {
	some := func() trace.Event {
		c := pick(d, s...)
		return c.event(d.IntN(len(c.bits)))
	}
	for range pick(d, 1, 1, 2, 3) {
		switch e := some(); d.IntN(7) {
		case 0:
			f.Ticks = &trace.TickRange{First: e.Tick, Last: pick(d, e.Tick, e.Tick+5, some().Tick, math.MaxUint64)}
		case 1, 2:
			f.PEs = nil
			for _, x := range append(e.PE.Slice(), 0, 0)[:1+d.IntN(2)] {
				f.PEs = append(f.PEs, trace.CoordRange{First: pick(d, x, x-2, math.MinInt32), Last: pick(d, x, x+5, math.MaxInt32)})
			}
		case 3:
			f.Kinds = []trace.Kind{e.Kind, some().Kind}
		case 4:
			f.Domains = []string{e.Domain, "other"}
		case 5:
			f.Res = []string{e.Re} // empty for a mark, which it must not select
		case 6:
			f.Elements = []trace.Element{{Name: pick(d, "B", "none", "none")}}
			for range 30 {
				if x := some().Element; x.Name != "" && x.Name == e.Element.Name && len(x.Name) == 1 {
					f.Elements = append(f.Elements, x)
				}
			}
		}
	}
	return f
}

func TestFilters(t *testing.T) {
	var passed, all uint64
	eachSeed(t, 40, func(t *testing.T, d dice, opts trace.Options, scripts []script) {
		scripts = append(scripts, d.forwarding(len(scripts), 10, 12))
		r := open(t, record(t, opts, scripts...))
		for range 6 {
			opts.Filter = d.filter(slices.Concat(scripts...))
			t.Log(opts.Filter)
			want := sent{scripts: scripts, keep: selects(opts.Filter)}
			n, err := want.compare(t, r.Events(opts.Filter))
			ok(t, err)
			passed, all = passed+n, all+countEvents(scripts...)

			info := want.check(t, record(t, opts, scripts...))
			if info.Events.Lost != 0 || !reflect.DeepEqual(info.Filter, opts.Filter) || len(info.Caveats()) != 1 {
				t.Fatalf("after filtering at the source, info is %+v", info)
			}
			for e, err := range r.Events(trace.Filter{}) {
				ok(t, err)
				if opts.Filter.Match(e) != want.keep(e) {
					t.Fatalf("Match is wrong about %s", e.AppendJSON(nil))
				}
			}
		}
	})
	if passed < all/20 || passed > all/2 {
		t.Errorf("%d of %d events passed, which tests little", passed, all)
	}
}

func TestFilterFollowsCoordinatesThatWrap(t *testing.T) {
	series := &trace.Series{Kind: trace.Compute, Domain: domain(0), Re: "a", PERank: 1}
	s := script{{series: series, bits: []uint64{1, 2, 3, 4}, start: []int32{math.MaxInt32 - 1}, step: []int32{1}}}
	f := trace.Filter{PEs: []trace.CoordRange{{First: math.MinInt32, Last: 0}}}
	if info := (sent{scripts: []script{s}, keep: selects(f)}).check(t, record(t, trace.Options{Filter: f}, s)); info.Events.Compute != 2 {
		t.Errorf("%d events passed, want 2", info.Events.Compute)
	}
}

func TestFilterIsCopied(t *testing.T) {
	f := trace.Filter{Ticks: &trace.TickRange{Last: 2}, Res: []string{"n"}}
	rec := newRecorder(t, new(trace.Memory), trace.Options{Filter: f})
	f.Ticks.Last, f.Res[0], rec.Filter().Ticks.Last = 9, "other", 9
	ok(t, play(rec, counting(0, 10)))
	ok(t, rec.Close())
	if got := rec.Events().Total(); got != 3 {
		t.Errorf("%d events passed, want 3", got)
	}
}

func TestFilterString(t *testing.T) {
	f := trace.Filter{
		Ticks: &trace.TickRange{First: 5, Last: math.MaxUint64},
		PEs:   []trace.CoordRange{{First: 1, Last: 4}, {First: 2, Last: 2}, {First: math.MinInt32, Last: 0}},
		Kinds: []trace.Kind{trace.Eject}, Res: []string{"a"}, Elements: []trace.Element{{Name: "A", Index: trace.At(1, 1)}},
	}
	want := `all events; ticks 5:, PEs 1:4,2,:0, kinds eject, recurrences "a", elements "A(1,1)"`
	if got := fmt.Sprint(trace.Filter{}, "; ", f); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// spy notes the reads of a file.
type spy struct {
	*bytes.Reader
	offsets []int
	bytes   int
}

func (s *spy) ReadAt(p []byte, offset int64) (int, error) {
	s.offsets, s.bytes = append(s.offsets, int(offset)), s.bytes+len(p)
	return s.Reader.ReadAt(p, offset)
}

func openSpied(t *testing.T, data []byte) (*trace.Reader, *spy) {
	t.Helper()
	file := &spy{Reader: bytes.NewReader(data)}
	r, err := trace.NewReader(file, file.Size())
	ok(t, err)
	return r, file
}

func TestSeekReadsOnlyTheChunksNeeded(t *testing.T) {
	for name, s := range map[string]script{"plain": counting(0, 50000), "memo": manyGroups()} {
		t.Run(name, func(t *testing.T) {
			data := record(t, trace.Options{RingBytes: 64 << 10}, s)
			r, file := openSpied(t, data)
			if file.bytes > len(data)/20 {
				t.Errorf("opening read %d of %d bytes", file.bytes, len(data))
			}
			last, pieces := s[len(s)-1].tick, split(data)
			for _, first := range []uint64{0, last / 3, 2 * last / 3, last, last + 1} {
				ticks := trace.TickRange{First: first, Last: first + 3}
				within := slices.DeleteFunc(slices.Clone(s), func(c call) bool { return c.tick < ticks.First || c.tick > ticks.Last })
				file.offsets = nil
				_, err := sent{scripts: []script{within}}.compare(t, r.Events(trace.Filter{Ticks: &ticks}))
				ok(t, err)
				slices.Sort(file.offsets)
				if want := needed(pieces, ticks); !slices.Equal(file.offsets, want) || len(want) > len(pieces)/2 {
					t.Errorf("ticks %v: read at %v, want %v", ticks, file.offsets, want)
				}
			}
		})
	}
}

// needed returns the offsets of one writer's chunks that hold some ticks, and of those they lean on.
func needed(pieces []piece, ticks trace.TickRange) (offsets []int) {
	for i, p := range pieces {
		if slices.ContainsFunc(pieces[i:], func(q piece) bool {
			return q.Type == typeEvents && q.First <= ticks.Last && q.Last >= ticks.First &&
				(q.offset == p.offset || q.Group == p.Group && q.Memo > 0 && p.Memo > 0)
		}) {
			offsets = append(offsets, p.offset)
		}
	}
	return offsets
}
