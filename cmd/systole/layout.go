package main

import (
	"fmt"
	"strings"

	"github.com/systole/systole/internal/terminal"
)

// printField prints a line of a report: a label, and a value in a column of its own.
func (a *app) printField(label, format string, args ...any) {
	a.printf("%-12s %s\n", label, terminal.Escape(fmt.Sprintf(format, args...)))
}

// printFields prints a label with several lines, or nothing if there are none.
func (a *app) printFields(label string, lines []string) {
	for _, line := range lines {
		a.printField(label, "%s", line)
		label = ""
	}
}

// printTable prints rows in the columns of [terminal.Columns].
func (a *app) printTable(rows [][]string, layout string) {
	a.printf("%s\n", strings.Join(terminal.Columns(rows, layout), "\n"))
}
