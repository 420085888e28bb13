// Package syntax reads both notations, the block notation and dfactl's face
// notation, into one tree. It resolves no names: a(i), f(x) and A[i] are all an
// [Apply], and a subscript is an expression like any other.
package syntax

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/source"
)

// A File is a parsed program. Each list is in source order.
type File struct {
	Face  bool // it has a system statement
	Form1 bool // and an output in the older form

	Params  []*Param
	Funcs   []*Func
	Listed  []*Apply // the name and extents of each form-1 input, whose values are in Data
	Tables  []*Data
	Data    []*Data
	Top     *Domain // what stands outside any domain block
	Domains []*Domain

	// Free holds the names that stand alone where no index or argument has that
	// name, and so can only be parameters. Those in a pe list are left out.
	Free map[string]bool
}

// A Param is NAME = Value.
type Param struct {
	Name  *Name
	Value Expr
	End   source.Pos // of the token that follows
}

// A Func is func NAME(Formals) = Body.
type Func struct {
	Name    *Name
	Formals []*Name
	Body    Expr
}

// Data is data NAME = { Values }, or data NAME(Indices) = Formula, or table NAME = { Values }.
type Data struct {
	Name    *Name
	Values  []Expr
	Shape   []int   // of the list: one extent for each level of braces
	Indices []*Name // nil if the formula takes none
	Formula Expr    // nil for a list
}

// A Domain is the statements about one lattice.
type Domain struct {
	Name           *Name // nil for File.Top
	Blocks         []*Block
	Vars           []*Var
	Tau, PE, Array *List // nil if not given
}

// A Var is var Names Type.
type Var struct {
	Names []*Name
	Type  *Name
}

// A List is the bracketed right side of tau, pe or array.
type List struct {
	Pos   source.Pos
	Items []Expr
}

// A Kind says what a block's assignments do.
type Kind uint8

// The kinds of block.
const (
	Compute    Kind = iota // compute or system
	Input                  // an input block or face
	Output                 // an output block or face
	Boundary               // form 1: it has indices but no conditions
	Projection             // a form-1 output: its one assignment has the read as both target and value
)

// A Block is a region and the assignments made on it.
type Block struct {
	Kind    Kind
	Pos     source.Pos
	System  bool   // it is the system statement
	Face    bool   // its one assignment follows a colon
	Decl    *Apply // the tensor it declares, with its extents, or nil
	Indices []*Name
	Conds   []Cond
	Body    []*Assign
}

// An Assign is Target = Value, where every one of Tests comes out as it says.
type Assign struct {
	Target *Apply
	Short  bool   // written NAME: Value, so the subscripts are the block's indices
	Tests  []Test // from the enclosing ifs, then the guard
	Value  Expr
	Text   string // as written, on one line
}

// A Test holds where all its conditions do, or with Else everywhere else.
type Test struct {
	Conds []Cond
	Else  bool
}

// A Cond is one comparison. Chains and lists of indices are spelled out.
type Cond struct {
	Left  Expr
	Op    string // < <= > >= == or !=
	Right Expr
}

// An Expr is a *Number, *Name, *Apply, *Unary, *Binary or *Choice.
type Expr interface {
	Start() source.Pos
}

type node struct{ Pos source.Pos }

// Start returns the place of the expression's first token.
func (n node) Start() source.Pos { return n.Pos }

// A Number is a literal, with the minus sign before it if there is one.
type Number struct {
	node
	Float float64
	Int   int64
	IsInt bool // it is written in digits alone and Int holds it, or it is hexadecimal or binary
	Large bool // it is an integer from 2⁶³ up to 2⁶⁴, whose bits Int has
}

// A Name is an identifier.
type Name struct {
	node
	Text string
}

// An Apply is a name with subscripts or arguments.
type Apply struct {
	node
	Name     string
	Args     []Expr
	Brackets bool
}

// A Unary is -X, !X or ~X.
type Unary struct {
	node
	Op string
	X  Expr
}

// A Binary is X Op Y.
type Binary struct {
	node
	Op    string
	OpPos source.Pos
	X, Y  Expr
}

// A Choice is Cond ? X : Y.
type Choice struct {
	node
	Cond, X, Y Expr
}

// Texts returns the spelling of each name.
func Texts(names []*Name) []string {
	texts := make([]string, len(names))
	for i, n := range names {
		texts[i] = n.Text
	}
	return texts
}

// Contains reports whether match holds for e or any expression inside it.
func Contains(e Expr, match func(Expr) bool) bool {
	var parts []Expr
	switch e := e.(type) {
	case *Apply:
		parts = e.Args
	case *Unary:
		parts = []Expr{e.X}
	case *Binary:
		parts = []Expr{e.X, e.Y}
	case *Choice:
		parts = []Expr{e.Cond, e.X, e.Y}
	}
	for _, part := range parts {
		if Contains(part, match) {
			return true
		}
	}
	return match(e)
}

// Mentions reports whether one of the names stands alone somewhere in e.
func Mentions(e Expr, names []string) bool {
	return Contains(e, func(e Expr) bool {
		n, ok := e.(*Name)
		return ok && slices.Contains(names, n.Text)
	})
}

// Negate returns -e, at the place of e.
func Negate(e Expr) Expr { return &Unary{node{e.Start()}, "-", e} }
