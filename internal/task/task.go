// Package task runs functions so that a panic on their goroutine is an error to
// whoever waits for them, and not the end of the process.
package task

import (
	"context"
	"fmt"
	"runtime/debug"
)

// A PanicError is a panic that [Guard] caught.
type PanicError struct {
	Cause any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("internal error: %v", e.Cause) }

// Guard returns a function that calls f, and returns a panic of f as a [*PanicError].
func Guard(f func() error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = &PanicError{cause, debug.Stack()}
			}
		}()
		return f()
	}
}

// Await returns the result of f, or the error of ctx as soon as that ends. Since
// f then runs on, it must be work that can be abandoned, and write no file.
func Await[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		done <- Guard(func() (err error) {
			result, err = f()
			return err
		})()
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
