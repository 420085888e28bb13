package main

import (
	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

func printable(name string) string                         { return terminal.Escape(name) }
func commas[T words.Integer](n T) string                   { return words.Commas(n) }
func plural[T words.Integer](n T, noun string) string      { return words.Plural(n, noun) }
func formatSize(bytes int64) string                        { return words.Size(bytes) }
func joinWords(items []string, conjunction string) string  { return words.List(items, conjunction) }
func alternatives(name string, known []string) string      { return suggest.Alternatives(name, known) }
func alignColumns(rows [][]string, layout string) []string { return terminal.Columns(rows, layout) }
func sameFile(a, b string) bool                            { return atomicfile.SameTarget(a, b) }
func isDamage(err error) bool                              { return trace.IsDamage(err) }
