package trace_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/systole/systole/trace"
)

const victimVariable = "SYSTOLE_TEST_VICTIM"

// victim flushes some events, says so, and records on until it is killed.
func victim(t *testing.T, path string, flushed, rest script) {
	rec, err := trace.Create(path, trace.Options{RingBytes: 4 << 10})
	ok(t, err)
	w := rec.Writer()
	rec.End(rec.Begin("load", 0, trace.Moment{}), trace.Completed, trace.Moment{})
	flushed.send(w)
	ok(t, w.Flush())
	rec.Begin("evolve", 0, trace.Moment{})
	fmt.Println("flushed")
	rest.send(w)
	_, err = io.Copy(io.Discard, os.Stdin) // ends only if the parent has gone
	ok(t, err)
}

func TestKilledProcess(t *testing.T) {
	const flushed = 501
	s := newDice(1).forwarding(0, 5000, 16)
	if path := os.Getenv(victimVariable); path != "" {
		victim(t, path, s[:flushed], s[flushed:])
		return
	}
	path := filepath.Join(t.TempDir(), "run.dft")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledProcess$")
	child.Env = append(os.Environ(), victimVariable+"="+path)
	_, err := child.StdinPipe()
	ok(t, err)
	out, err := child.StdoutPipe()
	ok(t, err)
	ok(t, child.Start())
	said, _ := bufio.NewReader(out).ReadString('\n')
	follower := follow(t, path)
	ok(t, child.Process.Kill())
	if err := child.Wait(); err == nil || said != "flushed\n" {
		t.Fatalf("the child said %q and ended with %v", said, err)
	}

	r, err := trace.Open(path)
	ok(t, err)
	defer r.Close()
	info, err := r.Verify()
	wantIs(t, err, trace.ErrTruncated)
	wantError(t, err, path)
	if info.Complete || r.Info().Complete || info.Status != trace.Unfinished || info.Events.Total() < countEvents(s[:flushed]) {
		t.Errorf("info is %+v", info)
	}
	_, err = sent{scripts: []script{s[:info.Events.Total()/16]}}.compare(t, r.Events(trace.Filter{}))
	wantIs(t, err, trace.ErrTruncated)
	_, err = sent{scripts: []script{s[:info.Events.Total()/16]}}.seeRows(t, follower.FollowRows(t.Context(), trace.Filter{}, nil))
	wantIs(t, err, trace.ErrTruncated)
	ops, err := r.Operations()
	wantIs(t, err, trace.ErrTruncated)
	if len(ops) != 2 || ops[0].Status != trace.Completed || ops[1].Name != "evolve" || ops[1].Status != trace.Unfinished {
		t.Errorf("the operations are %+v", ops)
	}
}
