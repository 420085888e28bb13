// Package floorplan lays PEs out as arrays, and draws those in a terminal.
package floorplan

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/trace"
)

// longestLine is the most PEs that are drawn in one line before it wraps.
const longestLine = 12

// An Array is the PEs of one domain, and where on a grid each is drawn.
type Array struct {
	Domain string `json:"domain"`
	Rows   int    `json:"rows"`
	Cols   int    `json:"cols"`
	// Shear is the half cells that each row lies to the right of the one above.
	// It is 0 unless the array is hexagonal.
	Shear int `json:"shear"`
	// The labels are nil if the PEs are simply listed, row after row.
	RowLabels []string `json:"rowLabels"`
	ColLabels []string `json:"colLabels"`

	PEs    []trace.Coord `json:"pes"`    // in order
	Places []int         `json:"places"` // of each PE: row·Cols + column
	Busy   []float64     `json:"busy"`   // the share of its ticks
}

// A Site is a PE of a domain.
type Site struct {
	Domain string
	PE     trace.Coord
}

// SiteOf returns the PE that a resource is, if it is one.
func SiteOf(r trace.Resource) (Site, bool) {
	return Site{r.Domain, r.PE}, r.Name == "" && (r.Kind == "pe" || r.Kind == "")
}

// SelectedBy reports whether a filter's domains and PEs include s.
func (s Site) SelectedBy(f trace.Filter) bool {
	where := trace.Filter{Domains: f.Domains, PEs: f.PEs}
	return where.Match(&trace.Event{Domain: s.Domain, PE: s.PE})
}

// A Floor gathers PEs and their utilization, to be laid out as arrays.
type Floor struct {
	domains []string // in the order met
	busy    map[string]map[trace.Coord]float64
}

// Add reports whether the PE is new. One that is not keeps its utilization.
func (f *Floor) Add(s Site, busy float64) bool {
	pes := f.busy[s.Domain]
	if pes == nil {
		pes = map[trace.Coord]float64{}
		if f.busy == nil {
			f.busy = map[string]map[trace.Coord]float64{}
		}
		f.busy[s.Domain] = pes
		f.domains = append(f.domains, s.Domain)
	}
	_, known := pes[s.PE]
	if !known {
		pes[s.PE] = busy
	}
	return !known
}

// Arrays lays out each domain. The mappings say which are hexagonal.
func (f *Floor) Arrays(mappings []trace.Mapping) []*Array {
	arrays := make([]*Array, len(f.domains))
	for i, domain := range f.domains {
		a := &Array{Domain: domain, PEs: slices.SortedFunc(maps.Keys(f.busy[domain]), trace.Coord.Compare)}
		for _, pe := range a.PEs {
			a.Busy = append(a.Busy, f.busy[domain][pe])
		}
		if m := slices.IndexFunc(mappings, func(m trace.Mapping) bool { return m.Domain == domain }); m >= 0 {
			a.Shear = shearOf(mappings[m])
		}
		if !a.placeOnGrid() {
			a.placeInList()
		}
		arrays[i] = a
	}
	return arrays
}

// placeOnGrid gives a column to each last coordinate that occurs, and a row to
// each list of the others. It declines a line, and a grid that is nearly empty.
func (a *Array) placeOnGrid() bool {
	var rows []trace.Coord
	columns := map[int32]int{}
	for _, pe := range a.PEs {
		if pe.Rank() < 2 || pe.Rank() != a.PEs[0].Rank() {
			return false
		}
		row, x := splitLast(pe)
		columns[x] = 0
		if len(rows) == 0 || rows[len(rows)-1] != row {
			rows = append(rows, row)
		}
		a.Places = append(a.Places, len(rows)-1)
	}
	a.Rows, a.Cols = len(rows), len(columns)
	if int64(a.Rows)*int64(a.Cols) > max(1<<20, 16*int64(len(a.PEs))) {
		return false
	}
	for i, x := range slices.Sorted(maps.Keys(columns)) {
		columns[x] = i
		a.ColLabels = append(a.ColLabels, strconv.Itoa(int(x)))
	}
	for _, row := range rows {
		a.RowLabels = append(a.RowLabels, strings.Trim(row.String(), "()"))
	}
	for i, pe := range a.PEs {
		_, x := splitLast(pe)
		a.Places[i] = a.Places[i]*a.Cols + columns[x]
	}
	return true
}

func splitLast(pe trace.Coord) (rest trace.Coord, last int32) {
	coords := pe.Slice()
	return trace.At(coords[:len(coords)-1]...), coords[len(coords)-1]
}

func (a *Array) placeInList() {
	n := len(a.PEs)
	a.Shear = 0
	a.Cols = n
	if n > longestLine {
		a.Cols = 1 << int(math.Ceil(math.Log2(2*float64(n))/2)) // a power of two, wider than it is tall
	}
	a.Rows = (n + a.Cols - 1) / a.Cols
	a.Places = make([]int, n)
	for i := range a.Places {
		a.Places[i] = i
	}
}

// shearOf recognizes a hexagonal mapping: one whose three indices move along a
// row, a column and a diagonal of the array. The shear makes those three steps equally long.
func shearOf(m trace.Mapping) int {
	if len(m.PE) != 2 || len(m.Indices) != 3 || m.Array != nil {
		return 0
	}
	down, across := coefficients(m.PE[0]), coefficients(m.PE[1])
	var alongRow, alongColumn bool
	diagonal := 0
	for _, index := range m.Indices {
		switch y, x := down[index], across[index]; [2]int{y * y, x * x} {
		case [2]int{0, 1}:
			alongRow = true
		case [2]int{1, 0}:
			alongColumn = true
		case [2]int{1, 1}:
			diagonal = x * y
		}
	}
	if !alongRow || !alongColumn {
		return 0
	}
	return -diagonal
}

// coefficients reads an affine expression such as 2*i-k+1, and ignores its constant.
func coefficients(expr string) map[string]int {
	term := regexp.MustCompile(`([+-]?)(?:(\d+)\*?)?([\pL_][\pL\d_]*)`)
	found := map[string]int{}
	for _, m := range term.FindAllStringSubmatch(strings.ReplaceAll(expr, " ", ""), -1) {
		if m[2] == "" {
			m[2] = "1"
		}
		n, _ := strconv.Atoi(m[1] + m[2]) // one out of range is no unit step either way
		found[m[3]] += n
	}
	return found
}
