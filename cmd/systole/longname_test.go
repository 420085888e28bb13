package main

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestLongNameLeavesTheOldTrace(t *testing.T) {
	const program = `input ((i) | i = 0) { sum(i) = From(i) }
		compute ((i) | i = 1) { sum(i) = sum(i-1) }
		output ((i) | i = 1) { To(i) = sum(i) }`
	t.Chdir(t.TempDir())
	requireExit(t, exitDone, "run", "matmul", "-o", "run.dft")
	old := readPage(t, "run.dft")
	for _, name := range []string{"sum", "From", "To"} {
		for length, want := range map[int]int{1000: exitDone, 1025: exitUsage} {
			text := strings.ReplaceAll(program, name, strings.Repeat("x", length))
			if err := errors.Join(os.WriteFile("p.dfa", []byte(text), 0o666), os.WriteFile("run.dft", []byte(old), 0o666)); err != nil {
				t.Fatal(err)
			}
			requireExit(t, want, "run", "p.dfa", "-o", "run.dft")
			if kept := readPage(t, "run.dft") == old; kept != (want == exitUsage) {
				t.Errorf("%s in %d bytes: the old trace was kept: %t", name, length, kept)
			}
		}
	}
}
