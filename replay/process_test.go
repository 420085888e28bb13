package replay

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/systole/systole/replay/internal/influxtest"
	"github.com/systole/systole/trace"
)

// In these tests the writer, the follower and the server are processes that can be killed.

// roleVariable makes the test binary play one of the roles in place of testing.
const roleVariable = "SYSTOLE_TEST_ROLE"

var roles = map[string]func(ctx context.Context, args []string) error{"writer": playWriter, "follower": playFollower}

// play runs a role until standard input ends, as it does with the test.
func play(role string) error {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return roles[role](ctx, os.Args[1:])
}

// playWriter records a tick every few milliseconds, far too slowly to fill a block.
func playWriter(ctx context.Context, args []string) error {
	opts := runNamed("r")
	opts.FlushEvery = 250 * time.Millisecond // as systole run has it
	rec, err := trace.Create(args[0], opts)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	w := rec.Writer()
	queue := trace.Resource{Name: "queue"}
	for tick := uint64(0); ctx.Err() == nil; tick++ {
		compute(w, "", tick, tick)
		w.Stream(trace.Series{Kind: trace.Arrival, Resource: queue}).MarkJob(tick, tick)
		w.Stream(trace.Series{Kind: trace.Completion, Resource: queue}).MarkJob(tick+2, tick)
		time.Sleep(10 * time.Millisecond)
	}
	return errors.Join(w.Close(), rec.Close())
}

func playFollower(ctx context.Context, args []string) error {
	r, err := trace.Follow(ctx, args[0])
	if err != nil {
		return err
	}
	defer r.Close()
	fmt.Println("ready")
	_, err = Send(ctx, Server{URL: args[1], Database: "d"}, r, watchFromNow())
	return err
}

func watchFromNow() Options {
	return Options{Schema: Compact, Interval: 4, Start: time.Now(), KeepStart: true}
}

// A child is this test binary in a role.
type child struct {
	*exec.Cmd
	stdin io.Closer
}

// startChild returns once the child is at work.
func startChild(t *testing.T, role string, args ...string) *child {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it by then
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return &child{cmd, stdin}
}

func (c *child) finish() error { return errors.Join(c.stdin.Close(), c.Wait()) }

func (c *child) kill() error {
	err := c.Process.Kill()
	_ = c.Wait() // which reports the kill
	return err
}

func startWriter(t *testing.T) (*child, liveFile) {
	t.Helper()
	file := liveFile{t, filepath.Join(t.TempDir(), "run.dft")}
	return startChild(t, "writer", file.path), file
}

// awaitMore waits until the server has more events than it has now.
func awaitMore(t *testing.T, d *influxtest.Daemon) {
	t.Helper()
	awaitPoints(t, d, eventTable, len(d.Query("d", "SELECT tick FROM ev"))+1)
}

func TestAnEventIsInTheServerWithinTwoSeconds(t *testing.T) {
	d := influxtest.Start(t, influxtest.Settings{}) // not in parallel, since it is timed
	d.Query("", "CREATE DATABASE d")
	opts := Options{Schema: Compact, Interval: 4}
	writer, file := startWriter(t)
	began := time.Now()
	outcome := file.follow(t.Context(), Server{URL: d.URL, Database: "d"}, opts)
	awaitPoints(t, d, eventTable, 1)
	delay := time.Since(began)
	t.Logf("the first event took %v", delay)
	if delay > 2*time.Second {
		t.Errorf("the first event took %v", delay)
	}
	awaitPoints(t, d, jobTable, 1)
	awaitPoints(t, d, intervalTable, 1)
	must(t, writer.finish())
	_, err := outcome()
	must(t, err)
	checkAsReplayed(t, d, file.reader(), opts)
}

func TestWriterKilledMidway(t *testing.T) {
	d, server, opts := startWatching(t)
	writer, file := startWriter(t)
	outcome := file.follow(t.Context(), server, opts)
	awaitMore(t, d)
	awaitMore(t, d)
	must(t, writer.kill())
	report, err := outcome()
	r := file.reader()
	if !isOnlyCut(err) || errors.Is(err, ErrMiscount) || report.Stored.Events != int64(len(eventsIn(r))) {
		t.Errorf("got %+v and %v", report, err)
	}
	checkAsReplayed(t, d, r, opts)
}

func TestFollowerAndServerKilledMidway(t *testing.T) {
	d, server, _ := startWatching(t)
	writer, file := startWriter(t)
	follower := startChild(t, "follower", file.path, server.URL)
	awaitMore(t, d)
	must(t, follower.kill())

	retrying := make(chan struct{})
	retried := sync.OnceFunc(func() { close(retrying) })
	server.Log = func(string) { retried() }
	opts := watchFromNow()
	outcome := file.follow(t.Context(), server, opts)
	awaitMore(t, d)
	awaitMore(t, d)
	d.Kill()
	<-retrying
	must(t, writer.finish()) // which a dead server does not hold up
	must(t, d.Run())
	report, err := outcome()
	must(t, err)
	if !report.Start.Before(opts.Start) {
		t.Errorf("the second follower moved tick 0 to %v", report.Start)
	}
	opts.Start = report.Start
	checkAsReplayed(t, d, file.reader(), opts)
}
