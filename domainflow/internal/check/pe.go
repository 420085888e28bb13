package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/trace"
)

// PE reads a list of affine expressions of the indices, such as "i-k,j-k",
// with or without the brackets of a pe statement.
func PE(text string, indices []string, params map[string]trace.Value) (poly.Map, error) {
	list := strings.TrimSpace(text)
	if strings.HasPrefix(list, "[") && strings.HasSuffix(list, "]") {
		list = list[1 : len(list)-1]
	}
	src := &source.File{Text: "pe = [" + list + "]"}
	c := &checker{
		overrides: params, errs: source.Log{File: src}, warnings: source.Log{File: src},
		params: map[string][]*param{}, open: map[string]bool{},
	}
	hint := "give affine expressions of " + strings.Join(indices, ", ")
	c.file = syntax.Parse(&c.errs, &c.warnings)
	if c.errs.Count > 0 || strings.ContainsAny(list, "[]") || len(c.file.Top.PE.Items) > poly.MaxRank {
		return nil, fmt.Errorf("pe %q: %s, at most %d, with commas between", text, hint, poly.MaxRank)
	}
	for _, item := range c.file.Top.PE.Items {
		var name *syntax.Name
		if syntax.Contains(item, func(e syntax.Expr) bool {
			name, _ = e.(*syntax.Name)
			if name == nil {
				return false
			}
			_, isParam := params[name.Text]
			return !isParam && !slices.Contains(indices, name.Text)
		}) {
			return nil, fmt.Errorf("pe %q: %s is not one of the indices %s", text, name.Text, strings.Join(indices, ", "))
		}
	}
	var pe poly.Map
	c.attempt(source.Pos{}, func() { pe = c.affineMap(c.file.Top.PE.Items, indices) })
	if fault, ok := errors.AsType[*source.Error](c.errs.Err()); ok {
		return nil, fmt.Errorf("pe %q: %s (%s)", text, fault.Message, hint)
	}
	return pe, nil
}
