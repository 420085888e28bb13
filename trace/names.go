package trace

import (
	"fmt"
	"strings"
)

// names spells the constants of an enumeration that counts from 0.
type names[T ~uint8] struct {
	what string
	list []string
}

func (n names[T]) valid(v T) bool { return int(v) < len(n.list) }

func (n names[T]) format(v T) string {
	if !n.valid(v) {
		return fmt.Sprintf("%s %d", n.what, uint8(v))
	}
	return n.list[v]
}

func (n names[T]) parse(v *T, text []byte) error {
	for i, name := range n.list {
		if strings.EqualFold(name, string(text)) {
			*v = T(i)
			return nil
		}
	}
	return fmt.Errorf("unknown %s %q; use one of %s", n.what, text, strings.Join(n.list, ", "))
}
