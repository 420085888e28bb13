package debug

import (
	"iter"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A lineage finds the injection that a value evolved from. An element that is
// injected at several points, as a bias is, starts a line of values at each.
type lineage struct {
	*program
	// Answers are remembered for a while, since the next question is usually
	// about a value that reads one just asked about.
	recent, older map[node]node
}

func newLineage(p *program) *lineage { return &lineage{program: p, recent: map[node]node{}} }

// origin returns the first value of e's line, or no node if the program does not define e.
func (l *lineage) origin(e *trace.Event) node {
	const remembered = 1 << 15
	defer poly.Recover(new(error)) // such a program defines nothing
	value := *e
	value.Kind = trace.Compute // an ejection has its operand's name
	n, ok := l.nodeOf(&value)
	if !ok {
		return node{}
	}
	if len(l.recent) == remembered {
		l.older = l.recent
		l.recent = map[node]node{}
	}
	first := l.walkBack(n)
	l.recent[n] = first
	return first
}

func (l *lineage) walkBack(n node) node {
	first := n
	for first = range chainFrom(n, l.carrier) {
		for _, known := range []map[node]node{l.recent, l.older} {
			if origin, ok := known[first]; ok {
				return origin
			}
		}
	}
	return first
}

// carrier returns the operand whose element n passes on.
func (p *program) carrier(n node) (node, bool) {
	r, _ := p.rule(n)
	if r.equation == nil || r.equation.Carrier() < 0 {
		return node{}, false
	}
	return r.read(n, r.equation.Carrier()), true
}

// chainFrom yields n and each node that next leads on to. It stops in a cycle,
// which only the program of a forged trace has.
func chainFrom(n node, next func(node) (node, bool)) iter.Seq[node] {
	return func(yield func(node) bool) {
		at := n
		mark := n // moves on at each power of two, so a cycle comes back to it
		for steps := 1; yield(at); steps++ {
			m, ok := next(at)
			if !ok || m == mark {
				return
			}
			at = m
			if steps&(steps-1) == 0 {
				mark = m
			}
		}
	}
}
