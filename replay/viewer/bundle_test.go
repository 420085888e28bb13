package viewer

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/trace"
)

// A bundle is made in a few passes, so it is held to the server, which seeks for each answer.
func TestABundleHasTheAnswersOfTheServer(t *testing.T) {
	hexagon, folded := domainflow.Mapping{PE: "i-k,j-k"}, domainflow.Mapping{Array: []int{1, 2}}
	good := simulate(t, "matmul", 2, domainflow.Mapping{})
	for name, c := range map[string]struct{ r, other *trace.Reader }{
		"a fault":         {simulate(t, "matmul", 2, domainflow.Mapping{}, "a(1,1,1)=7"), good},
		"another mapping": {simulate(t, "matmul", 2, hexagon, "a(1,1,1)=7"), good},
		"folds":           {simulate(t, "matmul", 2, folded), good},
		"a pipeline":      {r: simulate(t, "mlp", 2, domainflow.Mapping{})},
		"a host":          {r: hostTrace(t)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t.Context(), c.r, c.r, trace.Filter{}, Options{Diff: c.other})
			b, err := s.bundle(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			hopsOf := func(route int) (hops []*eventView) {
				for _, i := range b.Journeys.Routes[route] {
					hops = append(hops, b.Steps[i].Event)
				}
				return hops
			}
			for i, got := range b.Steps {
				e := got.Event
				if want, err := s.step(e.eventKey); err != nil || !reflect.DeepEqual(got, want) {
					t.Fatalf("the step of %+v is %+v, want %+v (%v)", e, got, want, err)
				}
				if want, err := s.journeyThrough(t.Context(), e.eventKey, 0); err != nil || !reflect.DeepEqual(hopsOf(b.Journeys.ByEvent[i]), want.Hops) {
					t.Fatalf("the journey through %+v is not the server's %+v (%v)", e, want, err)
				}
				if _, ok := b.Journeys.ByName[e.Name]; !ok {
					t.Fatalf("%s cannot be searched for", e.Name)
				}
			}
			for name, found := range b.Journeys.ByName {
				got := &journeyView{Element: found.Element, Domain: found.Domain, Hops: hopsOf(found.Route)}
				if found.Focus >= 0 {
					got.Focus = b.Steps[found.Focus].Event
				}
				if want, err := s.journey(t.Context(), name, "", 0); err != nil || !reflect.DeepEqual(got, want) {
					t.Fatalf("the journey of %s is %+v, want %+v (%v)", name, got, want, err)
				}
			}
			frames, ticks := b.Frames, c.r.Info().Ticks
			for tick := ticks.First; tick <= ticks.Last; tick++ {
				if len(frames) > 1 && frames[1].Tick == tick {
					frames = frames[1:]
				}
				if want, err := s.frame(t.Context(), tick); err != nil || !bytes.Equal(frames[0].Data, want) {
					t.Fatalf("the frame of tick %d is %q, want %q (%v)", tick, frames[0].Data, want, err)
				}
			}
		})
	}
}

func TestOnlyTheNamesakeThatDiffersIsMarked(t *testing.T) {
	r := namesakes(t, 8)
	frame, err := newSubject(t.Context(), r, r, trace.Filter{}, Options{Diff: namesakes(t, 9)}).frame(t.Context(), 1)
	if want := `"differs":[{"event":1,"other":"9"}]`; err != nil || !bytes.Contains(frame, []byte(want)) {
		t.Errorf("got %q and %v, want %s", frame, err, want)
	}
}

func TestAPanicInSharedWorkIsAnErrorToEachCaller(t *testing.T) {
	f := once(func() (int, error) { panic(io.EOF) })
	for range 2 {
		if _, err := f(); !errors.As(err, new(*task.PanicError)) {
			t.Errorf("got %v", err)
		}
	}
}
