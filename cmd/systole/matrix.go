package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// An output is small, and printed in full, if it is within both of these.
const (
	mostValues  = 256
	mostColumns = 16 // a longer vector wraps
)

func isSmall(shape []int) bool {
	values := 1.0
	for _, extent := range shape {
		values *= float64(extent)
	}
	return values <= mostValues && (len(shape) < 2 || shape[len(shape)-1] <= mostColumns)
}

// printOutput prints a small tensor as aligned matrices, and a large one, which
// may be nil, by its shape. Path is the file that has it, if any.
func (a *app) printOutput(info domainflow.TensorInfo, t *tensor.Tensor, path string) {
	name, origin := info.Name, info.Origin
	heading := fmt.Sprintf("%s: %s %v", name, cmp.Or(words.JoinInts(info.Shape, "x"), "scalar"), info.Type)
	if path != "" {
		heading += ", written to " + path
	}
	rank := len(info.Shape)
	if !isSmall(info.Shape) {
		if path == "" {
			heading += fmt.Sprintf("; for the values add --output %s=FILE or --json", name)
		}
		a.printf("\n%s\n", terminal.Escape(heading))
		return
	}

	cells, rounded := formatCells(t)
	if rounded {
		heading += ", to 6 digits"
	}
	a.printf("\n%s\n", terminal.Escape(heading))
	columns := mostColumns
	if rank > 1 {
		columns = max(t.Shape[rank-1], 1)
	}
	for i, line := range terminal.Columns(slices.Collect(slices.Chunk(cells, columns)), strings.Repeat("r", columns)) {
		if rank > 2 && i%t.Shape[rank-2] == 0 {
			a.printf("  %s(%s,:,:)\n", terminal.Escape(name), words.JoinInts(subscripts(i/t.Shape[rank-2], t.Shape[:rank-2], origin), ","))
		}
		a.printf("  %s\n", line)
	}
}

// subscripts returns those of a row-major position.
func subscripts(position int, shape, origin []int) []int {
	index := make([]int, len(shape))
	for d, extent := range slices.Backward(shape) {
		index[d] = origin[d] + position%extent
		position /= extent
	}
	return index
}

// formatCells gives whole numbers exactly, others to six digits, and a dot for an element never written.
func formatCells(t *tensor.Tensor) (cells []string, rounded bool) {
	for i := range t.Len() {
		v, written := t.Value(i)
		text := v.String()
		switch x := v.Float(); {
		case !written:
			text = "."
		case !v.IsInt() && v.IsFinite() && (x != math.Trunc(x) || math.Abs(x) >= 1e15):
			text = strconv.FormatFloat(x, 'g', 6, 64)
			short, _ := trace.ParseValue(text, trace.Float64)
			rounded = rounded || short != v
		}
		cells = append(cells, text)
	}
	return cells, rounded
}
