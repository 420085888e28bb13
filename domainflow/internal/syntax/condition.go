package syntax

import "slices"

// direction returns 1 for < and <=, -1 for > and >=, and 0 for anything else.
func direction(op string) int {
	switch op {
	case "<", "<=":
		return 1
	case ">", ">=":
		return -1
	}
	return 0
}

func (p *parser) atRelation() bool {
	return direction(p.peek(0).text) != 0 || p.is("=") || p.is("==") || p.is("!=")
}

func (p *parser) conditions() []Cond {
	var conds []Cond
	for more := true; more; more = p.accept(",") || p.accept("&&") {
		conds = p.chain(conds)
	}
	if p.is("||") {
		p.failf(p.pos(), "conditions cannot be joined with ||; write one piece for each")
	}
	return conds
}

// chain appends the comparisons of a <= b < c, where b may be a list of indices.
func (p *parser) chain(conds []Cond) []Cond {
	left := []Expr{p.sum()}
	if !p.atRelation() {
		p.wanted("a comparison")
	}
	for first := true; p.atRelation(); first = false {
		op := p.next().text
		if op == "=" {
			op = "=="
		}
		var right []Expr
		if first {
			right = p.indexList(left[0], op)
		}
		if right == nil {
			right = []Expr{p.sum()}
		}
		for _, l := range left {
			for _, r := range right {
				conds = append(conds, Cond{l, op, r})
			}
		}
		left = right
	}
	return conds
}

// indexList reads the i,j of "bound op i,j < other", or nothing if no such list is next.
//
// The comma might as well end one condition and start the next. The face
// notation always takes a list; the block notation only between index-free bounds.
func (p *parser) indexList(bound Expr, op string) []Expr {
	start := p.at
	var list []Expr
	more := true
	for ; more && slices.Contains(p.scope, p.peek(0).text); more = p.accept(",") {
		list = append(list, p.operand())
	}
	end := p.at
	order := direction(p.peek(0).text)
	if more || len(list) < 2 || order == 0 {
		p.at = start
		return nil
	}
	plain := direction(op) == order && !p.usesIndex(bound)
	if p.file.Face {
		// Both readings of i < j, j < N mean the same.
		if !plain && !isOneName(list) {
			p.warnings.Addf(list[0].Start(), "%s is read as a list of indices that both comparisons apply to", p.textFrom(start))
		}
		return list
	}
	p.next()
	if !plain || p.usesIndex(p.sum()) {
		list = nil
		end = start
	}
	p.at = end
	return list
}

func isOneName(list []Expr) bool {
	first, ok := list[0].(*Name)
	return ok && !slices.ContainsFunc(list, func(e Expr) bool { return !Mentions(e, []string{first.Text}) })
}

func (p *parser) usesIndex(e Expr) bool { return Mentions(e, p.scope) }
