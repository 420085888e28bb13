package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/golang/glog"
	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// openTrace opens a trace, and warns of each reason why it may not show the
// whole run and of each name in f that it lacks. The caller closes it.
//
// A cut or damaged trace opens. The caller prints what is sound, and then
// returns the reader's error.
func (a *app) openTrace(path string, f trace.Filter) (*trace.Reader, error) {
	r, err := a.openWhole(path)
	if err != nil {
		return nil, plainPath(err)
	}
	a.warnOfTrace(path, r, f)
	return r, nil
}

func (a *app) warnOfTrace(path string, r *trace.Reader, f trace.Filter) {
	info := r.Info()
	glog.V(1).Infof("opened %s: run %q, %d events, %d bytes", path, info.Run.ID, info.Events.Total(), info.Bytes)
	for _, caveat := range info.Caveats() {
		a.warnf("%s: %s", path, caveat)
	}
	a.warnOfUnknown(f, vocabularyOf(path, r.Series()))
	if f.Ticks != nil && info.Events.Total() > 0 && !f.Ticks.Overlaps(info.Ticks) {
		a.warnf("%s", describeExtent(path, info))
	}
}

// openWhole opens a trace in a file, or reads one to its end from a pipe or from - for standard input.
func (a *app) openWhole(path string) (*trace.Reader, error) {
	source := a.stdin
	if path == "-" {
		if a.stdinTaken {
			return nil, errors.New("only one trace can come from standard input")
		}
		a.stdinTaken = true
	} else {
		if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
			return trace.Open(path)
		}
		pipe, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer pipe.Close()
		source = pipe
	}
	r, err := trace.ReadStream(a.ctx, source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// readTrace is openTrace around a call of read that knows no context. An
// interruption closes the file, so read soon returns with an error.
func (a *app) readTrace(ctx context.Context, path string, f trace.Filter, read func(*trace.Reader) error) error {
	r, err := a.openTrace(path, f)
	if err != nil {
		return err
	}
	defer r.Close()
	defer context.AfterFunc(ctx, func() { r.Close() })()
	err = read(r)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// completeTraces makes the shell offer trace files as arguments.
func completeTraces(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"dft"}, cobra.ShellCompDirectiveFilterFileExt
}

// traceFlag adds -o, for a trace that a command writes.
func traceFlag(cmd *cobra.Command, path *string, usage string) {
	cmd.Flags().FuncP("trace", "o", usage, func(text string) error {
		if text == "" || text == "-" {
			return errors.New("want the name of a file, such as run.dft")
		}
		*path = text
		return nil
	})
}

// createTrace starts the trace that -o names. Without one it returns the nil recorder.
func createTrace(path string, opts trace.Options) (*trace.Recorder, error) {
	opts.Disabled = path == ""
	opts.FlushEvery = 250 * time.Millisecond // for --follow, and in case the run is killed
	rec, err := trace.Create(path, opts)
	if err == nil {
		return rec, nil
	}
	explained := fmt.Errorf("-o: cannot write %s: %w", path, withoutPath(err))
	if isWriteFailure(err) {
		return nil, failed(explained)
	}
	return nil, explained
}

// isWriteFailure tells a full disk from a bad path, which is the user's mistake.
func isWriteFailure(err error) bool {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	return ok && pathErr.Op == "write"
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// watchable returns the path of a file that can be read again, or "" for a pipe.
func watchable(path string) string {
	if path == "-" || !isFile(path) {
		return ""
	}
	return path
}

// describeFile returns "run.dft (1.5 MiB)".
func describeFile(path string) string {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return path + " (" + words.Size(info.Size()) + ")"
	}
	return path
}

// A namedFile is a path on the command line, and its role there, such as "-o" or "the program".
type namedFile struct{ role, path string }

// checkDestinations refuses a destination that cannot be written, or that is
// also a source or another destination. It changes no file, and skips empty paths.
func checkDestinations(sources []namedFile, destinations ...namedFile) error {
	var taken []namedFile
	taken = append(taken, sources...)
	for _, d := range destinations {
		if d.path == "" {
			continue
		}
		if err := atomicfile.Check(d.path); err != nil {
			return fmt.Errorf("%s: cannot write %s: %w", d.role, d.path, withoutPath(err))
		}
		for _, other := range taken {
			if other.path != "" && atomicfile.SameTarget(d.path, other.path) {
				return fmt.Errorf("%s would overwrite %s, which is also %s", d.role, d.path, other.role)
			}
		}
		taken = append(taken, d)
	}
	return nil
}

// checkBesideStdout is checkDestinations for a command that also prints results.
// It refuses the file or pipe that those go to, since the two would be mixed.
func (a *app) checkBesideStdout(sources []namedFile, destinations ...namedFile) error {
	for _, d := range destinations {
		if a.stdout.is(d.path) {
			return fmt.Errorf("%s: %s is also standard output, where the results are printed; name another file", d.role, d.path)
		}
	}
	return checkDestinations(sources, destinations...)
}

// plainPath rewords "open x: no such file" as "x: no such file".
func plainPath(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one has its context already
		return fmt.Errorf("%s: %w", pathErr.Path, pathErr.Err)
	}
	return err
}

// withoutPath returns the cause of a failure with a file, for a message that names the file itself.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
