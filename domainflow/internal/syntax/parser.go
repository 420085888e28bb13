package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/domainflow/internal/source"
)

const (
	// MaxNesting is how deep brackets, unary operators and ifs may nest.
	MaxNesting = 1000
	// MaxOperands is the most operands in one statement, data lists aside.
	MaxOperands = 1 << 16
	// MaxStatements is the most statements in a program.
	MaxStatements = 1 << 14
)

// Parse reads the program in errs.File. The tree is incomplete if it adds to errs.
func Parse(errs, warnings *source.Log) *File {
	p := &parser{
		tokens: scan(errs.File.Text, nil), errs: errs, warnings: warnings,
		file:   &File{Top: &Domain{}, Free: map[string]bool{}},
		params: map[string]bool{}, variables: map[string]bool{}, guardBrackets: -1,
	}
	if end := p.tokens[len(p.tokens)-1]; end.text != "" {
		errs.Addf(end.pos(), "this comment is never closed")
		return p.file
	}
	p.survey()
	p.domain = p.file.Top
	p.statements(p.topStatement, p.startsTopStatement)
	return p.file
}

type parser struct {
	tokens         []token
	at             int
	errs, warnings *source.Log

	file      *File
	domain    *Domain         // the one being read
	params    map[string]bool // those assigned so far
	variables map[string]bool // face notation: the names that have an equation
	scope     []string        // the indices or arguments that may be named here
	inTap     bool            // face notation: within a tap, whose commas are optional
	inPE      bool
	// guardBrackets is the brackets around a "|" that starts a guard, or -1 outside a left side.
	guardBrackets int32

	nesting, operands, count int
}

// survey finds out the notation, and what reading the face notation must know in advance.
func (p *parser) survey() {
	p.file.Face = p.anywhere(func() bool {
		// After an operator it would be a call of a function named system.
		before := p.peek(-1)
		ended := before.kind != symbolToken || before.text == ")" || before.text == "]"
		return p.atWord("system") && (p.afterStatement() || ended && p.peek(2).text == "(")
	})
	if !p.file.Face {
		return
	}
	p.file.Form1 = p.anywhere(func() bool { return p.atWord("output") && p.peek(p.pastBrackets(1)).kind == nameToken })
	names := map[string]bool{}
	for i, t := range p.tokens {
		p.at = i
		if t.kind != nameToken {
			continue
		}
		names[t.text] = true
		if t.depth > 0 && p.peek(1).text == "(" && p.afterStatement() {
			p.variables[t.text] = true
		}
	}
	p.tokens = scan(p.errs.File.Text, names)
	p.at = 0
}

// anywhere reports whether found holds at some token.
func (p *parser) anywhere(found func() bool) bool {
	defer func() { p.at = 0 }()
	for p.at = range p.tokens {
		if found() {
			return true
		}
	}
	return false
}

// atWord reports whether word and a parenthesis are next, outside any braces.
func (p *parser) atWord(word string) bool {
	return p.is(word) && p.peek(0).depth == 0 && p.peek(1).text == "("
}

func (p *parser) afterStatement() bool {
	return p.at == 0 || slices.Contains([]string{";", "{", "}"}, p.peek(-1).text)
}

// A bailout abandons the statement being read.
type bailout struct{}

func (p *parser) failf(pos source.Pos, format string, args ...any) {
	p.errs.Addf(pos, format, args...)
	panic(bailout{})
}

// giveUp reports a fault after which reading on is of no use.
func (p *parser) giveUp(format string, args ...any) {
	p.errs.Addf(p.pos(), format, args...)
	p.at = len(p.tokens) - 1
	p.count = MaxStatements + 1
	panic(bailout{})
}

// wanted fails at the next token, which is not what the grammar needs.
func (p *parser) wanted(what string) {
	t := p.peek(0)
	found := strconv.Quote(t.text)
	switch {
	case p.count > MaxStatements:
		panic(bailout{})
	case t.kind == endToken:
		found = "the end of the file"
	case t.text == "\ufffd" || t.text == "\x00":
		found = "a byte that is not text; save the file as UTF-8"
	case p.hint() != "":
		found += "; " + p.hint()
	}
	p.failf(t.pos(), "expected %s, found %s", what, found)
}

// statements reads up to the end of the file or of the enclosing braces. After
// a fault it skips to where resume sees the start of another statement.
func (p *parser) statements(statement func(), resume func() bool) {
	var depth int32
	if p.at > 0 {
		depth = p.peek(-1).depth + 1
	}
	more := func() bool { return p.peek(0).kind != endToken && p.peek(0).depth >= depth }
	for more() {
		start := p.at
		if p.accept(";") || p.try(statement) {
			continue
		}
		for p.at = max(p.at, start+1); more(); p.at++ {
			fresh := p.afterStatement() || p.peek(-1).line < p.peek(0).line
			if t := p.peek(0); fresh && t.depth == depth && t.kind == nameToken && resume() {
				break
			}
		}
	}
}

func (p *parser) try(statement func()) (ok bool) {
	scope := p.scope
	nesting := p.nesting
	defer func() {
		p.scope = scope
		p.nesting = nesting
		p.inTap = false
		p.inPE = false
		p.guardBrackets = -1
		if r := recover(); r != nil && r != (bailout{}) {
			panic(r)
		}
	}()
	p.count++
	if p.count > MaxStatements {
		p.giveUp("the program has more than %d statements", MaxStatements)
	}
	p.operands = 0
	statement()
	return true
}

// nest counts one level of nesting, which the caller takes off again.
func (p *parser) nest() {
	p.nesting++
	if p.nesting > MaxNesting {
		p.giveUp("nested more than %d deep", MaxNesting)
	}
}

func (p *parser) peek(ahead int) token { return p.tokens[min(max(p.at+ahead, 0), len(p.tokens)-1)] }

func (p *parser) pos() source.Pos { return p.peek(0).pos() }

func (p *parser) is(text string) bool { return p.peek(0).text == text }

func (p *parser) next() token {
	p.at++
	return p.peek(-1)
}

func (p *parser) accept(text string) bool {
	found := p.is(text)
	if found {
		p.at++
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.wanted(strconv.Quote(text))
	}
}

// pastBrackets returns how far ahead the token is that follows the bracketed
// groups, if any, that start at ahead.
func (p *parser) pastBrackets(ahead int) int {
	for p.peek(ahead).group > 0 {
		ahead += int(p.peek(ahead).group)
	}
	return ahead
}

func (p *parser) name(what string) *Name {
	if p.peek(0).kind != nameToken {
		p.wanted(what)
	}
	t := p.next()
	return &Name{node{t.pos()}, t.text}
}

// names reads a list of distinct names in parentheses, and puts them in scope.
func (p *parser) names(what string) []*Name {
	p.expect("(")
	names := []*Name{}
	seen := map[string]bool{}
	for !p.accept(")") {
		n := p.name(what + ` or ")"`)
		if seen[n.Text] {
			p.failf(n.Pos, "%s is listed twice", n.Text)
		}
		if len(names) == MaxNesting {
			p.failf(n.Pos, "more than %d names in one list", MaxNesting)
		}
		names = append(names, n)
		seen[n.Text] = true
		p.accept(",")
	}
	p.scope = Texts(names)
	return names
}

// textFrom returns the tokens read since start, without comments and line ends.
func (p *parser) textFrom(start int) string {
	var text strings.Builder
	for i, t := range p.tokens[start:p.at] {
		if t.spaced && i > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return text.String()
}
