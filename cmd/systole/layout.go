package main

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// printField prints a line of a report: a label, and a value in a column of its own.
func (a *app) printField(label, format string, args ...any) {
	a.printf("%-12s %s\n", label, printable(fmt.Sprintf(format, args...)))
}

// printFields prints a label with several lines, or nothing if there are none.
func (a *app) printFields(label string, lines []string) {
	for _, line := range lines {
		a.printField(label, "%s", line)
		label = ""
	}
}

// alignColumns pads the cells of rows into lines. The layout has an 'l' or an
// 'r' for each column, the side that it is aligned to.
func alignColumns(rows [][]string, layout string) []string {
	widths := make([]int, len(layout))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(printable(cell)))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			width := widths[i]
			if layout[i] == 'l' {
				width = -width
			}
			fmt.Fprintf(&line, "%*s  ", width, printable(cell))
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// printTable prints rows in the columns of [alignColumns].
func (a *app) printTable(rows [][]string, layout string) {
	a.printf("%s\n", strings.Join(alignColumns(rows, layout), "\n"))
}
