package trace_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/systole/systole/trace"
)

// A sample is a small trace with every type of chunk and every form of record.
type sample struct {
	data    []byte
	pieces  []piece
	scripts []script
	tally   trace.Tally
}

func newSample(t testing.TB) *sample {
	t.Helper()
	d := newDice(1)
	mark := call{series: &trace.Series{Kind: trace.Arrival, Resource: trace.Resource{Domain: domain(1)}}, tick: 9, bits: []uint64{0}}
	s := &sample{scripts: []script{d.forwarding(0, 3, 8), append(counting(1, 8), mark)}, tally: d.tally(2)}
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{Run: trace.Run{ID: "sample", Start: moment(0).Time}})
	op := rec.Begin("op", 0, moment(1))
	a, b := rec.Writer(), rec.Writer()
	for i := range 3 {
		s.scripts[0][5*i:][:5].send(a)
		ok(t, a.Flush())
		s.scripts[1][3*i:][:3].send(b)
		ok(t, b.Flush())
	}
	b.Stream(*mark.series).Float(0, 0) // for a loss
	rec.End(op, trace.Completed, moment(2))
	rec.SetTally(s.tally)
	wantError(t, errors.Join(a.Close(), b.Close(), rec.Close()), "takes marks")

	s.data, s.pieces = file.Bytes(), split(file.Bytes())
	sent{scripts: s.scripts}.check(t, s.data)
	for typ := range uint8(typeEnd) {
		if !slices.ContainsFunc(s.pieces, func(p piece) bool { return p.Type == typ+1 && (p.Type != typeEvents || p.Memo > 0) }) {
			t.Fatalf("the sample has no chunk of type %d", typ+1)
		}
	}
	return s
}

// survivors counts the events outside the chunks that are hit and those that lean on them.
func (s *sample) survivors(hit func(*piece) bool) (n uint64) {
	spoilt := map[uint32]bool{} // by writer; the sample has one group
	for _, p := range s.pieces {
		if hit(&p) {
			spoilt[p.Writer] = spoilt[p.Writer] || p.Memo > 0
		} else if p.Memo == 0 || !spoilt[p.Writer] {
			n += p.events()
		}
	}
	return n
}

func (s *sample) pieceAt(offset int) piece {
	if i := slices.IndexFunc(s.pieces, func(p piece) bool { return p.offset <= offset && offset < p.end() }); i >= 0 {
		return s.pieces[i]
	}
	return piece{}
}

// salvage checks that a changed sample never reads as whole or as anything that
// was not sent. It returns the number of events read and the first fault.
func (s *sample) salvage(t *testing.T, data []byte) (uint64, *trace.FileError) {
	t.Helper()
	var n uint64
	r, err := newReader(data)
	if err == nil {
		var info trace.Info
		var eventsErr error
		info, err = r.Verify()
		n, eventsErr = sent{scripts: s.scripts, gaps: true}.compare(t, r.Events(trace.Filter{}))
		if info.Complete || info.Events.Total() > n || n < countEvents(s.scripts...) && eventsErr == nil {
			t.Fatalf("%d events end in %v, and Verify gives %+v", n, eventsErr, info)
		}
		if tally, err := r.Tally(); !sameTally(tally, &s.tally) && (tally != nil || err == nil) {
			t.Fatalf("the tally is %+v, %v", tally, err)
		}
		if ops, err := r.Operations(); err == nil && (len(ops) != 1 || ops[0].Status != trace.Completed) {
			t.Fatalf("the operations are %+v, with no error", ops)
		}
	}
	fault, found := errors.AsType[*trace.FileError](err)
	if !found {
		t.Fatalf("the error is %v, want a FileError", err)
	}
	wantError(t, err, fmt.Sprintf("at byte %d", fault.Offset))
	return n, fault
}

// eachByte runs a check at each offset of the sample, and names the one that fails.
func (s *sample) eachByte(t *testing.T, from, stride int, check func(at int)) {
	at := from
	defer func() {
		if t.Failed() {
			t.Logf("at byte %d, in a chunk of type %d at %d", at, s.pieceAt(at).Type, s.pieceAt(at).offset)
		}
	}()
	for ; at < len(s.data); at += stride {
		check(at)
	}
}

func TestCutAtEveryByte(t *testing.T) {
	s := newSample(t)
	s.eachByte(t, 0, 1, func(at int) {
		n, fault := s.salvage(t, s.data[:at])
		want, offset := s.survivors(func(p *piece) bool { return p.end() > at }), s.pieceAt(at).offset
		if at < preambleSize {
			offset = at
		}
		if n != want || !errors.Is(fault, trace.ErrTruncated) || fault.Offset != int64(offset) {
			t.Fatalf("%d events and %v, want %d and a cut at %d", n, fault, want, offset)
		}
	})
}

func TestFlipABitInEveryByte(t *testing.T) {
	s := newSample(t)
	index := s.pieces[len(s.pieces)-2]
	s.eachByte(t, 0, 1, func(at int) {
		data, hit := slices.Clone(s.data), s.pieceAt(at)
		data[at] ^= 1 << (at % 7)
		want := s.survivors(func(p *piece) bool { return p.offset == hit.offset })
		n, fault := s.salvage(t, data)
		if n != want || !errors.Is(fault, trace.ErrDamaged) || fault.Offset != int64(hit.offset) {
			t.Fatalf("%d events and %v, want %d and damage at %d", n, fault, want, hit.offset)
		}
		if at < index.offset && at%3 == 0 { // and as a scan finds it
			if n, _ := s.salvage(t, data[:index.offset]); n != want {
				t.Fatalf("%d events without the index, want %d", n, want)
			}
		}
	})
}

func TestBytesInsertedAndRemoved(t *testing.T) {
	s := newSample(t)
	s.eachByte(t, preambleSize, 13, func(at int) {
		for _, size := range []int{1, 150} {
			n, _ := s.salvage(t, slices.Concat(s.data[:at], bytes.Repeat([]byte("DFTc"), size)[:size], s.data[at:]))
			if want := s.survivors(func(p *piece) bool { return p.offset < at && at < p.end() }); n < want {
				t.Fatalf("%d events after inserting %d bytes, want %d", n, size, want)
			}
			n, _ = s.salvage(t, slices.Concat(s.data[:at], s.data[min(at+size, len(s.data)):]))
			if want := s.survivors(func(p *piece) bool { return p.offset < at+size && at < p.end() }); n < want {
				t.Fatalf("%d events after removing %d bytes, want %d", n, size, want)
			}
		}
	})
}

func TestSalvageAfterAChunkThatNowRunsPastTheEnd(t *testing.T) {
	scripts := []script{counting(0, 900), counting(1, 3)}
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{})
	ok(t, errors.Join(play(rec, scripts[0]), play(rec, scripts[1]), rec.Close()))
	r := open(t, slices.Concat(file.Bytes()[:1000], file.Bytes()[8000:]))
	_, err := sent{scripts: []script{nil, scripts[1]}}.compare(t, r.Events(trace.Filter{}))
	wantError(t, err, "a chunk has bytes missing; it held 900 events in ticks 0:899")
}

func TestChunksRepeatedMissingAndSwapped(t *testing.T) {
	s := newSample(t)
	for i, p := range s.pieces {
		before, chunk, after := s.data[:p.offset], s.data[p.offset:p.end()], s.data[p.end():]
		if n, _ := s.salvage(t, slices.Concat(before, chunk, chunk, after)); n != countEvents(s.scripts...) {
			t.Errorf("%d events with chunk %d repeated", n, i)
		}
		if n, _ := s.salvage(t, slices.Concat(before, after)); n != s.survivors(func(q *piece) bool { return q.offset == p.offset }) {
			t.Errorf("%d events with chunk %d missing", n, i)
		}
		if len(after) > 0 {
			next := s.pieces[i+1].end()
			n, _ := s.salvage(t, slices.Concat(before, s.data[p.end():next], chunk, s.data[next:]))
			if n < s.survivors(func(q *piece) bool { return q.offset == p.offset || q.end() == next }) {
				t.Errorf("%d events with chunk %d after the next", n, i)
			}
		}
	}
}

func TestTwoTracesInOneFile(t *testing.T) {
	s := newSample(t)
	for _, second := range [][]byte{s.data, record(t, trace.Options{RingBytes: tinyRing}, counting(5, 200))} {
		n, fault := s.salvage(t, slices.Concat(s.data, second))
		if n != countEvents(s.scripts...) || fault.Offset != int64(len(s.data)) {
			t.Errorf("%d events and %v", n, fault)
		}
	}
	// As when a longer trace is written over without being truncated.
	other := newSample(t).data
	for _, p := range s.pieces[1:] {
		if n, _ := s.salvage(t, slices.Concat(s.data[:p.offset], other[p.offset:])); n != s.survivors(func(q *piece) bool { return q.offset >= p.offset }) {
			t.Errorf("%d events with another trace from byte %d on", n, p.offset)
		}
	}
}

func TestDamageCostsOnlyItsOwnGroup(t *testing.T) {
	data := record(t, trace.Options{RingBytes: 256 << 10}, manyGroups())
	events := slices.DeleteFunc(split(data), func(p piece) bool { return p.Type != typeEvents })
	hit := slices.IndexFunc(events, func(p piece) bool { return p.Number == p.Group+2 }) - 1
	data[events[hit].end()-1]++
	var want uint64
	for i, p := range events {
		if i < hit || p.Group != events[hit].Group {
			want += p.events()
		}
	}
	info, err := open(t, data).Verify()
	wantError(t, err, "depends on an earlier one that is damaged")
	if info.Events.Total() != want {
		t.Errorf("%d events can be read, want %d", info.Events.Total(), want)
	}
}

func TestDamageToAShortTraceCostsAPart(t *testing.T) {
	s := newDice(1).forwarding(0, 400, 16)
	data := record(t, trace.Options{}, s)
	for _, at := range []int{len(data) / 10, len(data) / 2, len(data) * 8 / 10} {
		damaged := slices.Clone(data)
		damaged[at]++
		if info, err := open(t, damaged).Verify(); err == nil || info.Events.Total() < countEvents(s)*2/3 {
			t.Errorf("with byte %d of %d damaged, %d of %d events can be read: %v", at, len(data), info.Events.Total(), countEvents(s), err)
		}
	}
}

func TestNewerFilesAreRefused(t *testing.T) {
	s := newSample(t)
	for want, data := range map[string][]byte{
		"format version 3": slices.Concat(preamble(3), s.data[preambleSize:]),
		"type 9":           forge(text(9, "")),
		"codec 1":          forge(piece{head: head{Type: typeEvents, Codec: 1}}),
		"format version 4": forge(piece{head: head{Type: typeEvents, Revision: 3}}),
		`type "mxfp4"`:     forge(text(typeSeries, `{"series":[{"kind":"compute","re":"a","type":"mxfp4"}]}`)),
		`kind "stall"`:     forge(text(typeSeries, `{"series":[{"kind":"stall","type":"float64"}]}`)),
	} {
		_, err := newReader(data)
		wantIs(t, err, trace.ErrNewer)
		wantError(t, err, want)
	}
	sent{scripts: s.scripts}.check(t, join(slices.Insert(s.pieces, 3, text(200, "optional"))...))
}

func TestNewerRecordsAreRefused(t *testing.T) {
	marks := text(typeSeries, `{"series":[{"kind":"arrival","type":"float64"}]}`)
	for want, data := range map[string][]byte{
		"a record of form 6":           forge(seriesZero, rows(head{Revision: 1}, 6)),
		"a record of form 2":           forge(seriesZero, rows(head{Revision: 1}, 2)),
		"a mark of form 4":             forge(marks, rows(head{Revision: 1}, 4)),
		"values in coding 3":           forge(seriesZero, rows(head{Revision: 1}, 5, 3)),
		"a block with the flags 0x102": forge(seriesZero, rows(head{Revision: 1}, 4, 0x102)),
	} {
		_, err := open(t, data).Verify()
		wantIs(t, err, trace.ErrNewer)
		wantError(t, err, want)
		if trace.IsDamage(err) {
			t.Errorf("%v passes for damage", err)
		}
	}
}

func TestOpenNamesTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "run.dft")
	_, err := trace.Open(path)
	wantIs(t, err, fs.ErrNotExist)
	_, err = trace.Open(dir)
	wantError(t, err, "must be a regular file")
	ok(t, os.WriteFile(path, []byte("tick,value\n"), 0o600))
	_, err = trace.Open(path)
	wantError(t, err, path+": not a systole trace")
}

func TestFileShrinksAfterOpening(t *testing.T) {
	s := newSample(t)
	file := bytes.NewReader(s.data)
	r, err := trace.NewReader(file, file.Size())
	ok(t, err)
	file.Reset(s.data[:1000])
	_, err = sent{scripts: s.scripts, gaps: true}.compare(t, r.Events(trace.Filter{}))
	wantError(t, err, "has shrunk")
}
