package main

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/replay/viewer"
	"github.com/systole/systole/trace"
)

func init() { register(groupInspect, newViewCommand) }

func newViewCommand(a *app) *cobra.Command {
	var (
		other string
		port  uint16
		open  bool
	)
	cmd := &cobra.Command{
		Use:   "view TRACE",
		Short: "Step through a trace in a browser",
		Long: `View serves a page that shows the array tick by tick, its utilization, and the
journey and operands of any value. It prints the page's address, and serves it
to this machine only, until it is interrupted. The page follows a trace that is
still growing, or is written again.`,
		Example: `  systole view run.dft --open
  systole view bad.dft --diff good.dft`,
		Args:              needs("TRACE"),
		ValidArgsFunction: completeTraces,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.readWithOther(args[0], other, trace.Filter{}, func(r *trace.Reader, opts viewer.Options) error {
				opts.Path = watchable(args[0])
				opts.DiffPath = watchable(other)
				return a.view(cmd.Context(), r, opts, port, open)
			})
		},
	}
	cmd.Flags().StringVar(&other, "diff", "", "open at the first difference from this `trace`")
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `port` (default: any free one)")
	cmd.Flags().BoolVar(&open, "open", false, "open the page in the default browser")
	return cmd
}

// readWithOther calls read with a trace, and with the page's options for the
// other trace, which is left out if its path is empty.
func (a *app) readWithOther(path, other string, f trace.Filter, read func(*trace.Reader, viewer.Options) error) error {
	r, err := a.openTrace(path, f)
	if err != nil {
		return err
	}
	defer r.Close()
	opts := viewer.Options{Name: filepath.Base(path)}
	if other != "" {
		opts.Diff, err = a.openTrace(other, trace.Filter{})
		if err != nil {
			return err
		}
		defer opts.Diff.Close()
		opts.DiffName = filepath.Base(other)
		if opts.DiffName == opts.Name {
			opts.Name, opts.DiffName = path, other
		}
	}
	return read(r, opts)
}

func (a *app) view(ctx context.Context, r *trace.Reader, opts viewer.Options, port uint16, open bool) error {
	l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(port)))
	if err != nil {
		return fmt.Errorf("--port: %w", err)
	}
	if _, err := r.Tally(); trace.IsDamage(err) && !trace.IsBusy(opts.Path) {
		a.warnf("%s is cut or damaged; the page marks the ticks that are not known", opts.Name)
	}
	address := "http://" + l.Addr().String() + "/"
	a.printf("%s\n", address)
	if a.width() > 0 {
		a.notef("Press Ctrl-C to stop.")
	}
	if open {
		go func() {
			if err := task.Guard(browserCommand(address).Run)(); err != nil {
				a.warnf("cannot open a browser: %v", err)
			}
		}()
	}
	return viewer.Serve(ctx, l, r, opts)
}

func browserCommand(address string) *exec.Cmd {
	switch runtime.GOOS {
	case "darwin":
		return exec.Command("open", address)
	case "windows":
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	return exec.Command("xdg-open", address)
}
