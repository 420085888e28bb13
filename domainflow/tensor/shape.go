package tensor

import (
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/internal/words"
)

// elements returns the number of elements in a shape.
func elements(shape []int) (int, error) {
	n := 1
	for _, extent := range shape {
		if extent < 0 || extent > 0 && n > math.MaxInt/16/extent {
			return 0, fmt.Errorf("no tensor can have the shape %s", formatShape(shape))
		}
		n *= extent
	}
	return n, nil
}

// elementsIn is [elements] for a shape that has been checked.
func elementsIn(shape []int) int {
	n, _ := elements(shape)
	return n
}

// check reports whether t's slices agree with its shape.
func (t *Tensor) check() error {
	n, err := elements(t.Shape)
	switch {
	case err != nil:
		return err
	case !t.Type.IsValid():
		return fmt.Errorf("unknown %v", t.Type)
	case n != t.Len():
		return fmt.Errorf("a %v tensor of shape %s has %d elements, not %d", t.Type, formatShape(t.Shape), t.Len(), n)
	case t.Unwritten != nil && len(t.Unwritten) != n:
		return fmt.Errorf("a tensor of %d elements has %d entries in Unwritten", n, len(t.Unwritten))
	}
	return nil
}

// squeeze returns shape without its extents of 1, which do not affect the order of elements.
func squeeze(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(extent int) bool { return extent == 1 })
}

func sameShape(a, b []int) bool { return slices.Equal(squeeze(a), squeeze(b)) }

// tableShape returns the rows and columns that a valid shape takes in text: a
// vector is a column, and otherwise the last subscript runs along a row.
func tableShape(shape []int) (rows, columns int) {
	if len(shape) > 1 {
		rows, _ = elements(shape[:len(shape)-1])
		return rows, shape[len(shape)-1]
	}
	rows, _ = elements(shape)
	return rows, 1
}

func fitsTable(shape []int, rows, columns int) bool {
	r, c := tableShape(shape)
	if rows == r && columns == c || sameShape(shape, []int{rows, columns}) {
		return true
	}
	r, c = tableShape(squeeze(shape))
	return rows == r && columns == c
}

func formatShape(shape []int) string {
	if len(shape) == 0 {
		return "1"
	}
	return words.JoinInts(shape, "x")
}

// wrongShape words the difference between a file's shape and the expected one.
func wrongShape(got, want []int) string {
	message := fmt.Sprintf("the data has shape %s, but %s is expected", formatShape(got), formatShape(want))
	reversed := slices.Clone(got)
	slices.Reverse(reversed)
	if sameShape(reversed, want) {
		message += "; it looks transposed"
	}
	return message
}
