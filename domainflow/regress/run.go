package regress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// A job is a recipe that is ready to run.
type job struct {
	rerun   *rerun
	program *domainflow.Program
	plan    *domainflow.Plan
}

func (s *rerun) load(funcs map[string]domainflow.Func) (*domainflow.Program, error) {
	opts := domainflow.LoadOptions{Params: s.Params, Funcs: funcs}
	if s.Kernel != "" {
		k, ok := kernel(s.Kernel)
		if !ok {
			return nil, fmt.Errorf("there is no built-in kernel %q", s.Kernel)
		}
		return domainflow.Compile(k.Name, []byte(k.Source), opts)
	}
	// Load would take a missing file for the kernel of that name.
	if _, err := os.Stat(s.resolve(s.File)); err != nil {
		return nil, err
	}
	return domainflow.Load(s.resolve(s.File), opts)
}

// prepare loads and plans a run, and stops waiting for that when ctx ends.
func (s *rerun) prepare(ctx context.Context, opts Options) (*job, error) {
	return task.Await(ctx, func() (*job, error) { return s.plan(opts) })
}

func (s *rerun) plan(opts Options) (*job, error) {
	program, err := s.load(opts.Funcs)
	if err != nil {
		return nil, err
	}
	config := domainflow.Config{
		Mapping: domainflow.Mapping{Schedule: s.Schedule, Tau: s.Tau, PE: s.PE, Array: s.Array, Overlap: s.Overlap, Unload: s.Unload},
		Inputs:  map[string]*tensor.Tensor{}, Random: s.Random, Seed: s.Seed,
		StopOnNonFinite: s.StopOnNonFinite, MemoryLimit: opts.MemoryLimit,
	}
	for _, text := range s.Faults {
		fault, err := domainflow.ParseFault(text)
		if err != nil {
			return nil, err
		}
		config.Faults = append(config.Faults, fault)
	}
	inputs := program.Inputs()
	for _, name := range slices.Sorted(maps.Keys(s.Inputs)) {
		i := slices.IndexFunc(inputs, func(t domainflow.TensorInfo) bool { return t.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("%s has no input %s", program.Name(), name)
		}
		config.Inputs[name], _, err = tensor.ReadFile(s.resolve(s.Inputs[name]), inputs[i].Shape)
		if err != nil {
			return nil, err
		}
	}
	plan, err := program.Plan(config)
	return &job{s, program, plan}, err
}

// measure runs the job with no trace, and digests its events as they come.
func (j *job) measure(ctx context.Context) (*baseline.Baseline, *domainflow.Result, error) {
	b := baseline.New()
	rec, err := trace.NewRecorder(nil, trace.Options{OnRow: b.AddRow})
	if err != nil {
		return nil, nil, err
	}
	result, err := j.plan.Run(ctx, rec)
	if err := errors.Join(err, rec.Close()); err != nil {
		return nil, result, err
	}
	return b, result, j.describe(b, result)
}

// describe adds all but the events to b.
func (j *job) describe(b *baseline.Baseline, r *domainflow.Result) (err error) {
	m := b.Metrics
	m["work"], m["cycles"], m["pes"] = float64(r.Work), float64(r.Cycles), float64(r.PEs)
	m["utilization"], m["peak_live"] = r.Utilization, float64(r.PeakLive)
	for _, d := range r.Domains {
		m["folds"] += float64(d.Folds)
		for _, port := range d.Ports {
			m["port_words"] += float64(port.Words)
		}
		if len(r.Domains) > 1 {
			m[d.Name+".start"], m[d.Name+".cycles"], m[d.Name+".pes"] = float64(d.Start), float64(d.Cycles), float64(d.PEs)
		}
	}
	for _, info := range j.program.Outputs() {
		if t := r.Outputs[info.Name]; t != nil {
			b.SetOutput(info.Name, t.Type, t.Shape, t.Value).Origin = info.Origin
		}
	}
	b.Rerun, err = json.Marshal(j.rerun)
	return err
}

// record runs the job again for its trace.
func (j *job) record(ctx context.Context, path string, opts Options) error {
	run := j.plan.Identity()
	run.ID, run.Parent = opts.RunID, opts.ParentID
	rec, err := trace.Create(path, trace.Options{Run: run})
	if err != nil {
		return err
	}
	_, _ = j.plan.Run(ctx, rec) // it fails as it did before, and the recorder knows of its own faults
	return errors.Join(rec.Close(), ctx.Err())
}
