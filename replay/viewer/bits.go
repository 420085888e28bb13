package viewer

import (
	"fmt"
	"strings"

	"github.com/systole/systole/trace"
)

// A family is the events of one recurrence and kind, which have one type.
type family struct {
	kind           trace.Kind
	domain, re, to string
}

func familyOf(e *trace.Event) family { return family{e.Kind, e.Domain, e.Re, e.To.Name} }

func typesOf(series []trace.Series) map[family]trace.Type {
	types := map[family]trace.Type{}
	for _, s := range series {
		types[family{s.Kind, s.Domain, s.Re, s.To}] = s.Type
	}
	return types
}

// bitsText writes what hardware holds for a value, with a space between nibbles. It
// is empty for an unknown value, and for a host's that does not fit its declared type.
func bitsText(v trace.Value, t trace.Type) string {
	if v.IsUnknown() || t.Convert(v).String() != v.String() {
		return ""
	}
	word := t.Encode(v)
	var text strings.Builder
	for place := t.Bits() - 1; place >= 0; place-- {
		fmt.Fprint(&text, word>>place&1)
		if place > 0 && place%4 == 0 {
			text.WriteByte(' ')
		}
	}
	return text.String()
}
