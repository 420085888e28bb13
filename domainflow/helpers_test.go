package domainflow_test

import (
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

func compileText(t *testing.T, text string) *domainflow.Program {
	t.Helper()
	p, err := domainflow.Compile("test.dfa", []byte(text), domainflow.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func loadProgram(t *testing.T, name string, params map[string]float64) *domainflow.Program {
	t.Helper()
	p, err := domainflow.Load(name, domainflow.LoadOptions{Params: params})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func mustPlan(t *testing.T, p *domainflow.Program, config domainflow.Config) *domainflow.Plan {
	t.Helper()
	plan, err := p.Plan(config)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func mustRun(t *testing.T, p *domainflow.Program, config domainflow.Config) *domainflow.Result {
	t.Helper()
	result, err := mustPlan(t, p, config).Run(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// tracePlan runs a plan, which may fail, and opens its trace.
func tracePlan(t *testing.T, plan *domainflow.Plan, filter trace.Filter) (*domainflow.Result, *trace.Reader, error) {
	t.Helper()
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, trace.Options{Run: plan.Identity(), Filter: filter, RingBytes: 1 << 16})
	if err != nil {
		t.Fatal(err)
	}
	result, runErr := plan.Run(t.Context(), rec)
	if err := rec.Close(); err != nil {
		t.Fatal(err)
	}
	r, err := file.Reader()
	if err != nil {
		t.Fatal(err)
	}
	return result, r, runErr
}

func allEvents(t *testing.T, r *trace.Reader, filter trace.Filter) (events []trace.Event) {
	t.Helper()
	for e, err := range r.Events(filter) {
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, *e)
	}
	return events
}

func recordPlan(t *testing.T, plan *domainflow.Plan, filter trace.Filter) (*domainflow.Result, []trace.Event) {
	t.Helper()
	result, r, err := tracePlan(t, plan, filter)
	if err != nil {
		t.Fatal(err)
	}
	return result, allEvents(t, r, trace.Filter{})
}
