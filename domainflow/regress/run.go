package regress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/atomicfile"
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

func (s *rerun) load(opts domainflow.LoadOptions) (*domainflow.Program, error) {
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
	recipe := s.recipe()
	loading := recipe.LoadOptions()
	loading.Funcs = opts.Funcs
	program, err := s.load(loading)
	if err != nil {
		return nil, err
	}
	config, _, err := recipe.Config(program)
	if err != nil {
		return nil, err
	}
	config.MemoryLimit = opts.MemoryLimit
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
	m["work"] = float64(r.Work)
	m["cycles"] = float64(r.Cycles)
	m["pes"] = float64(r.PEs)
	m["utilization"] = r.Utilization
	m["peak_live"] = float64(r.PeakLive)
	if j.rerun.HasMemory() {
		m["stall_cycles"] = float64(r.StallCycles)
		m["dram_read_bytes"] = float64(r.DRAM.ReadBytes)
		m["dram_write_bytes"] = float64(r.DRAM.WriteBytes)
	}
	for _, d := range r.Domains {
		m["folds"] += float64(d.Folds)
		for _, port := range d.Ports {
			m["port_words"] += float64(port.Words)
		}
		if len(r.Domains) > 1 {
			m[d.Name+".start"] = float64(d.Start)
			m[d.Name+".cycles"] = float64(d.Cycles)
			m[d.Name+".pes"] = float64(d.PEs)
		}
	}
	for name, value := range m {
		if name != "work" && name != "cycles" { // the rest follow from the mapping, as cycles does unmarked
			b.SetSimulated(name, value)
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
	return atomicfile.Write(path, func(w io.Writer) error {
		run := j.plan.Identity()
		run.ID, run.Parent = opts.RunID, opts.ParentID
		rec, err := trace.NewRecorder(w, trace.Options{Run: run})
		if err != nil {
			return err
		}
		_, _ = j.plan.Run(ctx, rec) // it fails as it did before, and the recorder knows of its own faults
		return errors.Join(rec.Close(), ctx.Err())
	})
}
