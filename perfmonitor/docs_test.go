package perfmonitor

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The manual's code and output are excerpts of examples, so they compile and are true.
func TestManualQuotesTheExamples(t *testing.T) {
	read := func(pattern string) (text string) {
		paths, err := filepath.Glob(pattern)
		must(t, err)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			must(t, err)
			text += string(content)
		}
		return text
	}
	margin := regexp.MustCompile(`(?m)^\s*(//)?`)
	words := func(text string) string { return strings.Join(strings.Fields(margin.ReplaceAllString(text, " ")), " ") }
	examples := words(read("example*_test.go") + read("*/example_test.go"))
	for _, page := range []string{"../docs/embedding.md", "../docs/trials.md"} {
		blocks := regexp.MustCompile("(?s)```(?:go|text)\r?\n(.*?)```").FindAllStringSubmatch(read(page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s has no code", page)
		}
		for _, block := range blocks {
			if !strings.Contains(examples, words(block[1])) {
				t.Errorf("%s has a block that is in no example:\n%s", page, block[1])
			}
		}
	}
}
