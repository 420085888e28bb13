// Systole simulates systolic arrays, records every event, and replays the record.
//
//	systole run matmul -o run.dft
//	systole follow run.dft 'A(1,1)'
//
// Run "systole help" for the commands. It exits with 0 when done; with 1 for a
// difference, a regression, a damaged trace or data not delivered; and with 2
// for bad usage or input.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/golang/glog"
	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/task"
)

func main() {
	a := newApp(os.Stdin, os.Stdout, os.Stderr)
	args := os.Args[1:]
	code := a.execute(a.handleSignals(args), args)
	glog.Flush()
	os.Exit(code)
}

// execute runs one command line and returns its exit code.
func (a *app) execute(ctx context.Context, args []string) int {
	a.ctx = ctx
	root := newRoot(a)
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	err := a.stdout.settle(guarded(ctx, root))
	a.printError(err)
	a.finishReport(root, args, err)
	return exitCode(err)
}

// guarded turns a panic of the command into an error, as its goroutines do with theirs.
func guarded(ctx context.Context, root *cobra.Command) error {
	err := task.Guard(func() error { return root.ExecuteContext(ctx) })()
	if p, ok := errors.AsType[*task.PanicError](err); ok {
		glog.V(2).Infof("panic: %v\n%s", p.Cause, p.Stack)
		return fmt.Errorf("%w; please report it, with the output of -v 2", p)
	}
	return err
}
