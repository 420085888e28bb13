package tensor_test

import (
	"fmt"
	"log"

	"github.com/systole/systole/domainflow/tensor"
)

// The file is as pandas saves a data frame, with a header row and an index column.
func ExampleReadFile() {
	t, notes, err := tensor.ReadFile("testdata/frame.csv", []int{2, 3})
	if err != nil {
		log.Fatal(err)
	}
	for _, note := range notes {
		fmt.Println(note)
	}
	fmt.Println(t.Shape, t.Floats)

	_, _, err = tensor.ReadFile("testdata/frame.csv", []int{3, 2})
	fmt.Println(err)
	// Output:
	// testdata/frame.csv:1: skipped a row of numbers as a header
	// testdata/frame.csv:2:1: skipped the first column as an index
	// [2 3] [1.5 2 3 4 5 6]
	// testdata/frame.csv:2:3: the data has shape 2x3, but 3x2 is expected; it looks transposed (the header row and the index column are not counted)
}
