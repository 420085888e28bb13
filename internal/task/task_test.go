package task_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"

	"github.com/systole/systole/internal/task"
)

func TestAwaitReturnsTheResult(t *testing.T) {
	if n, err := task.Await(t.Context(), func() (int, error) { return 7, io.EOF }); n != 7 || !errors.Is(err, io.EOF) {
		t.Errorf("got %d and %v", n, err)
	}
}

func TestAPanicBecomesAnError(t *testing.T) {
	_, err := task.Await(t.Context(), func() (int, error) { panic("oops") })
	p, ok := errors.AsType[*task.PanicError](err)
	if !ok || err.Error() != "internal error: oops" || !bytes.Contains(p.Stack, []byte("task_test.go")) {
		t.Errorf("got %#v", err)
	}
}

func TestAwaitDoesNotOutlastItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := task.Await(ctx, func() (int, error) {
		cancel()
		<-t.Context().Done()
		return 0, nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
