package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
)

func repeated(n int, text func(i int) string) string {
	var all strings.Builder
	for i := 1; i <= n; i++ {
		all.WriteString(text(i))
	}
	return all.String()
}

// longPrograms are programs whose text grows with n, and the n to try.
var longPrograms = []struct {
	name string
	n    int
	text func(n int) string
}{
	{"recurrences", 10000, func(n int) string {
		return "compute ((i) | 1 <= i <= 4) { r0: i\n" + repeated(n, func(i int) string { return fmt.Sprintf("r%d: r%d(i) + 1\n", i, i-1) }) +
			fmt.Sprintf("} output ((i) | 1 <= i <= 4) { Y(i) = r%d(i) }", n)
	}},
	{"pieces", 1000, func(n int) string {
		return fmt.Sprintf("input ((i) | i = 0) { a: 1 } compute ((i) | 1 <= i <= %d) {\n", n) +
			repeated(n, func(i int) string { return fmt.Sprintf("a(i | i = %d) = a(i-1) + %[1]d\n", i) }) +
			fmt.Sprintf("} output ((i) | i = %d) { Y(0) = a(i) }", n)
	}},
	{"reads", 4096, func(n int) string {
		return fmt.Sprintf("input ((i) | -%d < i <= 0) { a: 1 } compute ((i) | 1 <= i <= %[1]d) { a: 0", n) +
			repeated(n, func(i int) string { return fmt.Sprintf(" + a(i-%d)", i) }) +
			fmt.Sprintf("} output ((i) | i = %d) { Y(0) = a(i) }", n)
	}},
}

// BenchmarkLongPrograms checks and plans programs with many recurrences, pieces
// or reads. Its events are those, so a cost in proportion to the text is 1 x-tenth.
func BenchmarkLongPrograms(b *testing.B) {
	for _, long := range longPrograms {
		for _, stage := range []string{"check", "plan"} {
			for _, size := range []struct {
				name string
				n    int
			}{{"tenth", long.n / 10}, {"whole", long.n}} {
				b.Run(long.name+"/"+stage+"/"+size.name, func(b *testing.B) {
					text := []byte(long.text(size.n))
					for b.Loop() {
						program, err := domainflow.Compile(long.name, text, domainflow.LoadOptions{})
						must(b, err)
						if stage == "plan" {
							_, err = program.Plan(domainflow.Config{})
							must(b, err)
						}
					}
					report(b, int64(size.n), "tenth")
				})
			}
		}
	}
}
