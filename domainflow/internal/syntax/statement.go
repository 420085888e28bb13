package syntax

import (
	"slices"

	"github.com/systole/systole/internal/suggest"
)

// keywords are special only as the first word of a statement outside any block.
var keywords = []string{"input", "compute", "output", "system", "boundary", "domain", "func", "var", "data", "table", "tau", "pe", "array"}

func (p *parser) startsTopStatement() bool {
	return slices.Contains(keywords, p.peek(0).text) || p.afterStatement()
}

func (p *parser) topStatement() {
	start := p.at
	word := p.name("a statement")
	// In the face notation pe is a good name for a parameter.
	mapping := word.Text == "tau" || word.Text == "pe" && (!p.file.Face || p.peek(1).text == "[")
	switch {
	case mapping || word.Text == "array" && p.peek(1).text == "[":
		p.mapping(word)
	case p.accept("="):
		value := p.expr()
		p.file.Params = append(p.file.Params, &Param{word, value, p.pos()})
		p.params[word.Text] = true
	case word.Text == "compute" || word.Text == "system":
		b := p.block(Compute, word)
		b.System = word.Text == "system"
		p.region(b)
		p.body(b, nil)
	case word.Text == "input":
		p.port(Input, word, start)
	case word.Text == "output":
		p.port(Output, word, start)
	case word.Text == "boundary":
		p.boundary(word)
	case word.Text == "domain":
		p.domainBlock(word)
	case word.Text == "func":
		f := &Func{Name: p.name("the function's name"), Formals: p.names("an argument")}
		p.expect("=")
		f.Body = p.expr()
		p.file.Funcs = append(p.file.Funcs, f)
	case word.Text == "var":
		p.types()
	case word.Text == "data":
		p.file.Data = append(p.file.Data, p.data(p.name("a tensor")))
	case word.Text == "table":
		p.table()
	case p.peek(0).kind != endToken && (p.is(":") || p.peek(p.pastBrackets(0)).text == "="):
		p.failf(word.Pos, "an assignment to %s belongs in an input, compute or output block", word.Text)
	default:
		p.failf(word.Pos, "%s starts no statement%s", word.Text, suggest.Hint(word.Text, keywords))
	}
}

func (p *parser) mapping(word *Name) {
	list := map[string]**List{"tau": &p.domain.Tau, "pe": &p.domain.PE, "array": &p.domain.Array}[word.Text]
	item := p.listItem
	p.inPE = word.Text == "pe"
	if p.inPE {
		item = p.expr
	}
	p.expect("=")
	p.expect("[")
	if *list != nil && !p.file.Face {
		p.warnings.Addf(word.Pos, "this replaces the %s of line %d", word.Text, (*list).Pos.Line)
	}
	*list = &List{word.Pos, p.sequence("]", !p.inPE, item)}
}

func (p *parser) domainBlock(word *Name) {
	if p.domain != p.file.Top {
		p.failf(word.Pos, "domains do not nest")
	}
	d := &Domain{Name: p.name("the domain's name")}
	p.expect("{")
	p.file.Domains = append(p.file.Domains, d)
	p.domain = d
	p.statements(p.topStatement, p.startsTopStatement)
	p.domain = p.file.Top
	p.expect("}")
}

func (p *parser) types() {
	v := &Var{}
	for more := true; more; more = p.accept(",") {
		v.Names = append(v.Names, p.name("a recurrence"))
	}
	v.Type = p.name("a number type such as int32")
	p.domain.Vars = append(p.domain.Vars, v)
}

func (p *parser) table() {
	d := &Data{Name: p.name("the table's name")}
	p.expect("=")
	if !p.is("{") {
		p.wanted("a list in braces such as {1, 2}")
	}
	d.Shape = p.values(d)
	p.file.Tables = append(p.file.Tables, d)
}

func (p *parser) data(name *Name) *Data {
	d := &Data{Name: name}
	if p.is("(") {
		d.Indices = p.names("a subscript's name")
	}
	p.expect("=")
	if p.is("[") {
		p.wanted("a value, or a list in braces such as {1, 2}")
	}
	if p.is("{") && d.Indices == nil {
		d.Shape = p.values(d)
	} else {
		d.Formula = p.expr()
	}
	return d
}

// values appends to d the items of a list in braces, in which rows may have
// their own, and returns its shape.
func (p *parser) values(d *Data) []int {
	p.nest()
	p.expect("{")
	var first []int // the shape of the first item
	n := 0
	for ; !p.accept("}"); n++ {
		var shape []int
		pos := p.pos()
		p.operands = 0
		if p.is("{") {
			shape = p.values(d)
		} else {
			d.Values = append(d.Values, p.listItem())
		}
		if n == 0 {
			first = shape
		} else if !slices.Equal(shape, first) {
			p.failf(pos, "the rows of the data for %s differ in size: this one is unlike the first", d.Name.Text)
		}
		p.accept(",")
	}
	p.nesting--
	return append([]int{n}, first...)
}

func (p *parser) block(kind Kind, word *Name) *Block {
	b := &Block{Kind: kind, Pos: word.Pos}
	p.domain.Blocks = append(p.domain.Blocks, b)
	return b
}

// port reads any statement that starts with input or output.
func (p *parser) port(kind Kind, word *Name, start int) {
	var decl *Apply
	if p.peek(0).kind == nameToken {
		name := p.name("a tensor")
		if !p.is("[") {
			p.wanted("the extents of " + name.Text + " in brackets")
		}
		decl = p.apply(name)
		if kind == Input && p.is("=") {
			p.file.Listed = append(p.file.Listed, decl)
			p.file.Data = append(p.file.Data, p.data(name))
			return
		}
	}
	b := p.block(kind, word)
	b.Decl = decl
	p.region(b)
	switch {
	case p.accept(":"):
		b.Face = true
		p.assign(b, nil)
	case p.file.Form1 && kind == Output && decl == nil && !p.is("{"):
		name := p.name("a variable")
		read := &Apply{node: name.node, Name: name.Text, Args: p.tap()}
		b.Kind = Projection
		b.Body = []*Assign{{Target: read, Value: read, Text: p.textFrom(start)}}
	default:
		p.body(b, nil)
	}
}

func (p *parser) boundary(word *Name) {
	start := p.at
	name := p.name("a variable")
	b := p.block(Boundary, word)
	b.Indices = p.names("an index")
	p.expect("=")
	value := p.expr()
	b.Body = []*Assign{{Target: &Apply{node: name.node, Name: name.Text}, Short: true, Value: value, Text: p.textFrom(start)}}
}

func (p *parser) region(b *Block) {
	if !p.accept("(") || !p.is("(") {
		p.wanted("a region such as ((i,j) | 1 <= i,j <= N)")
	}
	b.Indices = p.names("an index")
	if len(b.Indices) == 0 {
		p.failf(p.peek(-1).pos(), "a region needs an index")
	}
	p.expect("|")
	b.Conds = p.conditions()
	p.expect(")")
}

// body reads assignments in braces, which hold where tests do.
func (p *parser) body(b *Block, tests []Test) {
	p.expect("{")
	p.statements(func() {
		switch {
		case p.startsIf():
			p.branches(b, tests)
		case slices.Contains(keywords, p.peek(0).text) && p.peek(p.pastBrackets(1)).text == "{":
			p.failf(p.pos(), `the block of line %d lacks its "}"`, b.Pos.Line)
		default:
			p.assign(b, tests)
			p.endAssign()
		}
	}, func() bool { return p.startsIf() || p.startsAssign() })
	p.expect("}")
}

// endAssign refuses what follows an assignment on its line and starts no other statement.
func (p *parser) endAssign() {
	switch t := p.peek(0); {
	case t.kind == endToken || p.is(";") || p.is("}") || t.line > p.peek(-1).line:
	case t.kind == nameToken && (p.startsIf() || p.startsAssign()):
	case p.is("="):
		p.failf(t.pos(), `a second "=" in one assignment; a comparison is ==`)
	default:
		p.wanted(`an operator, ";" or "}"`)
	}
}

func (p *parser) startsAssign() bool {
	return p.peek(1).text == ":" || p.peek(p.pastBrackets(1)).text == "="
}

// startsIf tells an if from an equation of a variable of that name, which the face notation allows.
func (p *parser) startsIf() bool { return p.is("if") && (!p.file.Face || !p.startsAssign()) }

func (p *parser) branches(b *Block, tests []Test) {
	p.nest()
	p.expect("if")
	wrapped := p.is("(") && p.peek(p.pastBrackets(0)).text == "{" && p.accept("(")
	conds := p.conditions()
	if wrapped {
		p.expect(")")
	}
	tests = slices.Clip(tests)
	p.body(b, append(tests, Test{Conds: conds}))
	if p.is("else") && p.peek(1).text != "(" {
		p.next()
		tests = append(tests, Test{conds, true})
		if p.is("if") {
			p.branches(b, tests)
		} else {
			p.body(b, tests)
		}
	}
	p.nesting--
}

func (p *parser) assign(b *Block, tests []Test) {
	start := p.at
	name := p.name("an assignment")
	a := &Assign{Target: &Apply{node: name.node, Name: name.Text}, Tests: tests}
	a.Short = p.accept(":")
	if !a.Short {
		if !p.is("(") && !p.is("[") && (b.Kind != Output || !p.is("=")) {
			p.wanted("the subscripts of " + name.Text)
		}
		for closing := p.open(); closing != ""; closing = p.open() {
			p.guardBrackets = p.peek(0).brackets
			for !p.is(closing) && !p.is("|") {
				a.Target.Args = append(a.Target.Args, p.expr())
				if !p.accept(",") {
					break
				}
			}
			p.guardBrackets = -1
			if p.accept("|") {
				a.Tests = append(slices.Clip(a.Tests), Test{Conds: p.conditions()})
			}
			p.expect(closing)
		}
		p.expect("=")
	}
	a.Value = p.expr()
	a.Text = p.textFrom(start)
	b.Body = append(b.Body, a)
}

// open reads an opening bracket, if one is next, and returns its mate.
func (p *parser) open() string {
	switch {
	case p.accept("("):
		return ")"
	case p.accept("["):
		return "]"
	}
	return ""
}
