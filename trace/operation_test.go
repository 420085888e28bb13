package trace_test

import (
	"fmt"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/systole/systole/trace"
)

func moment(tick uint64) trace.Moment {
	return trace.Moment{Tick: tick, Time: time.Unix(int64(tick), 7).UTC()}
}

func operations(t *testing.T, data []byte) []trace.Operation {
	t.Helper()
	ops, err := open(t, data).Operations()
	ok(t, err)
	return ops
}

func TestOperations(t *testing.T) {
	rich := moment(5)
	rich.Tags, rich.Payload = map[string]string{"k": "v"}, []byte{0, 255}
	want := []trace.Operation{
		{ID: 1, Name: "never ends", Begin: moment(1)},
		{ID: 2, Parent: 1, Name: "step", Status: trace.Failed, Begin: moment(2), End: rich},
		{ID: 3, Parent: 2, Name: "now", Instant: true, Status: trace.Completed, Begin: rich},
	}
	for _, keep := range []int64{0, 1 << 20} {
		var file trace.Memory
		rec := newRecorder(t, &file, trace.Options{KeepLast: keep})
		step := rec.Begin("step", rec.Begin("never ends", 0, moment(1)), moment(2))
		rec.Instant("now", step, rich)
		rec.End(step, trace.Failed, rich)
		ok(t, rec.Close())
		got := operations(t, file.Bytes())
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
		if got[0].Duration() != 0 || got[1].Duration() != 3*time.Second {
			t.Errorf("the durations are %v and %v", got[0].Duration(), got[1].Duration())
		}
	}
}

func TestOperationsFromManyGoroutines(t *testing.T) {
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{RingBytes: tinyRing})
	var wg sync.WaitGroup
	for i := range uint64(50) {
		wg.Go(func() { rec.End(rec.Begin("op", 0, trace.Moment{Tick: i}), trace.Cancelled, trace.Moment{Tick: i}) })
	}
	scripts := []script{counting(0, 1000)}
	ok(t, play(rec, scripts...))
	wg.Wait()
	ok(t, rec.Close())
	sent{scripts: scripts}.check(t, file.Bytes())
	ops := operations(t, file.Bytes())
	for i, op := range ops {
		if op.ID != trace.OpID(i+1) || op.Status != trace.Cancelled || op.Begin.Tick != op.End.Tick || op.Begin.Time.IsZero() {
			t.Errorf("operation %d is %+v", i, op)
		}
	}
	if len(ops) != 50 {
		t.Errorf("%d operations, want 50", len(ops))
	}
}

func TestFlightRecorderKeepsRunningOperations(t *testing.T) {
	rec := newRecorder(t, nil, trace.Options{KeepLast: 1 << 10})
	root := rec.Begin("root", 0, moment(0))
	for i := range uint64(1000) {
		rec.End(rec.Begin("step", root, moment(i)), trace.Completed, moment(i))
	}
	ok(t, rec.Close())
	data := dump(t, rec)
	ops, info := operations(t, data), open(t, data).Info()
	want := []string{fmt.Sprint(1001-len(ops), " operations were lost (overwritten)")}
	if ops[0].Name != "root" || ops[len(ops)-1].ID != 1001 || !reflect.DeepEqual(info.Caveats(), want) {
		t.Errorf("%d operations from %q on, with the caveats %q", len(ops), ops[0].Name, info.Caveats())
	}
}
