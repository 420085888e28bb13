package trace_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/systole/systole/trace"
)

// seeRows holds each writer's rows to its script, in any order of writers. It
// returns how many events there were and the error that they ended in.
func (s sent) seeRows(t *testing.T, rows iter.Seq2[*trace.Row, error]) (n uint64, last error) {
	t.Helper()
	c := s.checker()
	for row, err := range rows {
		last = err
		if err == nil {
			for e := range row.Events() {
				c.see(t, e)
			}
		}
	}
	c.end(t)
	return c.read, last
}

// copying writes the first bytes of data to a new file, as a copy in progress would.
func copying(t *testing.T, data []byte) (path string, f *os.File) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "run.dft")
	f, err := os.Create(path)
	ok(t, err)
	t.Cleanup(func() { f.Close() })
	_, err = f.Write(data)
	ok(t, err)
	return path, f
}

func follow(t *testing.T, path string) *trace.Reader {
	t.Helper()
	r, err := trace.Follow(t.Context(), path)
	ok(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func TestFollowACopyInProgress(t *testing.T) {
	for seed := range 8 {
		d := newDice(seed)
		scripts := append(d.scripts(3, 80), d.forwarding(3, 60, 8))
		data := record(t, trace.Options{RingBytes: tinyRing}, scripts...)
		pieces := split(data)
		at := pieces[0].end()
		path, f := copying(t, data[:at])
		r := follow(t, path)
		// Each step ends anywhere in the chunk after the next.
		step := func() error {
			next := slices.IndexFunc(pieces, func(p piece) bool { return p.end() > at })
			to := min(pieces[next].end()+d.IntN(300), len(data))
			_, err := f.Write(data[at:to])
			at = to
			return err
		}
		_, err := sent{scripts: scripts}.seeRows(t, r.FollowRows(t.Context(), trace.Filter{}, step))
		ok(t, err)
		if got, want := r.Info(), open(t, data).Info(); r.Growing() || !got.Complete || got.Events != want.Events || got.Bytes != want.Bytes {
			t.Fatalf("the followed trace is %+v, want %+v", got, want)
		}
	}
}

func TestFollowWithAFilter(t *testing.T) {
	for seed := range 20 {
		d := newDice(seed)
		scripts := []script{d.mixed(0, 100), d.forwarding(1, 60, 8)}
		filter := d.filter(scripts[seed%2])
		r, err := trace.FollowStream(t.Context(), iotest.HalfReader(bytes.NewReader(record(t, trace.Options{RingBytes: tinyRing}, scripts...))))
		ok(t, err)
		tail := r.Tail(filter)
		_, _ = sent{scripts: scripts, keep: selects(filter)}.seeRows(t, func(yield func(*trace.Row, error) bool) {
			for growing := true; growing; ok(t, r.Wait(t.Context())) {
				growing = r.Growing()
				for row := range tail.Rows() {
					yield(row, nil)
				}
			}
		})
		ok(t, errors.Join(tail.Err(), r.Close()))
	}
}

func TestFollowedStreamEndsAsTheSameFileReads(t *testing.T) {
	s := newSample(t)
	for at := 0; at < len(s.data); at += 7 {
		flipped := slices.Clone(s.data)
		flipped[at] ^= 0x10
		for _, data := range [][]byte{s.data[:at], flipped, slices.Delete(slices.Clone(s.data), at, at+1)} {
			whole, wantErr := newReader(data)
			r, err := trace.FollowStream(t.Context(), iotest.HalfReader(bytes.NewReader(data)))
			if wantErr != nil || err != nil {
				wantError(t, err, wantErr.Error())
				continue
			}
			want, wantErr := sent{scripts: s.scripts, gaps: true}.seeRows(t, whole.Rows(trace.Filter{}))
			got, err := sent{scripts: s.scripts, gaps: true}.seeRows(t, r.FollowRows(t.Context(), trace.Filter{}, nil))
			// Only the end of a file makes up for a damaged header or definition.
			if got > want || got < want && len(data) == at || wantErr != nil && !trace.IsDamage(err) {
				t.Fatalf("at byte %d: followed %d events and %v; read %d and %v", at, got, err, want, wantErr)
			}
			ok(t, r.Close())
		}
	}
}

func TestFollowerLearnsOfClosedWriters(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.dft")
	rec, err := trace.Create(path, trace.Options{Run: trace.Run{ID: "live"}})
	ok(t, err)
	r := follow(t, path)
	first, second := rec.Writer(), rec.Writer()
	ok(t, second.Close())
	ok(t, r.Wait(t.Context()))
	if info, err := r.Verify(); err != nil || info.Run.ID != "live" || info.Complete || r.WriterClosed(0) || !r.WriterClosed(1) {
		t.Errorf("the trace so far is %+v, %v; closed: %t, %t", info, err, r.WriterClosed(0), r.WriterClosed(1))
	}
	ok(t, errors.Join(first.Close(), rec.Close(), r.Wait(t.Context())))
	if r.Growing() || !r.Info().Complete || !r.WriterClosed(0) {
		t.Errorf("the finished trace is %+v", r.Info())
	}
}

func TestFollowSeesItsFileReplaced(t *testing.T) {
	data := record(t, trace.Options{RingBytes: tinyRing}, counting(0, 100))
	longer := record(t, trace.Options{RingBytes: tinyRing}, counting(0, 200))
	for name, replace := range map[string]func(path string) error{
		"emptied":     func(path string) error { return os.Truncate(path, 0) },
		"overwritten": func(path string) error { return os.WriteFile(path, longer, 0o666) },
		"renamed over": func(path string) error {
			return errors.Join(os.WriteFile(path+".new", longer, 0o666), os.Rename(path+".new", path))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path, _ := copying(t, data[:len(data)/2])
			rows := follow(t, path).FollowRows(t.Context(), trace.Filter{}, func() error { return replace(path) })
			_, err := sent{scripts: []script{counting(0, 100)}, gaps: true}.seeRows(t, rows)
			wantIs(t, err, trace.ErrReplaced)
		})
	}
}

func TestFollowWaitsForACopyUntilCancelled(t *testing.T) {
	data := record(t, trace.Options{}, counting(0, 100))
	for _, size := range []int{0, 9, 50, len(data) - 1} {
		path, _ := copying(t, data[:size])
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		r, err := trace.Follow(ctx, path)
		if err == nil {
			_, err = sent{scripts: []script{counting(0, 100)}}.seeRows(t, r.FollowRows(ctx, trace.Filter{}, nil))
			r.Close()
		}
		cancel()
		wantIs(t, err, context.DeadlineExceeded)
	}
}

func TestSlowFollowerNeverHoldsUpAPipe(t *testing.T) {
	in, out := io.Pipe()
	s := counting(0, 20000)
	written := make(chan error)
	go func() {
		rec, err := trace.NewRecorder(out, trace.Options{RingBytes: tinyRing})
		written <- errors.Join(err, play(rec, s), rec.Close(), out.Close())
	}()
	r, err := trace.FollowStream(t.Context(), in)
	ok(t, err)
	defer r.Close()
	ok(t, <-written)
	_, err = sent{scripts: []script{s}}.seeRows(t, r.FollowRows(t.Context(), trace.Filter{}, nil))
	ok(t, err)
}

func TestReadStream(t *testing.T) {
	s := newSample(t)
	r, err := trace.ReadStream(t.Context(), iotest.OneByteReader(bytes.NewReader(s.data)))
	ok(t, err)
	_, err = sent{scripts: s.scripts}.compare(t, r.Events(trace.Filter{}))
	ok(t, errors.Join(err, r.Close()))

	endless, open := io.Pipe()
	defer open.Close()
	_, err = trace.ReadStream(t.Context(), io.MultiReader(strings.NewReader("tick,value\n"), endless))
	wantIs(t, err, trace.ErrNotTrace)
	_, err = trace.ReadStream(t.Context(), io.MultiReader(bytes.NewReader(s.data[:500]), iotest.ErrReader(io.ErrNoProgress)))
	wantIs(t, err, io.ErrNoProgress)
}
