package syntax

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// precedence is C's.
var precedence = map[string]int{
	"||": 1, "&&": 2, "|": 3, "^": 4, "&": 5, "==": 6, "!=": 6, "<": 7, "<=": 7, ">": 7, ">=": 7,
	"<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "%": 10,
}

// FaceBuiltin reports whether, in the face notation, name is a function before
// a parenthesis even if a variable has that name.
func (f *File) FaceBuiltin(name string) bool {
	switch name {
	case "sqrt", "exp", "abs":
		return f.Face
	case "gt", "select":
		return f.Face && !f.Form1
	}
	return false
}

func (p *parser) expr() Expr {
	e := p.binary(1)
	if !p.accept("?") {
		return e
	}
	p.nest()
	x := p.expr()
	p.expect(":")
	e = &Choice{node{e.Start()}, e, x, p.expr()}
	p.nesting--
	return e
}

// sum reads an expression that stops before a comparison.
func (p *parser) sum() Expr { return p.binary(precedence["<<"]) }

func (p *parser) binary(weakest int) Expr {
	e := p.operand()
	for last := ""; precedence[p.peek(0).text] >= weakest && !p.atGuard(); {
		op := p.next()
		if op.text == "^" && p.looksLikePower(e) {
			p.warnings.Addf(op.pos(), "^ is exclusive or; for a power, write pow(x, y), and for bits, a mask such as 0x2")
		}
		if direction(last) != 0 && direction(op.text) != 0 {
			p.warnings.Addf(op.pos(), "this compares the 1 or 0 of the comparison before it; for a range, write a < x && x < b")
		}
		start := p.pos()
		right := p.binary(precedence[op.text] + 1)
		if slices.Contains([]string{"&", "^", "|"}, op.text) && !isComparison(e) && isComparison(right) && right.Start() == start {
			p.warnings.Addf(op.pos(), "the comparison comes before %s, as in C; to compare its result, write (x %[1]s y) == z", op.text)
		}
		last = op.text
		e = &Binary{node{e.Start()}, op.text, op.pos(), e, right}
	}
	return e
}

// atGuard reports whether the "|" that ends the subscripts of a left side is next.
func (p *parser) atGuard() bool { return p.is("|") && p.peek(0).brackets == p.guardBrackets }

// looksLikePower reports whether base and the "^" just read start 2^N, 10^N, x^2 or x^3.
func (p *parser) looksLikePower(base Expr) bool {
	_, isNumber := base.(*Number)
	before, after := p.peek(-2).text, p.peek(0).text
	return isNumber && (before == "2" || before == "10") || after == "2" || after == "3"
}

func isComparison(e Expr) bool {
	b, ok := e.(*Binary)
	return ok && slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, b.Op)
}

func (p *parser) operand() (e Expr) {
	p.operands++
	if p.operands > MaxOperands {
		p.failf(p.pos(), "the statement has more than %d operands", MaxOperands)
	}
	p.nest()
	switch t := p.peek(0); {
	case p.literalSize(0) > 0:
		e = p.number()
	case p.accept("-") || p.accept("!") || p.accept("~"):
		e = &Unary{node{t.pos()}, t.text, p.operand()}
	case p.accept("+"):
		e = p.operand()
	case p.accept("("):
		e = p.expr()
		p.expect(")")
	default:
		e = p.named(p.name("a value"))
	}
	p.nesting--
	return e
}

func (p *parser) named(n *Name) Expr {
	bound := slices.Contains(p.scope, n.Text)
	// With its comma left out, a(i (j)) has two subscripts.
	alone := p.inTap && (bound || p.params[n.Text])
	if p.is("[") || p.is("(") && !alone {
		return p.apply(n)
	}
	if !bound && !p.inPE {
		p.file.Free[n.Text] = true
	}
	return n
}

func (p *parser) apply(n *Name) *Apply {
	a := &Apply{node: n.node, Name: n.Text, Brackets: p.is("[")}
	switch {
	case a.Brackets:
		for p.accept("[") {
			a.Args = append(a.Args, p.sequence("]", false, p.expr)...)
		}
	case p.variables[n.Text] && !p.file.FaceBuiltin(n.Text):
		a.Args = p.tap()
	default:
		p.expect("(")
		a.Args = p.sequence(")", false, p.expr)
	}
	return a
}

// tap reads a variable's subscripts in the face notation.
func (p *parser) tap() []Expr {
	defer func(outer bool) { p.inTap = outer }(p.inTap)
	p.inTap = true
	p.expect("(")
	return p.sequence(")", true, p.expr)
}

// sequence reads items and the closing bracket. If loose, they need no commas.
func (p *parser) sequence(closing string, loose bool, item func() Expr) []Expr {
	var items []Expr
	for !p.accept(closing) {
		items = append(items, item())
		startsItem := p.peek(0).kind == nameToken || p.is("(") || p.literalSize(0) > 0
		if !p.accept(",") && !p.is(closing) && (!loose || !startsItem) {
			p.wanted(`"," or ` + strconv.Quote(closing))
		}
	}
	return items
}

// listItem reads one entry of tau or data, where 1 -2 is two of them. So are
// 1-2 and 1 - 2 in the face notation, whose entries are never differences.
func (p *parser) listItem() Expr {
	if size := p.literalSize(0); size > 0 && p.literalSize(size) > 0 {
		difference := p.peek(size).text == "-" && (!p.peek(size).spaced || p.peek(size+1).spaced)
		if p.file.Face || !difference {
			return p.number()
		}
	}
	return p.expr()
}

// literalSize returns the number of tokens in the signed number that starts ahead, or 0.
func (p *parser) literalSize(ahead int) int {
	switch {
	case p.peek(ahead).kind == numberToken:
		return 1
	case p.peek(ahead).text == "-" && p.peek(ahead+1).kind == numberToken:
		return 2
	}
	return 0
}

func (p *parser) number() *Number {
	n := &Number{node: node{p.pos()}}
	sign := ""
	if p.accept("-") {
		sign = "-"
	}
	t := p.next()
	if hasBase(t.text) {
		p.bitPattern(n, sign, t)
		return n
	}
	// What dfactl misreads is an error only in the block notation.
	log := p.errs
	text := t.text
	if p.file.Face {
		log = p.warnings
	}
	if parts := strings.SplitN(text, ".", 3); len(parts) == 3 {
		text = parts[0] + "." + parts[1]
		if p.file.Face {
			log.Addf(t.pos(), "%s is read as %s", t.text, text)
		} else {
			log.Addf(t.pos(), "%s is not a number", t.text)
		}
	}
	var err error
	n.Float, err = strconv.ParseFloat(sign+text, 64)
	if err != nil {
		log.Addf(t.pos(), "this number is too large for a float64")
	}
	// No integer holds the sign of -0.
	if exact, err := strconv.ParseInt(sign+text, 10, 64); err == nil && (exact != 0 || sign == "") {
		n.Int, n.IsInt = exact, true
	} else if exact, err := strconv.ParseUint(sign+text, 10, 64); err == nil {
		n.Int, n.Large = int64(exact), true
	}
	return n
}

// bitPattern reads a hexadecimal or binary literal into n.
func (p *parser) bitPattern(n *Number, sign string, t token) {
	bits, err := strconv.ParseUint(t.text, 0, 64)
	switch {
	case errors.Is(err, strconv.ErrRange) || sign != "" && bits > 1<<63:
		p.errs.Addf(t.pos(), "%s does not fit in 64 bits", sign+t.text)
	case err != nil:
		p.errs.Addf(t.pos(), "%s is not a number", t.text)
	}
	n.IsInt = true
	if sign != "" {
		n.Int = -int64(bits)
		n.Float = float64(n.Int)
		return
	}
	n.Int = int64(bits)
	n.Float = float64(bits)
	n.Large = n.Int < 0
}
