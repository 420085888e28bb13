package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/systole/systole/trace"
)

// followFlag adds --follow, for a command that can read a growing trace.
func followFlag(cmd *cobra.Command, follow *bool) {
	cmd.Flags().BoolVar(follow, "follow", false, "read a growing trace, or a pipe, until it ends")
}

// followTrace is openTrace, or with follow set opens a trace that may still
// grow. The caller closes it, and after reading calls ended, which warns of what
// only the whole of such a trace shows.
func (a *app) followTrace(ctx context.Context, path string, f trace.Filter, follow bool) (r *trace.Reader, ended func(), err error) {
	if !follow {
		r, err = a.openTrace(path, f)
		return r, func() {}, err
	}
	if path == "-" {
		r, err = trace.FollowStream(ctx, a.stdin)
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	} else {
		r, err = trace.Follow(ctx, path)
	}
	if errors.Is(err, trace.ErrReplaced) {
		return nil, nil, failed(err)
	} else if err != nil {
		return nil, nil, plainPath(err)
	}
	if r.Growing() && watchable(path) != "" && !trace.IsBusy(path) {
		a.notef("no run is writing %s, so this waits as for a copy in progress; without --follow it reads what is there", path)
	}
	return r, func() {
		if !r.Growing() {
			a.warnOfTrace(path, r, f)
		}
	}, nil
}
