package check

import (
	"slices"
	"strings"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

// A typer gives one expression its types. A cast's argument has a type of its
// own, so a part that stands both inside and outside a cast becomes two nodes.
type typer struct {
	*checker
	*expr
	domain *domain

	reads map[int][]typedRead // by node, as far as they have been needed

	typed       []ir.Node
	typedPlaces []source.Pos
	made        map[typedKey]int
}

// A typedRead is something that counts towards the type that is computed in.
type typedRead struct {
	typ     trace.Type
	pos     source.Pos
	written bool // it is an operand in the text, and not the statement's own type
}

type typedKey struct {
	node  int
	typ   trace.Type
	whole bool
}

func (c *checker) newTyper(e *expr, d *domain) *typer {
	return &typer{checker: c, expr: e, domain: d, reads: map[int][]typedRead{}, made: map[typedKey]int{}}
}

// isOutsideData reports whether a node reads a tensor that no other domain wrote.
func (y *typer) isOutsideData(node int) bool {
	n := &y.Nodes[node]
	return n.Op == ir.OpTensor && !y.accesses[n.Ref].tensor.passedTo(y.domain)
}

// tensorType returns the type of a tensor read, which for outside data is float64.
func (y *typer) tensorType(ref int) trace.Type {
	if t := y.accesses[ref].tensor; t.passedTo(y.domain) {
		return t.Type
	}
	return trace.Float64
}

// readsOf returns the first read of each type under a node. A cast is a read, and hides those inside it.
func (y *typer) readsOf(node int) []typedRead {
	reads, known := y.reads[node]
	if known {
		return reads
	}
	switch n := &y.Nodes[node]; n.Op {
	case ir.OpRead:
		reads = []typedRead{{y.Reads[n.Ref].Rec.Type, y.readPos[n.Ref], true}}
	case ir.OpTensor:
		reads = []typedRead{{y.tensorType(n.Ref), y.accesses[n.Ref].pos, true}}
	case ir.OpCast:
		reads = []typedRead{{n.From, y.places[node], true}}
	default:
		for _, arg := range n.Args {
			for _, r := range y.readsOf(arg) {
				if !slices.ContainsFunc(reads, func(other typedRead) bool { return other.typ == r.typ }) {
					reads = append(reads, r)
				}
			}
		}
	}
	y.reads[node] = slices.Clip(reads)
	return y.reads[node]
}

// allReads is readsOf the whole expression. The reads that a function ignores count too.
func (y *typer) allReads() []typedRead {
	reads := y.readsOf(len(y.Nodes) - 1)
	usedReads, usedTensors := make([]bool, len(y.Reads)), make([]bool, len(y.Tensors))
	for _, n := range y.Nodes {
		switch n.Op {
		case ir.OpRead:
			usedReads[n.Ref] = true
		case ir.OpTensor:
			usedTensors[n.Ref] = true
		}
	}
	for ref, used := range usedReads {
		if !used {
			reads = append(reads, typedRead{y.Reads[ref].Rec.Type, y.readPos[ref], true})
		}
	}
	for ref, used := range usedTensors {
		if !used {
			reads = append(reads, typedRead{y.tensorType(ref), y.accesses[ref].pos, true})
		}
	}
	return reads
}

// hasFraction reports whether a number outside any cast is no integer for type t.
func (y *typer) hasFraction(t trace.Type) bool {
	isFraction := func(n ir.Number) bool { return !n.IsInt && (!n.Large || !t.IsUnsigned()) }
	casts := false
	outside := needed(y.Nodes, func(n ir.Node) []int {
		if n.Op == ir.OpCast {
			casts = true
			return nil
		}
		return n.Args
	})
	for i, n := range y.Nodes {
		if outside[i] && (n.Op == ir.OpConst && isFraction(n.Number) || n.Op == ir.OpTable && slices.ContainsFunc(n.Table.Entries, isFraction)) {
			return true
		}
	}
	return !casts && slices.ContainsFunc(y.numbers, func(n placedNumber) bool { return isFraction(n.Number) })
}

func typesOf(reads []typedRead) []trace.Type {
	types := make([]trace.Type, len(reads))
	for i, r := range reads {
		types[i] = r.typ
	}
	return types
}

// common returns the type that holds all the others, or fails with the cast to write.
func (y *typer) common(reads []typedRead) trace.Type {
	types := typesOf(reads)
	t, ok := number.Common(types...)
	if ok {
		return t
	}
	at := slices.IndexFunc(reads, func(r typedRead) bool { return !number.Of(t).Holds(number.Of(r.typ)) })
	operand, other := reads[at], reads[slices.Index(types, t)]
	if !operand.written {
		operand, other = other, operand
	}
	to := holder(types)
	if to == operand.typ {
		to = other.typ
	}
	y.failf(operand.pos, "%v and %v meet here, and neither holds all values of the other; write a cast, such as %v(%s)",
		operand.typ, other.typ, to, y.callAt(operand.pos))
	return t
}

// holder returns the narrowest everyday type that holds all of some types, or else int64.
func holder(types []trace.Type) trace.Type {
	candidates := []trace.Type{trace.Float32, trace.Float64}
	if !slices.ContainsFunc(types, func(t trace.Type) bool { return !t.IsInt() }) {
		candidates = []trace.Type{trace.Int8, trace.Int16, trace.Int32, trace.Int64}
	}
	for _, t := range candidates {
		if _, ok := number.Common(append(slices.Clip(types), t)...); ok {
			return t
		}
	}
	return trace.Int64
}

// callAt returns the text of the read or call at pos, or "..." if it is long.
func (c *checker) callAt(pos source.Pos) string {
	const most = 60
	line := []rune(c.errs.File.Errorf(pos, "").Source)
	rest := line[min(pos.Column-1, len(line)):]
	depth := 0
	for i, r := range rest[:min(len(rest), most)] {
		switch {
		case strings.ContainsRune("([", r):
			depth++
		case strings.ContainsRune(")]", r):
			depth--
			if depth == 0 && (i+1 == len(rest) || rest[i+1] != '[') {
				return string(rest[:i+1])
			}
		}
	}
	return "..."
}

// apply makes t the type of the expression, and warns of what that type does to its parts.
func (y *typer) apply(t trace.Type) {
	y.Type = t
	if slices.ContainsFunc(y.Nodes, func(n ir.Node) bool { return n.Op == ir.OpCast || n.Op == ir.OpTable || takesWhole(n.Op) }) {
		y.in(len(y.Nodes)-1, t)
		y.Nodes, y.places = y.typed, y.typedPlaces
	}
	y.warnOfMisfits()
	y.warnOfIdleRounding()
}

func takesWhole(op ir.Op) bool { return eval.Operators[op] != nil && eval.Operators[op].Whole }

// add appends a typed node that stands where an untyped one does.
func (y *typer) add(n ir.Node, origin int) int {
	if len(y.typed) == 4*maxNodes {
		y.failf(y.places[origin], "the expression has more than %d operations with its casts written out", 4*maxNodes)
	}
	y.typed = append(y.typed, n)
	y.typedPlaces = append(y.typedPlaces, y.places[origin])
	return len(y.typed) - 1
}

func (y *typer) convert(typed int, from, to trace.Type, origin int) int {
	if from == to {
		return typed
	}
	return y.add(ir.Node{Op: ir.OpCast, Args: []int{typed}, From: from}, origin)
}

// once returns the typed node with a key, which it makes if there is none.
func (y *typer) once(key typedKey, build func() int) int {
	typed, ok := y.made[key]
	if !ok {
		typed = build()
		y.made[key] = typed
	}
	return typed
}

// in returns the typed node that gives a node's value where type t is computed in.
func (y *typer) in(node int, t trace.Type) int {
	return y.once(typedKey{node, t, false}, func() int {
		n := y.Nodes[node]
		switch {
		case n.Op == ir.OpCast && n.From != t:
			return y.convert(y.in(node, n.From), n.From, t, node)
		case n.Op == ir.OpCast:
			inner := y.argumentType(node)
			return y.convert(y.in(n.Args[0], inner), inner, t, node)
		case takesWhole(n.Op) && !t.IsInt():
			return y.convert(y.whole(node, t), trace.Int64, t, node)
		}
		n.Args = slices.Clone(n.Args)
		for j, arg := range n.Args {
			if n.Op.Counts(j) {
				n.Args[j] = y.whole(arg, t)
			} else {
				n.Args[j] = y.in(arg, t)
			}
		}
		return y.add(n, node)
	})
}

// argumentType returns the type that the argument of a cast is computed in.
func (y *typer) argumentType(cast int) trace.Type {
	to := y.Nodes[cast].From
	arg := y.Nodes[cast].Args[0]
	if number.Of(to).IsWide() && y.isOutsideData(arg) {
		return to
	}
	reads := y.readsOf(arg)
	all := slices.Concat(reads, []typedRead{{typ: to}})
	if t, ok := number.Common(typesOf(all)...); ok {
		return t
	}
	if t, ok := number.Common(typesOf(reads)...); ok && t.IsInt() {
		return t
	}
	return y.common(all)
}

// whole returns the typed node that gives a node's value as an int64, where type
// t is computed in. What is an integer already does not pass through t.
func (y *typer) whole(node int, t trace.Type) int {
	return y.once(typedKey{node, t, true}, func() int {
		n := y.Nodes[node]
		switch isLeaf := n.Op == ir.OpRead || n.Op == ir.OpTensor || n.Op == ir.OpCast; {
		case n.Op == ir.OpIndex || n.Op == ir.OpConst && n.Number.IsInt:
			return y.in(node, trace.Int64)
		case isLeaf && number.Of(trace.Int64).Holds(number.Of(y.readsOf(node)[0].typ)):
			return y.in(node, trace.Int64)
		case isLeaf && y.readsOf(node)[0].typ == trace.Uint64 && !t.IsInt():
			return y.add(ir.Node{Op: ir.OpWhole, Args: []int{y.in(node, trace.Uint64)}, From: trace.Uint64, Strict: true}, node)
		case takesWhole(n.Op) && !t.IsInt():
			n.Args = slices.Clone(n.Args)
			for j, arg := range n.Args {
				n.Args[j] = y.whole(arg, t)
			}
			return y.add(n, node)
		case n.Op == ir.OpConst:
			t = trace.Float64 // so that its fraction is seen
		}
		return y.add(ir.Node{Op: ir.OpWhole, Args: []int{y.in(node, t)}, From: t}, node)
	})
}

// warnOfMisfits warns of the numbers and table entries that their types cannot hold.
func (y *typer) warnOfMisfits() {
	usedIn := map[ir.Number][]trace.Type{}
	for i, t := range y.Types() {
		switch n := &y.Nodes[i]; n.Op {
		case ir.OpConst:
			usedIn[n.Number] = append(usedIn[n.Number], t)
		case ir.OpTable:
			if at := slices.IndexFunc(n.Table.Entries, func(entry ir.Number) bool { return !fits(entry, t) }); at >= 0 {
				y.warnings.Addf(y.places[i], "table %s has %s, which does not fit in %v, the type it is used in here", n.Table.Name, format(n.Table.Entries[at]), t)
			}
		}
	}
	for _, n := range y.numbers {
		for _, t := range usedIn[n.Number] {
			y.warnOfMisfit(n, t)
		}
	}
}

// warnOfIdleRounding warns of floor(x/4) and the like on integers, whose division has already truncated.
func (y *typer) warnOfIdleRounding() {
	truncated := make([]bool, len(y.Nodes))
	for i, t := range y.Types() {
		n := &y.Nodes[i]
		inherits := slices.ContainsFunc(n.Args, func(arg int) bool { return truncated[arg] })
		remedy := "divide in a float type, as in float64(x)/y"
		switch n.Op {
		case ir.OpDiv:
			truncated[i] = t.IsInt()
		case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpNeg:
			truncated[i] = inherits
		case ir.OpFloor:
			inherits = inherits && !t.IsUnsigned()
			remedy = "write floordiv(x, y) or x >> n"
			fallthrough
		case ir.OpCeil, ir.OpRound, ir.OpRint:
			if inherits {
				y.warnings.Addf(y.places[i], "%s does nothing here: division in %v has already truncated towards 0; %s", eval.Operators[n.Op].Name, t, remedy)
			}
		}
	}
}
