package trace

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"time"
)

const (
	pollEvery = 20 * time.Millisecond
	// appearWithin lets a follower be started together with the run that it follows.
	appearWithin = 2 * time.Second
)

// A feed is a file that a trace is still being written to.
type feed interface {
	io.ReaderAt
	io.Closer
	// look returns the file's size, and whether that is its last.
	look() (size int64, final bool, err error)
	// pause returns when it is worth looking again.
	pause(ctx context.Context) error
}

// growth is what a Reader needs only while its trace may grow.
type growth struct {
	feed    feed
	scanner *chunkScanner
}

// Follow opens a trace that may still be growing, in a file or a named pipe, and
// returns once its [Run] can be read. The caller closes it.
//
// The trace grows until its end is written, or until the recorder that held the
// file is gone, which leaves it cut. A file that no recorder holds may be a copy
// in progress, and is waited for as long as ctx allows.
func Follow(ctx context.Context, path string) (*Reader, error) {
	info, err := awaitFile(ctx, path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("is a directory")}
	case !info.Mode().IsRegular():
		return followSpooled(ctx, path, func() (io.ReadCloser, error) { return os.Open(path) })
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return startFollowing(ctx, path, &fileFeed{File: f})
}

// FollowStream is [Follow] for a pipe or any other stream, which it does not
// close. It copies src to a temporary file as fast as it comes, so a slow caller
// never holds up the writer.
func FollowStream(ctx context.Context, src io.Reader) (*Reader, error) {
	return followSpooled(ctx, "", func() (io.ReadCloser, error) { return io.NopCloser(src), nil })
}

// ReadStream opens the whole trace that a stream holds, by way of a temporary
// file. The caller closes it.
func ReadStream(ctx context.Context, src io.Reader) (*Reader, error) {
	start, err := FollowStream(ctx, src) // which soon refuses a stream that is no trace
	if err != nil {
		return nil, err
	}
	r := &Reader{src: start.src, file: start.file}
	r.size, err = start.src.(*spool).wait(ctx)
	if err == nil {
		err = r.open()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func awaitFile(ctx context.Context, path string) (fs.FileInfo, error) {
	deadline := time.Now().Add(appearWithin)
	for {
		info, err := statTrace(path)
		if !errors.Is(err, fs.ErrNotExist) || time.Now().After(deadline) {
			return info, err
		}
		if err := sleep(ctx, pollEvery); err != nil {
			return nil, err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func startFollowing(ctx context.Context, path string, from feed) (*Reader, error) {
	r := &Reader{src: from, path: path, file: from}
	if err := r.awaitRun(ctx, from); err != nil {
		return nil, errors.Join(err, from.Close())
	}
	return r, nil
}

func (r *Reader) awaitRun(ctx context.Context, from feed) error {
	for {
		size, final, err := from.look()
		if err != nil {
			return err
		}
		r.size = size
		err = r.checkPreamble()
		if err == nil {
			break
		} else if final || !errors.Is(err, ErrTruncated) {
			return err
		}
		if err := from.pause(ctx); err != nil {
			return err
		}
	}
	if _, finished := r.endChunk(); finished {
		return r.openFinished()
	}
	r.growth = &growth{feed: from, scanner: newChunkScanner(r)}
	return r.Wait(ctx)
}

// Growing reports whether [Reader.Wait] may take in more.
func (r *Reader) Growing() bool { return r.growth != nil }

// Wait returns once it has taken in more of a growing trace, or has found that
// there will be no more. If the recorder died, the reader is from then on that of
// a cut trace. After an error, such as [ErrReplaced], what was read still holds.
func (r *Reader) Wait(ctx context.Context) error {
	for had := len(r.chunks); r.growth != nil; {
		if err := r.grow(); err != nil || r.growth == nil || len(r.chunks) > had {
			return err
		}
		if err := r.growth.feed.pause(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) grow() error {
	g := r.growth
	size, final, err := g.feed.look()
	switch {
	case err != nil:
		return err
	case size < r.size || !r.beginsAsBefore():
		return r.fault(0, ErrReplaced, "its file was written over")
	}
	r.size = size
	if _, finished := r.endChunk(); !finished && !final {
		if err := r.absorb(g.scanner.more(), false); err != nil || !g.scanner.ended() {
			return err
		}
	}
	chunks := g.scanner.rest()
	if !r.beginsAsBefore() { // or the new trace would pass for damage to this one
		return r.fault(0, ErrReplaced, "its file was written over")
	}
	err = r.absorb(chunks, false)
	r.finish()
	return err
}

// beginsAsBefore looks at the first header, which has a number that no other trace has.
func (r *Reader) beginsAsBefore() bool {
	if len(r.chunks) == 0 {
		return true
	}
	first, ok := r.headerAt(r.chunks[0].offset)
	return ok && first == *r.chunks[0]
}

// FollowRows yields the events that f selects, waiting for them until the trace
// ends. It calls caughtUp, unless that is nil, before each wait. If the trace is
// cut, damaged or replaced, or ctx or caughtUp stops it, a last pair holds a nil
// row and the error.
//
// The rows of a trace that had already ended come as from [Reader.Rows], and
// otherwise as from a [Tail].
func (r *Reader) FollowRows(ctx context.Context, f Filter, caughtUp func() error) iter.Seq2[*Row, error] {
	if !r.Growing() {
		return r.Rows(f)
	}
	tail := r.Tail(f)
	return func(yield func(*Row, error) bool) {
		var stop error
		for stop == nil {
			for row := range tail.Rows() {
				if !yield(row, nil) {
					return
				}
			}
			if !r.Growing() {
				break
			}
			if caughtUp != nil {
				stop = caughtUp()
			}
			if stop == nil {
				stop = r.Wait(ctx)
			}
		}
		if stop == nil {
			stop = tail.Err()
		}
		if stop != nil {
			yield(nil, stop)
		}
	}
}

// A fileFeed is a regular file, whose lock tells whether a recorder has it.
type fileFeed struct {
	*os.File
	wasHeld bool
}

func (f *fileFeed) look() (size int64, final bool, err error) {
	held := isLocked(f.File) // asked before the size, which is then the last if it is not
	f.wasHeld = f.wasHeld || held
	info, err := f.Stat()
	if err != nil {
		return 0, false, err
	}
	// A file that was only moved or removed is still the same trace.
	if named, err := os.Stat(f.Name()); err == nil && !os.SameFile(info, named) {
		return 0, false, &FileError{Path: f.Name(), Err: ErrReplaced, Detail: "another file has its name"}
	}
	return info.Size(), f.wasHeld && !held, nil
}

func (f *fileFeed) pause(ctx context.Context) error { return sleep(ctx, pollEvery) }
