package check

import (
	"fmt"
	"maps"
	"slices"
	"unicode"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// A function is built in, registered from Go, or declared by the program. Casts and tables count.
type function struct {
	least, most int                              // arguments; most is -1 for any number
	build       func(b *builder, args []int) int // nil for a func statement
	// yields marks a built-in name that a tensor may have, and which then means the tensor.
	yields bool

	pos    source.Pos // of its statement, if it has one
	decl   *syntax.Func
	table  *table
	active bool // it is being inlined
}

// kind returns the word for what the program declares as f, or "" if it does not declare it.
func (f *function) kind() string {
	switch {
	case f.decl != nil:
		return "function"
	case f.table != nil:
		return "table"
	}
	return ""
}

// reserved are the built-in names that mean a function before any parenthesis.
// The list cannot grow, since a program may have a tensor of any other name.
var reserved = []string{"abs", "sqrt", "exp", "log", "floor", "select", "min", "max", "gt", "clamp"}

var builtins = func() map[string]*function {
	all := map[string]*function{}
	for code, o := range eval.Operators {
		if o.Name != "" && unicode.IsLetter(rune(o.Name[0])) {
			all[o.Name] = operator(code, o.Arity)
		}
	}
	for _, f := range number.All() {
		all[f.Name] = cast(trace.Type(f.Code))
	}
	all["min"] = reduction(ir.OpMin)
	all["max"] = reduction(ir.OpMax)
	all["gt"] = &function{least: 2, most: 2, build: func(b *builder, args []int) int {
		return b.op(ir.OpLess, args[1], args[0])
	}}
	all["clamp"] = &function{least: 3, most: 3, build: func(b *builder, args []int) int {
		return b.op(ir.OpMin, b.op(ir.OpMax, args[0], args[1]), args[2])
	}}
	for name, f := range all {
		f.yields = !slices.Contains(reserved, name)
	}
	return all
}()

func operator(op ir.Op, arity int) *function {
	return &function{least: arity, most: arity, build: func(b *builder, args []int) int { return b.op(op, args...) }}
}

func cast(t trace.Type) *function {
	return &function{least: 1, most: 1, build: func(b *builder, args []int) int {
		return b.add(ir.Node{Op: ir.OpCast, Args: args, From: t})
	}}
}

func reduction(op ir.Op) *function {
	return &function{least: 2, most: -1, build: func(b *builder, args []int) int {
		result := args[0]
		for _, arg := range args[1:] {
			result = b.op(op, result, arg)
		}
		return result
	}}
}

func (c *checker) declareFuncs() {
	maps.Copy(c.funcs, builtins)
	for _, f := range c.file.Funcs {
		if earlier := c.funcs[f.Name.Text]; earlier != nil && earlier.decl != nil {
			c.errs.Addf(f.Name.Pos, "function %s is already declared on line %d", f.Name.Text, earlier.decl.Name.Pos.Line)
			continue
		}
		c.funcs[f.Name.Text] = &function{least: len(f.Formals), most: len(f.Formals), pos: f.Name.Pos, decl: f}
	}
	for _, name := range slices.Sorted(maps.Keys(c.opts.Funcs)) {
		f := c.opts.Funcs[name]
		if f.Call == nil {
			c.failf(source.Pos{}, "the Go function registered as %s is nil", name)
		}
		callee := &ir.Func{Name: name, Call: f.Call}
		c.funcs[name] = &function{least: max(f.Arity, 0), most: f.Arity, build: func(b *builder, args []int) int {
			return b.add(ir.Node{Op: ir.OpCall, Args: args, Func: callee})
		}}
	}
}

// checkFuncs finds the faults of declared functions, called or not.
func (c *checker) checkFuncs() {
	for _, decl := range c.file.Funcs {
		if f := c.funcs[decl.Name.Text]; f.decl == decl {
			c.attempt(decl.Name.Pos, func() {
				b := c.newBuilder(decl.Body)
				args := make([]int, f.least)
				for i := range args {
					args[i] = b.add(ir.Node{Op: ir.OpRead, Ref: i})
				}
				b.inline(f, args)
			})
		}
	}
}

func (b *builder) call(f *function, e *syntax.Apply, s *scope) int {
	if len(e.Args) < f.least || f.most >= 0 && len(e.Args) > f.most {
		takes := words.PlainPlural(f.least, "argument")
		if f.table != nil {
			takes = words.PlainPlural(f.least, "subscript")
		}
		if f.most < 0 {
			takes = "at least " + takes
		}
		b.failf(e.Pos, "%s takes %s, not %d", e.Name, takes, len(e.Args))
	}
	args := make([]int, len(e.Args))
	for i, arg := range e.Args {
		args[i] = b.value(arg, s)
	}
	if f.decl == nil {
		return f.build(b, args)
	}
	if f.active {
		b.failf(e.Pos, "function %s calls itself", e.Name)
	}
	return b.inline(f, args)
}

// inline builds a function's body once for each distinct list of arguments.
func (b *builder) inline(f *function, args []int) int {
	key := fmt.Sprint(f.decl.Name.Text, args)
	result, done := b.inlined[key]
	if !done {
		f.active = true
		defer func() { f.active = false }()
		result = b.value(f.decl.Body, &scope{what: "a function", formals: syntax.Texts(f.decl.Formals), args: args})
		b.inlined[key] = result
	}
	return result
}
