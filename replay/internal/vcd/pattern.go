package vcd

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strconv"
	"strings"
)

var (
	placeholder = regexp.MustCompile(`\{\s*(\d)\s*(?:([+-])\s*(\d{1,9})\s*)?\}`)
	// A subscript of digits and operators, or each side of a range of them.
	subscript  = regexp.MustCompile(`\[[-+*/%()\d\s]+(?::[-+*/%()\d\s]+)?\]`)
	rangeSigns = regexp.MustCompile(`[+-]?:`)
)

// Expand returns the name that a pattern stands for at some coordinates. {0} is
// the first of them, and {0+1} one more than that. In square brackets,
// arithmetic is worked out: pe[{0}*4+{1}] and bus[{0}*8+:8].
func Expand(pattern string, coords []int64) (name string, err error) {
	name = placeholder.ReplaceAllStringFunc(pattern, func(text string) string {
		parts := placeholder.FindStringSubmatch(text)
		axis := int(parts[1][0] - '0')
		if axis >= len(coords) {
			err = fmt.Errorf("%s stands for a coordinate that the PEs do not have; they have %d", text, len(coords))
			return ""
		}
		shift, _ := strconv.ParseInt(parts[2]+parts[3], 10, 64) // 0 if there is none
		return strconv.FormatInt(coords[axis]+shift, 10)
	})
	if err == nil && strings.ContainsAny(name, "{}") {
		err = errors.New("braces hold the number of a coordinate, as in {0} or {1+1}; other arithmetic goes in square brackets")
	}
	name = subscript.ReplaceAllStringFunc(name, func(text string) string {
		inside := text[1 : len(text)-1]
		sides := rangeSigns.Split(inside, 2)
		for i, side := range sides {
			var ok bool
			sides[i], ok = evaluate(side)
			if !ok && err == nil {
				err = fmt.Errorf("cannot work out %s", text)
			}
		}
		return "[" + strings.Join(sides, rangeSigns.FindString(inside)) + "]"
	})
	return name, err
}

// evaluate works out an integer expression, which Go writes as Verilog does.
func evaluate(text string) (string, bool) {
	if _, err := strconv.Atoi(text); err == nil {
		return text, true
	}
	tree, err := parser.ParseExpr(strings.ReplaceAll(text, "-", " - "))
	if err != nil {
		return "", false
	}
	x, ok := valueOf(tree)
	return strconv.FormatInt(x, 10), ok
}

func valueOf(tree ast.Expr) (int64, bool) {
	switch e := tree.(type) {
	case *ast.BasicLit:
		x, err := strconv.ParseInt(e.Value, 10, 32)
		return x, err == nil
	case *ast.ParenExpr:
		return valueOf(e.X)
	case *ast.UnaryExpr:
		x, ok := valueOf(e.X)
		return -x, ok && e.Op == token.SUB
	case *ast.BinaryExpr:
		x, okX := valueOf(e.X)
		y, okY := valueOf(e.Y)
		switch {
		case !okX || !okY:
		case e.Op == token.ADD:
			return x + y, true
		case e.Op == token.SUB:
			return x - y, true
		case e.Op == token.MUL:
			return x * y, true
		case e.Op == token.QUO && y != 0:
			return x / y, true
		case e.Op == token.REM && y != 0:
			return x % y, true
		}
	}
	return 0, false
}
