package syntax

// hints say what to write for the spellings of other languages and of typeset formulas.
var hints = map[string]string{
	"**": noPower, "²": noPower, ">>>": "write >>, which is arithmetic on a signed type", "<<<": "write <<",
	"&": `"and" is &&`, "'": "write a literal as 0xff or 0b101",
	"+=": assignedOnce, "-=": assignedOnce, "*=": assignedOnce,
	":=": "write =", "#": "a comment begins with //", "and": "write && or a comma", "or": "write ||",
	"≤": "write <=", "≥": "write >=", "≠": "write !=", "−": "write -", "–": "write -", "×": "write *", "·": "write *", "÷": "write /",
}

const (
	noPower      = "write x*x or pow(x, y)"
	assignedOnce = "each point has one value, so read the one before, as in s(i) = s(i-1) + x(i)"
)

// hint returns advice on the next token, which the grammar has no place for, or "".
func (p *parser) hint() string {
	before, t, after := p.peek(-1), p.peek(0), p.peek(1)
	if h := hints[t.text+after.text]; h != "" && !after.spaced {
		return h
	}
	if h := hints[before.text+t.text]; h != "" && !t.spaced {
		return h
	}
	if before.kind == numberToken && before.line == t.line && (t.kind == nameToken && !t.spaced || t.text == "(") {
		return "a product needs its *, and numbers have no suffix"
	}
	if p.peek(-3).text == "(" && before.text == ")" && before.line == t.line && t.kind == nameToken && hints[t.text] == "" && !t.spaced {
		return "a product needs its *, and a cast is written as int16(x)"
	}
	return hints[t.text]
}
