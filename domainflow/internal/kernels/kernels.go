// Package kernels holds the built-in programs. They are ordinary programs in
// the block notation, commented so that they teach it.
package kernels

import (
	"embed"
	"strings"
)

//go:embed programs/*.dfa
var programs embed.FS

// A Kernel is a built-in program.
type Kernel struct {
	Name    string
	Summary string // the first comment line of Source
	Source  string
}

// List returns every kernel, in order of name.
func List() []Kernel {
	files, _ := programs.ReadDir("programs") // embedded, so it cannot fail
	list := make([]Kernel, len(files))
	for i, f := range files {
		list[i], _ = Lookup(strings.TrimSuffix(f.Name(), ".dfa"))
	}
	return list
}

// Lookup returns the kernel of that name.
func Lookup(name string) (Kernel, bool) {
	text, err := programs.ReadFile("programs/" + name + ".dfa")
	if err != nil {
		return Kernel{}, false
	}
	first, _, _ := strings.Cut(string(text), "\n")
	return Kernel{name, strings.TrimSpace(strings.TrimPrefix(first, "//")), string(text)}, true
}
