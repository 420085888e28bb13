package main

import (
	"context"
	"errors"
	"regexp"

	"github.com/systole/systole/trace"
)

const (
	exitDone   = 0
	exitFailed = 1 // a difference, a regression, a damaged trace, or data not delivered
	exitUsage  = 2 // bad usage or input
)

// errFailed ends a command with exit code 1 and no message, when what it
// printed already says why.
var errFailed = errors.New("failed")

// failed gives err the exit code 1. It returns nil for nil.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// exitCode returns 1 for what a command marked as failed, for a cut or damaged
// trace and for an interruption. Any other error is bad usage or input.
func exitCode(err error) int {
	switch _, marked := errors.AsType[failure](err); {
	case err == nil:
		return exitDone
	case marked, errors.Is(err, errFailed), errors.Is(err, context.Canceled), trace.IsDamage(err):
		return exitFailed
	}
	return exitUsage
}

// describeError words err for the user.
func describeError(err error) string {
	if errors.Is(err, context.Canceled) {
		return "interrupted"
	}
	return err.Error()
}

func (a *app) printError(err error) {
	if err == nil || err == errFailed { //nolint:errorlint // a wrapped errFailed has more to say
		return
	}
	text := describeError(err)
	if placeOf(text) == "" {
		text = "systole: " + text
	}
	a.notef("%s", text)
}

// placeOf returns the "file:line:col: " or "file:line: " that text begins with, if any.
// Editors look for it at the start of a line.
func placeOf(text string) string {
	return regexp.MustCompile(`^(?:[A-Za-z]:\\)?[^:"\n]+:\d+(?::\d+)?: `).FindString(text)
}
