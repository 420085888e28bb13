package tensor

import (
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// Past its top a table keeps one row of each kind, so each case differs far down.
func TestLongTables(t *testing.T) {
	const rows, far = 3 * topRows, 2 * topRows
	table := func(top, line, odd string) string {
		var b strings.Builder
		b.WriteString(top)
		for i := range rows {
			if i == far && odd != "" {
				b.WriteString(odd + "\n")
			} else {
				b.WriteString(strings.ReplaceAll(line, "N", strconv.Itoa(i)) + "\n")
			}
		}
		return b.String()
	}
	for _, c := range []struct {
		file    string
		columns int
		want    string // the last element, or the error
	}{
		{table("", "N", ""), 1, "767"},
		{table("0\n", "N", ""), 1, "767"},
		{table(",0,1\n", "N,1,N.5", ""), 2, "767.5"},
		{table("", "rN;1;N", "r;1;0,5"), 2, "767"},
		{table("", "1.234;1.234", "1;0,5"), 2, "1234"},
		{table("", "N,1,2", "7,1,2"), 2, "f.csv:1:5: the data has shape 768x3"},
		{table("", "N,1", "1,2,3"), 2, "f.csv:513:5: this row has 3 cells"},
		{table("", "N,1", "1,x"), 2, `f.csv:513:3: "x" is not a number`},
		{table("", "N,1", ",1"), 2, "f.csv:513:1: the cell in column 1 is empty"},
		{table("", "N.5", "1\n2"), 1, "f.csv:769:1: the data has shape 769x1"},
	} {
		tensor, _, err := read(fileOf(c.file), "f.csv", []int{rows, c.columns})
		if err != nil && !strings.HasPrefix(err.Error(), c.want) || err == nil && !strings.HasSuffix(valuesOf(tensor), " "+c.want) {
			t.Errorf("%.30q: got the error %v, want %s", c.file, err, c.want)
		}
	}
}

func TestATableTakesLittleMoreThanItsValues(t *testing.T) {
	const n = 1 << 20
	allocated := func(file *io.SectionReader, shape ...int) (uint64, error) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := read(file, "f.csv", shape)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc, err
	}
	column := fileOf(strings.Repeat("7\n", n))
	if bytes, err := allocated(column, n); err != nil || bytes > 10*n {
		t.Errorf("a column took %d bytes a value; %v", bytes/n, err)
	}
	if bytes, err := allocated(column, 4, 4); err == nil || bytes > 2*n || !strings.Contains(err.Error(), "far more than the 16 elements") {
		t.Errorf("a column that cannot fit took %d bytes; %v", bytes, err)
	}
}
