// Package budget adds up the memory that a run will need, so that one that
// would not fit is refused before anything large is allocated.
package budget

import (
	"fmt"

	"github.com/systole/systole/internal/words"
)

// A Budget is an allowance of memory. Amounts are floats, so they cannot overflow.
type Budget struct {
	Limit   float64
	claimed float64
}

// An Error reports a run that is past its budget.
type Error struct {
	What               string
	Part, Total, Limit float64
}

func (e *Error) Error() string {
	return fmt.Sprintf("the run needs at least %s of memory (%s for %s), and the memory limit is %s",
		words.Size(e.Total), words.Size(e.Part), e.What, words.Size(e.Limit))
}

// Claim sets aside bytes for a purpose.
func (b *Budget) Claim(what string, bytes float64) error {
	b.claimed += bytes
	if b.claimed > b.Limit {
		return &Error{what, bytes, b.claimed, b.Limit}
	}
	return nil
}

// Volume returns the number of points in the box from lo through hi.
func Volume(lo, hi []int64) float64 {
	volume := 1.0
	for i := range lo {
		volume *= float64(hi[i]) - float64(lo[i]) + 1
	}
	return volume
}
