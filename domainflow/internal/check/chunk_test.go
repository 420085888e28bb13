package check_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow/internal/check"
	"github.com/systole/systole/domainflow/internal/source"
)

// A chunk is one of the programs in a testdata file, between lines of "---".
// Each ‸ marks the column of a message, and each "### text" later on that line
// gives a part of it. "### warning: text" expects a warning.
type chunk struct {
	file, text string
	want       []*source.Error
}

func readChunks(t testing.TB) []chunk {
	t.Helper()
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no test programs: %v", err)
	}
	var chunks []chunk
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		c := chunk{file: file}
		for n, line := range regexp.MustCompile(`\r?\n`).Split(string(text)+"---", -1) {
			if line == "---" {
				// Blank lines keep each chunk's numbering that of the file.
				chunks, c = append(chunks, c), chunk{file: file, text: strings.Repeat("\n", n+1)}
				continue
			}
			fields := strings.Split(line, "###")
			parts := strings.Split(fields[0], "‸")
			if len(parts) != len(fields) {
				t.Fatalf("%s:%d: marks and messages do not pair up", file, n+1)
			}
			column := 1
			for i, message := range fields[1:] {
				column += len([]rune(parts[i]))
				c.want = append(c.want, &source.Error{File: file, Line: n + 1, Column: column, Message: strings.TrimSpace(message)})
			}
			c.text += strings.Join(parts, "") + "\n"
		}
	}
	return chunks
}

// faults returns the errors that err joins.
func faults(t testing.TB, err error) []*source.Error {
	t.Helper()
	list := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		list = joined.Unwrap()
	}
	var all []*source.Error
	for _, err := range list {
		e, ok := errors.AsType[*source.Error](err)
		if !ok {
			t.Fatalf("%v is no source.Error", err)
		}
		all = append(all, e)
	}
	return all
}

func TestMessages(t *testing.T) {
	for _, c := range readChunks(t) {
		var got []*source.Error
		p, err := check.Program(c.file, []byte(c.text), check.Options{})
		if err != nil {
			got = faults(t, err)
		} else {
			checkPromises(t, p)
			got = p.Warnings
		}
		for i := range max(len(got), len(c.want)) {
			if i >= len(got) {
				t.Errorf("missing: %v", c.want[i])
				continue
			}
			if i >= len(c.want) {
				t.Errorf("unexpected: %v", got[i])
				continue
			}
			g, w := got[i], c.want[i]
			text, warning := strings.CutPrefix(w.Message, "warning: ")
			if g.Line != w.Line || g.Column != w.Column || !strings.Contains(g.Message, text) || warning != (err == nil) {
				t.Errorf("got %v\nwant %v", g, w)
			}
		}
	}
}
