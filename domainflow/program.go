package domainflow

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/systole/systole/domainflow/internal/check"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/kernels"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// A SourceError is a fault at a place in a program, with the fields File, Line,
// Column, Message and Source, the text of the line. Where there are several
// they are joined, and [errors.As] finds the first.
type SourceError = source.Error

// LoadOptions supply what a program's text leaves open.
type LoadOptions struct {
	// Params override the program's parameters, or give values to open ones.
	Params map[string]float64
	// ExactParams do the same, and win over Params. They keep an integer of more
	// than 53 bits exact, which a float64 would round.
	ExactParams map[string]trace.Value
	// Funcs add functions, or replace the program's own of the same name.
	Funcs map[string]Func
}

// A Func is a function written in Go. Its result must depend on its arguments
// alone: it may be called from several goroutines, more than once for a value,
// and in the arm of a conditional that is not chosen. It must not keep args.
type Func struct {
	Arity int // -1 for any
	Call  func(args ...float64) float64
}

// A Program is a checked program with its parameters fixed. It never changes.
type Program struct {
	ir     *ir.Program
	opts   LoadOptions
	loaded interval
}

// An interval is when a phase was done, for the timeline of a later run.
type interval struct{ begin, end time.Time }

// Load compiles the program in a file or, if there is no such file, the
// built-in kernel of that name.
func Load(fileOrKernel string, opts LoadOptions) (*Program, error) {
	text, err := readSource(fileOrKernel)
	if err == nil {
		return Compile(fileOrKernel, text, opts)
	}
	if k, ok := kernels.Lookup(fileOrKernel); ok && !isFile(fileOrKernel) {
		return Compile(k.Name, []byte(k.Source), opts)
	}
	if errors.Is(err, os.ErrNotExist) && !strings.ContainsAny(fileOrKernel, `./\`) {
		var names []string
		for _, k := range kernels.List() {
			names = append(names, k.Name)
		}
		return nil, fmt.Errorf("%q is neither a file nor a built-in kernel%s", fileOrKernel, suggest.Hint(fileOrKernel, names))
	}
	return nil, err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// readSource reads enough of a file for the checker to take it or to refuse its size.
func readSource(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, source.MaxSize+1))
}

// Compile checks a program's text, in either notation. The name is for messages.
func Compile(name string, text []byte, opts LoadOptions) (*Program, error) {
	p := &Program{loaded: interval{begin: time.Now()}}
	p.opts = LoadOptions{Params: maps.Clone(opts.Params), ExactParams: maps.Clone(opts.ExactParams), Funcs: maps.Clone(opts.Funcs)}
	funcs := map[string]check.Func{}
	for name, f := range opts.Funcs {
		funcs[name] = check.Func(f)
	}
	var err error
	p.ir, err = check.Program(name, text, check.Options{Params: opts.Params, ExactParams: opts.ExactParams, Funcs: funcs})
	if err != nil {
		return nil, err
	}
	p.loaded.end = time.Now()
	return p, nil
}

// Name returns the file or kernel name that the program was loaded by.
func (p *Program) Name() string { return p.ir.File.Name }

// Source returns the program's text.
func (p *Program) Source() string { return p.ir.File.Text }

// Params returns the value of every parameter, rounding an integer of more than 53 bits.
func (p *Program) Params() map[string]float64 {
	params := map[string]float64{}
	for name, v := range p.ir.Params {
		params[name] = v.Float()
	}
	return params
}

// ExactParams returns the value of every parameter. A whole number of up to 64 bits is an integer.
func (p *Program) ExactParams() map[string]trace.Value { return maps.Clone(p.ir.Params) }

// wideParams returns the integer parameters that a float64 may round.
func (p *Program) wideParams() map[string]trace.Value {
	params := p.ExactParams()
	maps.DeleteFunc(params, func(_ string, v trace.Value) bool { return !v.IsInt() || math.Abs(v.Float()) < 1<<53 })
	if len(params) == 0 {
		return nil
	}
	return params
}

// overrides returns the names of the parameters that were set from outside the text, sorted.
func (p *Program) overrides() []string {
	names := slices.Collect(maps.Keys(p.opts.Params))
	names = slices.AppendSeq(names, maps.Keys(p.opts.ExactParams))
	slices.Sort(names)
	return slices.Compact(names)
}

// Warnings returns what is legal in the text but probably not meant.
func (p *Program) Warnings() []string {
	var warnings []string
	for _, w := range p.ir.Warnings {
		warnings = append(warnings, w.Error())
	}
	return warnings
}

// Recurrences returns the names of the recurrences of all domains, sorted.
func (p *Program) Recurrences() []string {
	var names []string
	for _, d := range p.ir.Domains {
		for _, r := range d.Recurrences {
			names = append(names, r.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// TensorInfo describes a tensor that a program reads or writes.
type TensorInfo struct {
	Name   string
	Shape  []int
	Origin []int      // the subscripts of its first element
	Type   trace.Type // that an input is injected as, or that an output has
}

// Inputs returns the tensors whose contents come from outside the program.
func (p *Program) Inputs() []TensorInfo {
	var inputs []TensorInfo
	for _, t := range p.ir.Tensors {
		if t.Input {
			inputs = append(inputs, describeTensor(t, t.Feeds))
		}
	}
	return inputs
}

// Outputs returns the tensors that the program ejects into.
func (p *Program) Outputs() []TensorInfo {
	var outputs []TensorInfo
	for _, t := range p.ir.Tensors {
		if t.Writer != nil {
			outputs = append(outputs, describeTensor(t, t.Type))
		}
	}
	return outputs
}

func describeTensor(t *ir.Tensor, typ trace.Type) TensorInfo {
	info := TensorInfo{Name: t.Name, Shape: slices.Clone(t.Shape), Type: typ}
	for _, x := range t.Origin[:len(t.Shape)] {
		info.Origin = append(info.Origin, int(x))
	}
	return info
}

// A Kernel is a built-in program.
type Kernel struct {
	Name    string
	Summary string // one line
	Source  string
}

// Kernels returns the built-in programs, which [Load] takes by name.
func Kernels() []Kernel {
	var list []Kernel
	for _, k := range kernels.List() {
		list = append(list, Kernel(k))
	}
	return list
}
