package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/golang/glog"
	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/regress"
	"github.com/systole/systole/internal/literal"
	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/internal/tensorpath"
	"github.com/systole/systole/trace"
)

// A setup is what the flags of run, trial and explore say about a program.
type setup struct {
	regress.Recipe
	folds       string
	workers     int
	memoryLimit int64
}

// designFlags adds the flags that say what is to be mapped, and onto which hardware.
func (s *setup) designFlags(cmd *cobra.Command) {
	s.folds = "serial"
	cmd.Flags().FuncP("define", "D", "set a parameter: `NAME=VALUE`", s.define)
	completeFlag(cmd, "define")
	funcFlag(cmd, "pe", "the PE of each lattice point, as `expressions` of the indices: i,j or i-k,j-k", func(text string) error {
		s.PE = text
		if strings.TrimSpace(text) == "" {
			return errors.New("want expressions of the indices, such as i,j")
		}
		return nil
	})
	funcFlag(cmd, "array", "fold onto an array of this `size`: 32x32, or 8 for a line", func(text string) (err error) {
		s.Array, err = parseArray(text)
		return err
	})
	choiceFlag(cmd, &s.folds, "folds", "whether a fold waits for the one before, or starts as early as it may", "serial", "overlap")
	cmd.Flags().BoolVar(&s.Unload, "unload", false, "charge for shifting stationary results out of the array")
	funcFlag(cmd, "fold-order", "run folds with the first or the last PE coordinate outermost: `rows|columns` (default rows)",
		func(text string) error { return s.FoldOrder.UnmarshalText([]byte(text)) }, "rows", "columns")
	cmd.Flags().BoolVar(&s.ShareArray, "share-array", false, "run a pipeline's domains one after another on one array")
	bufferFlag(cmd, &s.Buffers)
	funcFlag(cmd, "bandwidth", "the `bytes` a cycle of the channel to DRAM, such as 12.5 (default unlimited)", func(text string) (err error) {
		s.Bandwidth, err = parseBandwidth(text)
		return err
	})
}

// runFlags adds designFlags, and the flags of the mapping, the data and the engine.
func (s *setup) runFlags(cmd *cobra.Command) {
	s.designFlags(cmd)
	funcFlag(cmd, "schedule", "the kind of schedule, `free|linear` (default: the program's tau, else the best linear one, else free)",
		func(text string) error { return s.Schedule.UnmarshalText([]byte(text)) }, "free", "linear")
	funcFlag(cmd, "tau", "the linear schedule, a `vector` such as 1,1,1", func(text string) (err error) {
		s.Tau, err = parseTau(text)
		return err
	})

	s.Inputs = map[string]string{}
	tensorFlag(cmd, s.Inputs, "input", "read a tensor from CSV, text, JSON, .npy, .npz, .safetensors, hex:FILE or bin:FILE: `NAME=FILE`")
	cmd.Flags().BoolVar(&s.Random, "random", false, "use random inputs in place of the program's data statements")
	cmd.Flags().Uint64Var(&s.Seed, "seed", 0, "the `number` that random inputs come from")
	funcFlag(cmd, "fault", "plant a `fault`: 'c(2,1,2)=19' sets a value, 'c(2,1,2)^52' flips a bit", func(text string) error {
		fault, err := domainflow.ParseFault(text)
		s.Faults = append(s.Faults, fault)
		return err
	})
	cmd.Flags().BoolVar(&s.StopOnNonFinite, "stop-on-nonfinite", false, "stop at the first NaN or infinity, and exit with 1")
	positiveFlag(cmd, &s.workers, "workers", "compute up to `N` folds side by side, in a run that records no events (default 1)")
	memoryLimitFlag(cmd, &s.memoryLimit)
}

func memoryLimitFlag(cmd *cobra.Command, limit *int64) {
	sizeFlag(cmd, limit, "memory-limit", "refuse a run that needs more than this `size`, such as 512M (default 8G)")
}

// tensorFlag adds a flag that gives a file for a tensor, and may be repeated.
func tensorFlag(cmd *cobra.Command, files map[string]string, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		tensorName, path, _ := strings.Cut(text, "=")
		tensorName = strings.TrimSpace(tensorName)
		switch {
		case tensorName == "" || tensorpath.Parse(path).File == "":
			return errors.New("want a tensor's name and a file, as in A=a.csv")
		case files[tensorName] != "":
			return fmt.Errorf("%s has the file %s already", tensorName, files[tensorName])
		}
		files[tensorName] = path
		return nil
	})
}

// define sets the parameters of N=256, or of M=2,N=3.
func (s *setup) define(text string) error {
	if s.Params == nil {
		s.Params = map[string]float64{}
		s.ExactParams = map[string]trace.Value{}
	}
	for setting := range strings.SplitSeq(text, ",") {
		name, number, ok := strings.Cut(setting, "=")
		name = strings.TrimSpace(name)
		if !ok || name == "" {
			return errors.New("want a parameter's name and a number, as in N=256")
		}
		value, err := literal.Parse(strings.TrimSpace(number))
		if err != nil || !value.IsFinite() {
			return fmt.Errorf("the value of %s must be a finite number", name)
		}
		s.Params[name] = value.Float()
		delete(s.ExactParams, name)
		if value.IsInt() && math.Abs(value.Float()) >= 1<<53 {
			s.ExactParams[name] = value
		}
	}
	return nil
}

// definitions returns the parameters that -D has set.
func (s *setup) definitions() map[string]trace.Value {
	values := map[string]trace.Value{}
	for name, x := range s.Params {
		values[name] = trace.Float(x)
	}
	maps.Copy(values, s.ExactParams)
	return values
}

// describeProgram returns "matmul (K=4, M=4, N=4)".
func describeProgram(name string, params map[string]trace.Value) string {
	if len(params) == 0 {
		return name
	}
	var settings []string
	for _, param := range slices.Sorted(maps.Keys(params)) {
		settings = append(settings, param+"="+params[param].String())
	}
	return name + " (" + strings.Join(settings, ", ") + ")"
}

func parseTau(text string) ([]int64, error) {
	var tau []int64
	for word := range strings.SplitSeq(strings.Trim(text, "[]() "), ",") {
		n, err := strconv.ParseInt(strings.TrimSpace(word), 10, 64)
		if err != nil {
			return nil, errors.New("want a whole number for each index, as in 1,1,1")
		}
		tau = append(tau, n)
	}
	return tau, nil
}

func parseArray(text string) ([]int, error) {
	var extents []int
	for word := range strings.SplitSeq(strings.NewReplacer("X", "x", "×", "x", ",", "x").Replace(text), "x") {
		n, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || n < 1 {
			return nil, errors.New("want extents of 1 or more, as in 32x32, or 8 for a line")
		}
		extents = append(extents, n)
	}
	return extents, nil
}

// needsProgram checks the arguments of a command that takes one program.
func needsProgram(cmd *cobra.Command, args []string) error {
	if len(args) > 1 && new(setup).define(args[1]) == nil {
		return fmt.Errorf("unexpected argument %q; did you mean -D %s?", args[1], args[1])
	}
	return needs("PROGRAM")(cmd, args)
}

// completePrograms makes the shell offer the kernels and programs that begin
// with what was typed, or else any file.
func completePrograms(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	programs, _ := completeKernels(cmd, args, typed)
	if len(programs) > 0 {
		for _, extension := range []string{".dfa", ".sure"} {
			files, _ := filepath.Glob(typed + "*" + extension) // typed begins a kernel's name, so it is no pattern
			programs = append(programs, files...)
		}
	}
	return programs, cobra.ShellCompDirectiveDefault
}

// setProgram completes s once the command line is parsed.
func (s *setup) setProgram(fileOrKernel string) {
	s.Program = fileOrKernel
	s.Overlap = s.folds == "overlap"
}

// sources returns the files that the program and its inputs are read from.
func (s *setup) sources() []namedFile {
	files := tensorFiles("--input", s.Inputs)
	if isFile(s.Program) {
		files = append(files, namedFile{"the program", s.Program})
	}
	return files
}

// tensorFiles names an archive once, however many different tensors are in it.
func tensorFiles(flag string, paths map[string]string) (files []namedFile) {
	members := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		path := tensorpath.Parse(paths[name])
		member := cmp.Or(path.Member, name)
		if others := members[path.File]; !path.IsArchive() || others == nil || slices.Contains(others, member) {
			files = append(files, namedFile{flag + " " + name, path.File})
		}
		members[path.File] = append(members[path.File], member)
	}
	return files
}

// load compiles the program. Like configure and makePlan, it stops waiting when ctx ends.
func (a *app) load(ctx context.Context, s *setup) (*domainflow.Program, error) {
	program, err := task.Await(ctx, func() (*domainflow.Program, error) {
		return domainflow.Load(s.Program, s.LoadOptions())
	})
	if err != nil {
		return nil, plainPath(err)
	}
	glog.V(1).Infof("loaded %s", describeProgram(program.Name(), program.ExactParams()))
	a.warnAll(program.Warnings())
	return program, nil
}

// configure reads the inputs of a program.
func (a *app) configure(ctx context.Context, s *setup, program *domainflow.Program) (domainflow.Config, error) {
	config, err := task.Await(ctx, func() (domainflow.Config, error) {
		config, notes, err := s.Config(program)
		a.warnAll(notes)
		return config, err
	})
	config.Workers = s.workers
	config.MemoryLimit = s.memoryLimit
	return config, plainPath(err)
}

func makePlan(ctx context.Context, program *domainflow.Program, config domainflow.Config) (*domainflow.Plan, error) {
	return task.Await(ctx, func() (*domainflow.Plan, error) { return program.Plan(config) })
}

func tensorNames(tensors []domainflow.TensorInfo) (names []string) {
	for _, t := range tensors {
		names = append(names, t.Name)
	}
	return names
}
