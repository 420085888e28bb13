package trace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// A spool is a feed that copies a stream into a temporary file.
type spool struct {
	file  *os.File
	size  atomic.Int64
	grown chan struct{} // signals that size has changed
	ended chan struct{} // closed when the copying has, after err is set
	err   error
	close func() error
}

func followSpooled(ctx context.Context, path string, open func() (io.ReadCloser, error)) (*Reader, error) {
	file, err := os.CreateTemp("", "systole-*.dft")
	if err != nil {
		return nil, fmt.Errorf("a piped trace needs a temporary file: %w", err)
	}
	s := &spool{file: file, grown: make(chan struct{}, 1), ended: make(chan struct{}), close: file.Close}
	// Where an open file can lose its name, not even a killed process leaves it behind.
	if os.Remove(file.Name()) != nil {
		s.close = sync.OnceValue(func() error { return errors.Join(file.Close(), os.Remove(file.Name())) })
	}
	go func() {
		defer close(s.ended)
		s.err = s.fill(open)
	}()
	return startFollowing(ctx, path, s)
}

// fill ends with the stream, or at its first bytes after Close.
func (s *spool) fill(open func() (io.ReadCloser, error)) error {
	src, err := open() // which for a named pipe waits for a writer
	if err != nil {
		return err
	}
	defer src.Close()
	if _, err := io.Copy(s, src); err != nil {
		return fmt.Errorf("copying the piped trace to a temporary file: %w", err)
	}
	return nil
}

func (s *spool) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	s.size.Add(int64(n))
	signal(s.grown)
	return n, err
}

func (s *spool) ReadAt(p []byte, offset int64) (int, error) { return s.file.ReadAt(p, offset) }

func (s *spool) Close() error { return s.close() }

func (s *spool) look() (size int64, final bool, err error) {
	select {
	case <-s.ended:
		return s.size.Load(), true, s.err
	default:
		return s.size.Load(), false, nil
	}
}

func (s *spool) pause(ctx context.Context) error {
	select {
	case <-s.grown:
	case <-s.ended:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// wait returns the size of the whole stream.
func (s *spool) wait(ctx context.Context) (int64, error) {
	select {
	case <-s.ended:
		return s.size.Load(), s.err
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}
