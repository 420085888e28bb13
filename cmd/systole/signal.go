package main

import (
	"context"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/systole/systole/internal/atomicfile"
)

const (
	// A signal this soon after the first is its echo: timeout(1) signals its
	// child and then the child's group.
	echoTime = 200 * time.Millisecond
	// pipeGrace is how long an interrupted command may wait for a pipe.
	pipeGrace = time.Second
)

// handleSignals returns a context that ends at the first signal, so that the
// command can close its files. The process ends without it at a second signal,
// or if the command then waits for a pipe, which no context can interrupt.
func (a *app) handleSignals(args []string) context.Context {
	// A closed pipe then fails a write, where it would end the process with its files open.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		first := time.Now()
		checks := time.Tick(pipeGrace)
		for {
			select {
			case sig := <-signals:
				if time.Since(first) > echoTime {
					die(sig)
				}
			case <-checks:
				if a.mayWaitForPipe(args) {
					a.giveUp()
				}
			}
		}
	}()
	return ctx
}

// die ends the process as a signal does where nothing catches it.
func die(sig os.Signal) {
	atomicfile.Abandon()
	signal.Reset(sig)
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(sig) == nil {
		time.Sleep(time.Second)
	}
	os.Exit(exitFailed)
}

func (a *app) giveUp() {
	atomicfile.Abandon()
	time.AfterFunc(echoTime, func() { os.Exit(exitFailed) }) // stderr may be the pipe
	a.printError(context.Canceled)
	os.Exit(exitFailed)
}

func (a *app) mayWaitForPipe(args []string) bool {
	return !a.fillingTrace.Load() && (a.stdout.writing.Load() || a.noting.Load() || slices.ContainsFunc(args, namesPipe))
}

// namesPipe reports whether an argument such as -, fifo, -ofifo or
// --input=A=hex:fifo ends in standard input or the path of a pipe or terminal.
func namesPipe(arg string) bool {
	if arg == "-" {
		return true
	}
	if info, err := os.Stat(arg); err == nil {
		return arg != os.DevNull && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
	}
	if path, ok := strings.CutPrefix(arg, "-o"); ok {
		return namesPipe(path)
	}
	at := strings.IndexAny(arg, "=:")
	return at >= 0 && namesPipe(arg[at+1:])
}
