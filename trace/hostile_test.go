package trace_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

const bareSeries = `{"kind":"compute","re":"a","type":"float64"}`

var seriesZero = text(typeSeries, `{"first":0,"series":[`+bareSeries+`]}`)

// rows returns a chunk of events of series 0, whose records are the given numbers.
func rows(h head, records ...uint64) piece {
	h.Type, h.Counts[trace.Compute] = typeEvents, max(h.Counts[trace.Compute], 1)
	payload := make([]byte, 8*min(h.Values, 8))
	if h.Revision > 0 {
		payload = make([]byte, h.Values)
	}
	for _, x := range records {
		payload = binary.AppendUvarint(payload, x)
	}
	return piece{head: h, payload: payload}
}

// viaMemo returns a file with one block of series 0 in a memo of 32 cells. The fields
// are its shape, its address, its pitch and its margins, as they are stored.
func viaMemo(events, stored uint32, fields ...uint64) []byte {
	const form, flags = 4, 2 | 32 | 64
	h := head{Revision: 1, Memo: 32 * 8, Values: 8 * stored, Counts: [5]uint32{1: events}}
	return forge(seriesZero, rows(h, append([]uint64{form, flags}, fields...)...))
}

// overlapping returns headers that each claim half of the file as their payload.
func overlapping(n int) []byte {
	data := join(text(typeRun, "{}"))
	for i := range n {
		data = append(data, head{Type: typeLoss, File: 7, Sequence: uint64(i + 1), Length: uint32(n*headerSize + 1)}.bytes()...)
	}
	return append(data, make([]byte, n*headerSize+1)...)
}

// stuttering returns small chunks with a stray byte after each.
func stuttering(n int) []byte {
	data := join(text(typeRun, "{}"))
	for i := range n {
		data = append(append(data, head{Type: 200, File: 7, Sequence: uint64(i + 1)}.bytes()...), 0)
	}
	return data
}

// interleaved returns a long group, then chunks that leave it and return to it by turns.
func interleaved(n uint64) []byte {
	pieces := []piece{seriesZero}
	for i := range 2 * n {
		h := head{Number: i, Memo: 1, Values: 1}
		if i >= n && i%2 == 0 {
			h.Group = i
		}
		pieces = append(pieces, rows(h, 1, 0))
	}
	return forge(pieces...)
}

func TestHostileFilesCostLittle(t *testing.T) {
	many := func(item string) string { return strings.Repeat(item+",", 200000) + item }
	operation := func(record string) piece { return text(typeOperation, record) }
	begin, end := operation(`{"event":"begin","id":1,"name":"a"}`), operation(`{"event":"end","id":1,"status":"failed"}`)
	for name, data := range map[string][]byte{
		"the longest length":    append(preamble(1), head{Type: typeRun, Length: 1 << 26}.bytes()...),
		"too long a length":     append(preamble(1), head{Type: typeRun, Length: math.MaxUint32}.bytes()...),
		"overlapping chunks":    overlapping(2000),
		"constant resyncing":    stuttering(2000),
		"nothing but magic":     append(preamble(1), strings.Repeat("DFTc", 50000)...),
		"interleaved groups":    interleaved(500),
		"no run":                join(text(typeEnd, string(make([]byte, 16)))),
		"two runs":              forge(text(typeRun, "{}")),
		"an early end":          forge(text(typeEnd, string(make([]byte, 16))), text(typeIndex, "")),
		"empty mappings":        join(text(typeRun, `{"run":{"mappings":[`+many("{}")+`]}}`)),
		"empty series":          forge(text(typeSeries, `{"series":[`+many("{}")+`]}`)),
		"numbers for series":    forge(text(typeSeries, `{"series":[`+many("0")+`],"series":[]}`)),
		"deep JSON":             forge(text(typeLoss, strings.Repeat("[", 200000))),
		"a huge series id":      forge(text(typeSeries, `{"first":16777215,"series":[`+bareSeries+`]}`)),
		"a negative series id":  forge(text(typeSeries, `{"first":-1,"series":[`+bareSeries+`]}`)),
		"a series redefined":    forge(seriesZero, text(typeSeries, `{"series":[{"kind":"eject","re":"b","type":"int8"}]}`)),
		"a huge rank":           forge(text(typeSeries, `{"series":[{"kind":"eject","re":"a","pe_rank":1000000000}]}`)),
		"a huge id in a record": forge(seriesZero, rows(head{Values: 1}, math.MaxUint64)),
		"too many values":       forge(seriesZero, rows(head{Values: math.MaxUint32}, 0)),
		"too many events":       forge(seriesZero, rows(head{Values: 1, Counts: [5]uint32{1: math.MaxUint32}}, 0)),
		"unused values":         forge(seriesZero, rows(head{Values: 2}, 0)),
		"an unearned memo":      forge(seriesZero, rows(head{Values: 1, Memo: 1 << 22}, 0)),
		"a huge row":            forge(seriesZero, rows(head{Values: 1}, 2, 0, 1<<40)),
		"a row past the memo":   forge(seriesZero, rows(head{Values: 1, Memo: 8}, 6, 0, 1, math.MaxUint64-1, 0, 1)),
		"ends that overlap":     forge(seriesZero, rows(head{Values: 1, Memo: 8}, 6, 0, 1, 0, 2, math.MaxUint64)),
		"a block with no shape": forge(seriesZero, rows(head{Revision: 1, Values: 8}, 4, 0)),
		"a huge block":          viaMemo(1, 1, 4096, 4096, 0, 0, 4096, 0, 0, 0, 0),
		"a row of no events":    viaMemo(1, 1, 2, 1, 1, 0, 1, 1, 0, 0, 0),
		"a block past the memo": viaMemo(4, 2, 2, 2, 0, 0, 31, 1, 0, 0, 0),
		"a negative address":    viaMemo(4, 2, 2, 2, 0, 1, 2, 1, 0, 0, 0),
		"rows that overlap":     viaMemo(4, 2, 2, 2, 0, 0, 1, 1, 0, 0, 0),
		"too high margins":      viaMemo(4, 6, 2, 2, 0, 0, 2, 2, 1, 0, 0),
		"too wide margins":      viaMemo(4, 6, 2, 2, 0, 0, 2, 0, 0, 2, 1),
		"a tick out of range":   forge(seriesZero, rows(head{Values: 1}, 1, 2)),
		"a tick that goes back": forge(seriesZero, rows(head{Values: 1, Last: 9}, 1, 10), rows(head{Number: 1, Values: 1, Last: 9}, 1, 8)),
		"a huge tally name":     forge(text(typeTally, "\x00\x00\x00\x01\xff\xff\xff\xff\x07")),
		"a huge tally rank":     forge(text(typeTally, "\x00\x00\x00\x7e")),
		"an unknown cause":      forge(text(typeLoss, `{"cause":9,"events":1}`)),
		"an unknown operation":  forge(operation(`{"event":"pause","id":1}`)),
		"its own parent":        forge(operation(`{"event":"begin","id":1,"parent":1}`)),
		"begun twice":           forge(begin, begin),
		"ended twice":           forge(begin, end, end),
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			r, file := openSpied(t, data)
			_, err := r.Verify()
			runtime.ReadMemStats(&after)
			wantError(t, err, "(at byte")
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(20*len(data)+64<<10) || file.bytes > 10*len(data) {
				t.Errorf("a file of %d bytes took %d of memory and %d of reading", len(data), allocated, file.bytes)
			}
		})
	}
	// The forgeries fail for their own reasons: this one is sound.
	_, err := open(t, forge(seriesZero, rows(head{Values: 1, Memo: 8}, 6, 0, 1, 0, 0, 1), begin, end)).Verify()
	ok(t, err)
	_, err = open(t, viaMemo(4, 2, 2, 2, 0, 0, 30, 1, 0, 0, 0)).Verify()
	ok(t, err)
}

// readAll reads a file in every way, and holds the ways to each other.
func readAll(t *testing.T, data []byte) {
	r, err := newReader(data)
	if err != nil {
		return
	}
	info, damage := r.Verify()
	_ = fmt.Sprint(info.Caveats())
	_, tallyErr := r.Tally()
	_, opsErr := r.Operations()
	if info.Complete != (damage == nil) || damage == nil && (tallyErr != nil || opsErr != nil || info.Events != r.Info().Events) {
		t.Fatalf("Verify gives %+v, %v; the tally %v and the operations %v", info, damage, tallyErr, opsErr)
	}
	some := trace.Filter{Ticks: &trace.TickRange{First: 2, Last: 7}, PEs: []trace.CoordRange{{First: 0, Last: 3}}}
	var all, matching, selected, tick uint64
	for e, err := range r.Events(trace.Filter{}) {
		if err != nil && damage == nil || err == nil && e.Kind.HasValue() && e.Tick < tick && damage == nil {
			t.Fatalf("a verified trace gives %v, %v after tick %d", e, err, tick)
		}
		if err != nil || all > 1e5 {
			damage = trace.ErrDamaged
			break
		}
		all++
		if some.Match(e) {
			matching++
		}
		if e.Kind.HasValue() {
			tick = e.Tick
		}
	}
	for row, err := range r.Rows(some) {
		if err == nil {
			selected += uint64(row.Len())
		}
	}
	if damage == nil && (all != info.Events.Total() || selected != matching) {
		t.Fatalf("%d events of %d, and %d selected of %d that match", all, info.Events.Total(), selected, matching)
	}
}

func addSamples(f *testing.F) {
	s := newSample(f)
	f.Add(s.data)
	f.Add(join(slices.DeleteFunc(s.pieces, func(p piece) bool { return p.Type == typeIndex })...))
	f.Add(record(f, trace.Options{}, newDice(5).scripts(2, 6)...))
	f.Add(record(f, trace.Options{}, newDice(5).array(6, 4, trace.Int16, alongRows)))
	f.Add(viaMemo(7, 5, 2, 3, 2, 0, 8, 1, 0, 1, 1))
	f.Add(forge(seriesZero, rows(head{Values: 1, Memo: 8}, 6, 0, 1, 0, 0, 1)))
}

func FuzzReader(f *testing.F) {
	addSamples(f)
	f.Fuzz(readAll)
}

// FuzzDecoder puts the checksums right, so that changes reach what lies behind them.
func FuzzDecoder(f *testing.F) {
	addSamples(f)
	f.Fuzz(func(t *testing.T, data []byte) { readAll(t, join(split(data)...)) })
}
