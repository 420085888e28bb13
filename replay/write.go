package replay

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/trace"
)

// These batches are small enough to stay in cache from encoding to writing.
const (
	writeLines = 2048
	writeBytes = 1 << 20
	maxWorkers = 8 // one goroutine reading the trace can feed no more
)

// Write writes a trace to w as line protocol, with times in nanoseconds. The
// same trace and options always give the same bytes.
//
// From a cut or damaged trace it writes all that is sound, and then returns the
// report together with the trace's error.
//
// A trace that is still growing is followed to its end. The lines are then the
// same in another order, with the summary last. If there is a Start, a provisional
// line for the run also comes first.
func Write(ctx context.Context, w io.Writer, r *trace.Reader, opts Options) (*Report, error) {
	p, err := newPlan(ctx, r, opts)
	if err != nil {
		return nil, err
	}
	if p.following && p.start != 0 { // or a reader could not tell ticks from times until the end
		err = p.announce(func(line []byte) error {
			_, err := w.Write(line)
			return err
		})
	}
	var sent Points
	if err == nil {
		sent, err = p.write(ctx, w, false)
	}
	return p.report(sent), cmp.Or(err, p.fault)
}

// WriteFile is [Write] to a file, which appears whole or not at all, and so only
// after a growing trace has ended. A name that ends in .gz gets gzip.
func WriteFile(ctx context.Context, path string, r *trace.Reader, opts Options) (*Report, error) {
	if err := atomicfile.Check(path); err != nil {
		return nil, refusal{err}
	}
	if err := opts.check(); err != nil {
		return nil, err
	}
	for r.Growing() {
		if err := r.Wait(ctx); err != nil {
			return nil, err
		}
	}
	p, err := newPlan(ctx, r, opts)
	if err != nil {
		return nil, err
	}
	zipped := strings.EqualFold(filepath.Ext(path), ".gz")
	var sent Points
	err = atomicfile.Write(path, func(w io.Writer) (err error) {
		sent, err = p.write(ctx, w, zipped)
		return err
	})
	if err != nil {
		return nil, err
	}
	return p.report(sent), p.fault
}

// write encodes batches on every core and writes them in order. Under gzip each
// batch is a member of its own, so compression runs on every core too.
func (p *plan) write(ctx context.Context, w io.Writer, zipped bool) (sent Points, err error) {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	batches := 4 * workers
	toEncode, toWrite := make(chan *batch, batches), make(chan *batch, batches)
	group, ctx := errgroup.WithContext(ctx)
	source := newBatcher(ctx, batches, writeLines, writeBytes, func(b *batch) error {
		toEncode <- b
		toWrite <- b
		return nil
	})
	group.Go(task.Guard(func() error {
		defer close(toEncode)
		defer close(toWrite)
		return source.run(p)
	}))
	for range workers {
		var zip packer
		var b *batch
		encode := task.Guard(func() error {
			b.encode(p)
			if zipped {
				zip.pack(b)
			}
			return nil
		})
		group.Go(func() error {
			for b = range toEncode {
				b.ready <- encode()
			}
			return nil
		})
	}
	group.Go(task.Guard(func() error {
		for b := range toWrite {
			if err := <-b.ready; err != nil {
				return err
			}
			out := b.text
			if zipped {
				out = b.packed.Bytes()
			}
			if _, err := w.Write(out); err != nil {
				return err
			}
			p.progress(&sent, b.points)
			source.free <- b
		}
		return nil
	}))
	err = group.Wait()
	return sent, err
}

// A packer compresses batches. The zero packer is ready.
type packer struct{ zip *gzip.Writer }

// pack puts b.text under gzip in b.packed.
func (p *packer) pack(b *batch) {
	// The level is valid and a bytes.Buffer takes every write, so nothing here fails.
	if p.zip == nil {
		p.zip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)
	}
	b.packed.Reset()
	p.zip.Reset(&b.packed)
	_, _ = p.zip.Write(b.text)
	_ = p.zip.Close()
}
