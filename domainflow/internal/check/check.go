// Package check turns program text into an [ir.Program].
//
// It works in two passes. The first resolves names and turns each statement
// into polyhedra and an expression. If that finds no fault, the second reasons
// about where values are defined and read. Neither visits points one by one, so
// the cost does not grow with a program's sizes, and each fault comes with a
// point that shows it.
package check

import (
	"fmt"
	"maps"
	"math"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/trace"
)

// Limits beyond those of the source and syntax packages.
const (
	maxNodes      = 1 << 16 // in one expression, with its functions inlined
	maxSteps      = 1 << 22 // operands visited in the whole program, likewise
	maxDepth      = 1 << 17 // of the walk through operands, functions and parameters
	maxPieces     = 1 << 10 // convex parts of one recurrence, or of one statement
	maxReads      = 1 << 12 // distinct, in one expression
	maxConditions = 1 << 8  // in one region or guard
	maxElements   = 1 << 48 // in one tensor
)

// Options are what a caller supplies from outside the text.
type Options struct {
	// Params override the program's parameters, or give values to open ones.
	Params map[string]float64
	// ExactParams do the same without rounding, and win over Params.
	ExactParams map[string]trace.Value
	// Funcs add functions, or replace the program's own of the same name.
	Funcs map[string]Func
}

// A Func is a function written in Go. Its result must depend on its arguments alone.
type Func struct {
	Arity int // -1 for any
	Call  func(args ...float64) float64
}

// Program parses and checks text, in either notation. The error joins one
// [*source.Error] for each fault, in source order.
func Program(name string, text []byte, opts Options) (*ir.Program, error) {
	src, err := source.Decode(name, text)
	if err != nil {
		return nil, err
	}
	c := &checker{
		opts: opts, errs: source.Log{File: src}, warnings: source.Log{File: src},
		program: &ir.Program{File: src, Params: map[string]trace.Value{}},
		params:  map[string][]*param{}, open: map[string]bool{}, overrides: map[string]trace.Value{},
		funcs: map[string]*function{}, tensorNamed: map[string]*tensor{},
	}
	for name, x := range opts.Params {
		c.overrides[name] = trace.Float(x)
	}
	maps.Copy(c.overrides, opts.ExactParams)
	c.file = syntax.Parse(&c.errs, &c.warnings)
	for _, pass := range []func(){c.resolve, c.analyse} {
		if c.errs.Count == 0 {
			c.attempt(source.Pos{}, pass)
		}
	}
	if err := c.errs.Err(); err != nil {
		return nil, err
	}
	c.program.Warnings = c.warnings.Messages()
	c.program.FaceNotation = c.file.Face
	return c.program, nil
}

type checker struct {
	opts           Options
	file           *syntax.File
	errs, warnings source.Log
	program        *ir.Program

	params      map[string][]*param // each assignment, in source order
	overrides   map[string]trace.Value
	open        map[string]bool // parameters already reported to have no value
	funcs       map[string]*function
	tables      []*table
	tensors     []*tensor
	tensorNamed map[string]*tensor
	domains     []*domain

	depth, steps int
}

// resolve is the first pass.
func (c *checker) resolve() {
	c.declareFuncs()
	c.declareTables()
	c.declareParams()
	c.checkTables()
	c.checkFuncs()
	c.declareDomains()
	c.declareTensors()
	for _, d := range c.domains {
		c.resolveDomain(d)
	}
	c.resolveData()
	c.checkOverrides()
}

// analyse is the second pass.
func (c *checker) analyse() {
	if !c.orderDomains() {
		return
	}
	for _, d := range c.domains {
		c.assignTypes(d)
		c.separatePieces(d)
	}
	if c.errs.Count > 0 {
		return
	}
	for _, t := range c.tensors {
		c.attempt(t.Pos, func() { c.shapeTensor(t) })
	}
	for _, d := range c.domains {
		c.checkSupply(d)
		c.checkSubscripts(d)
		c.emit(d)
	}
	if c.errs.Count == 0 {
		markInfinities(c.program)
	}
}

// An abandon unwinds to the enclosing attempt. Its cause has been reported.
type abandon struct{}

// failf reports a fault and abandons the enclosing attempt.
func (c *checker) failf(pos source.Pos, format string, args ...any) {
	c.errs.Addf(pos, format, args...)
	panic(abandon{})
}

// attempt runs one step whose failure should not hide the faults of others, and
// reports whether it found none. Geometry past poly's limits is a fault at pos.
func (c *checker) attempt(pos source.Pos, step func()) (ok bool) {
	var tooLarge error
	before := c.errs.Count
	depth := c.depth
	defer func() {
		if r := recover(); r != nil && r != (abandon{}) {
			panic(r)
		}
		c.depth = depth
		if tooLarge != nil {
			c.errs.Addf(pos, "%v", tooLarge)
		}
	}()
	defer poly.Recover(&tooLarge)
	step()
	return c.errs.Count == before
}

// descend counts one step into an expression. The caller takes it off c.depth again.
func (c *checker) descend(e syntax.Expr) {
	c.depth++
	c.steps++
	if c.steps > maxSteps+1 {
		panic(abandon{})
	}
	if c.steps > maxSteps || c.depth > maxDepth {
		c.failf(e.Start(), "the program is too large with its functions and parameters written out")
	}
}

// checkName refuses a name that a trace could not hold.
func (c *checker) checkName(name string, pos source.Pos) {
	if err := trace.CheckName(name); err != nil {
		c.errs.Addf(pos, "%v", err)
	}
}

func fits32(x int64) bool { return math.MinInt32 <= x && x <= math.MaxInt32 }

// element names a value or a tensor's element, such as c(1,1,2). Unlike
// [ir.Domain.ValueName] it takes points past 32 bits, which faults may involve.
func element(name string, p poly.Vec, rank int) string {
	text := name + "("
	for i, x := range p[:rank] {
		if i > 0 {
			text += ","
		}
		text += fmt.Sprint(x)
	}
	return text + ")"
}
