// Package tensorpath takes apart the name of a tensor's file, such as hex:a.mem
// or w.npz#bias.
package tensorpath

import (
	"path/filepath"
	"strings"
)

// The prefixes, which say what digits a file of text has.
const (
	Hex     = "hex:"
	Binary  = "bin:"
	Decimal = "dec:"
)

// A Path is a file, and what its name says about reading or writing it.
type Path struct {
	Prefix string // one of the prefixes, or empty
	File   string
	Member string // one of the tensors in an archive, or empty
}

// Parse splits a name by its spelling alone.
func Parse(name string) Path {
	for _, prefix := range []string{Hex, Binary, Decimal} {
		if file, ok := strings.CutPrefix(name, prefix); ok {
			return Path{Prefix: prefix, File: file}
		}
	}
	for at, c := range name {
		if c == '#' && (Path{File: name[:at]}).IsArchive() {
			return Path{File: name[:at], Member: name[at+1:]}
		}
	}
	return Path{File: name}
}

// String is the inverse of [Parse].
func (p Path) String() string {
	if p.Member != "" {
		return p.File + "#" + p.Member
	}
	return p.Prefix + p.File
}

// Extension returns that of the file, in small letters.
func (p Path) Extension() string { return strings.ToLower(filepath.Ext(p.File)) }

// IsArchive reports whether the file may hold several tensors.
func (p Path) IsArchive() bool {
	return p.Prefix == "" && (p.Extension() == ".npz" || p.Extension() == ".safetensors")
}

// Digits returns the prefix, or else the one that the extension implies, if any.
func (p Path) Digits() string {
	switch {
	case p.Prefix != "":
		return p.Prefix
	case p.Extension() == ".hex", p.Extension() == ".memh":
		return Hex
	case p.Extension() == ".memb":
		return Binary
	}
	return ""
}
