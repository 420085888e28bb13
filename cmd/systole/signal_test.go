//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/systole/systole/perfmonitor/report"
	"github.com/systole/systole/trace"
)

// signalLongRun starts a run of billions of events in a new working directory,
// and signals it once its trace has some. It returns the exit code and stderr.
func signalLongRun(t *testing.T, signal syscall.Signal) (int, string) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("SYSTOLE_REPORT", "report.jsonl")
	var stderr strings.Builder
	child := exec.CommandContext(t.Context(), "systole", "run", "matmul", "-D", "M=256,N=256,K=16384",
		"-o", "run.dft", "--output", "C=c.csv", "--save-baseline", "base.json")
	child.Stderr = &stderr
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); !hasEvents("run.dft"); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the run recorded nothing")
		}
	}
	if err := child.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	_ = child.Wait() // the exit code says more
	for _, path := range []string{"c.csv", "base.json"} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was written", path)
		}
	}
	return child.ProcessState.ExitCode(), stderr.String()
}

func hasEvents(path string) bool {
	r, err := trace.Open(path)
	if err != nil {
		return false
	}
	defer r.Close()
	return r.Info().Events.Compute > 0
}

func TestInterruptionDoesNotWaitForTheSetup(t *testing.T) {
	for _, args := range []string{"run fifo", "run matmul --input A=fifo -o run.dft", "trial fifo", "explore fifo"} {
		t.Chdir(t.TempDir())
		if err := syscall.Mkfifo("fifo", 0o600); err != nil {
			t.Fatal(err)
		}
		child := exec.CommandContext(t.Context(), "systole", strings.Fields(args)...)
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		silent, err := os.OpenFile("fifo", os.O_WRONLY, 0) // returns once the child is reading
		if err != nil {
			t.Fatal(err)
		}
		giveUp := time.AfterFunc(time.Minute, func() { silent.Close() })
		_ = child.Process.Signal(syscall.SIGINT)
		_ = child.Wait() // the exit code says more
		if code := child.ProcessState.ExitCode(); !giveUp.Stop() || code != 1 || isFile("run.dft") {
			t.Errorf("%s: it waited, or left a file, or its exit code %d is not 1", args, code)
		}
		silent.Close()
	}
}

func TestInterruptedRun(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			skipIfIgnored(t, signal)
			if code, stderr := signalLongRun(t, signal); code != 1 || !strings.HasPrefix(stderr, "systole: interrupted\n") {
				t.Errorf("exit code %d, stderr %q", code, stderr)
			}
			var info trace.Info
			code, stderr := executeJSON(t, &info, "info", "run.dft", "--json")
			if code != 0 || !info.Complete || info.Status != trace.Interrupted || info.Events.Lost != 0 || !strings.Contains(stderr, "interrupted") {
				t.Errorf("info: exit code %d, complete %t, status %v, events %+v, stderr %q", code, info.Complete, info.Status, info.Events, stderr)
			}
			var record report.Record
			line, err := os.ReadFile("report.jsonl")
			if err == nil {
				err = json.Unmarshal(line, &record)
			}
			if err != nil || record.ExitCode != 1 || record.RunID != info.Run.ID || !strings.HasPrefix(record.Error, "interrupted") {
				t.Errorf("report: %s, %v", line, err)
			}
		})
	}
}

func TestKilledRun(t *testing.T) {
	signalLongRun(t, syscall.SIGKILL)
	var info trace.Info
	code, stderr := executeJSON(t, &info, "info", "run.dft", "--json")
	if code != 1 || info.Complete || info.Events.Compute == 0 || !strings.Contains(stderr, "incomplete") {
		t.Errorf("info: exit code %d, complete %t, events %+v, stderr %q", code, info.Complete, info.Events, stderr)
	}
	var timeline struct{ Unfinished int }
	if code, _ := executeJSON(t, &timeline, "timeline", "run.dft", "--json"); code != 1 || timeline.Unfinished == 0 {
		t.Errorf("timeline: exit code %d, %d unfinished operations", code, timeline.Unfinished)
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	t.Chdir(t.TempDir())
	var result struct{}
	executeJSON(t, &result, "run", "matmul", "-o", "run.dft", "--json")
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	r.Close()
	var stderr strings.Builder
	child := exec.CommandContext(t.Context(), "systole", "dump", "run.dft")
	child.Stdout, child.Stderr = w, &stderr
	if err := child.Run(); err != nil || stderr.Len() > 0 {
		t.Errorf("got %v, stderr %q", err, &stderr)
	}
}

func skipIfIgnored(t *testing.T, sig syscall.Signal) {
	t.Helper()
	if sig == syscall.SIGHUP && signal.Ignored(sig) {
		t.Skip("a child inherits that SIGHUP is ignored")
	}
}

func TestOneInterruptionEndsAWaitForAPipe(t *testing.T) {
	for _, args := range []string{
		"dump run.dft", "run matmul -D N=128 --json", "run matmul -D N=256 --output C=fifo.csv",
		"run matmul -D N=64 -o fifo.csv.dft", "export run.dft --to perfetto -o fifo.csv",
	} {
		t.Run(args, func(t *testing.T) {
			t.Chdir(t.TempDir())
			requireExit(t, exitDone, "run", "matmul", "-D", "N=24", "-o", "run.dft")
			if err := errors.Join(syscall.Mkfifo("fifo.csv", 0o600), os.Link("fifo.csv", "fifo.csv.dft")); err != nil {
				t.Fatal(err)
			}
			pipe, err := os.OpenFile("fifo.csv", os.O_RDWR, 0)
			if err != nil {
				t.Fatal(err)
			}
			defer pipe.Close()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			child := exec.CommandContext(ctx, "systole", strings.Fields(args)...)
			if !strings.Contains(args, "fifo") {
				child.Stdout = pipe
			}
			if err := child.Start(); err != nil {
				t.Fatal(err)
			}
			if _, err := pipe.Read(make([]byte, 1)); err != nil { // it has begun to write, and nothing more is read
				t.Fatal(err)
			}
			_ = child.Process.Signal(syscall.SIGINT)
			_ = child.Wait() // the exit code says more
			if code := child.ProcessState.ExitCode(); code != 1 {
				t.Errorf("exit code %d", code)
			}
		})
	}
}

func TestSignalsLeaveNoTemporaryFile(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			skipIfIgnored(t, sig)
			t.Chdir(t.TempDir())
			child := exec.CommandContext(t.Context(), "systole", "import", "-", "-o", "run.dft")
			if _, err := child.StdinPipe(); err != nil {
				t.Fatal(err)
			}
			if err := child.Start(); err != nil {
				t.Fatal(err)
			}
			files := func() []string {
				names, _ := filepath.Glob("*")
				return names
			}
			for deadline := time.Now().Add(time.Minute); files() == nil && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
			_ = child.Process.Signal(sig)
			_ = child.Wait() // the exit code says more
			if code := child.ProcessState.ExitCode(); code != 1 || files() != nil {
				t.Errorf("exit code %d, files %v", code, files())
			}
		})
	}
}
