package vcd

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrNoSignal says that a file has no variable of a name.
var ErrNoSignal = errors.New("no such signal")

// spelling evens out how simulators and people write names: escaped or not, and row(0) for row[0].
var spelling = strings.NewReplacer(`\`, "", " ", "", "(", "[", ")", "]")

func (r *Reader) lookUp(name string) *Var {
	if r.names == nil {
		r.names = make(map[string]*Var, len(r.Vars))
		for i := range slices.Backward(r.Vars) {
			r.names[spelling.Replace(r.Vars[i].Name)] = &r.Vars[i]
		}
	}
	// Verilator puts a scope of its own around the design.
	return cmp.Or(r.names[name], r.names["TOP."+name])
}

var selection = regexp.MustCompile(`^(.+)\[(-?\d{1,9})(?:([+-]?:)(-?\d{1,9}))?\]$`)

// Watch returns the bits that a name stands for, and keeps them from the next
// step on. The name may end in a selection as Verilog writes them: [3], [15:8],
// [8+:8] or [15-:8].
func (r *Reader) Watch(name string) (*Slice, error) {
	name = spelling.Replace(name)
	if v := r.lookUp(name); v != nil {
		s := r.watch(v)
		if s.width > 64 {
			return nil, fmt.Errorf("%s has %d bits; choose at most 64, as in %s[{0}*8+:8]", v.Name, s.width, v.Name)
		}
		return &Slice{Name: v.Name, Width: s.width, reader: r, signal: s}, nil
	}
	parts := selection.FindStringSubmatch(name)
	if parts == nil || r.lookUp(parts[1]) == nil {
		return nil, ErrNoSignal
	}
	v := r.lookUp(parts[1])
	from, _ := strconv.Atoi(parts[2])
	to, _ := strconv.Atoi(cmp.Or(parts[4], parts[2]))
	count := 1
	switch parts[3] {
	case "+:":
		count = to
		to = from + count - 1
	case "-:":
		count = to
		to = from - count + 1
	}
	first := min(from, to)
	last := max(from, to)
	s := &Slice{Name: v.Name + name[len(parts[1]):], Width: last - first + 1, reader: r, signal: r.watch(v), low: first - v.Right}
	if v.Left < v.Right {
		s.low = v.Right - last
	}
	switch {
	case s.signal.real:
		return nil, fmt.Errorf("%s is a real, which has no bits to choose", v.Name)
	case count < 1 || s.Width > 64:
		return nil, fmt.Errorf("%s is not from 1 to 64 bits", s.Name)
	case s.low < 0 || s.low+s.Width > min(v.Width(), s.signal.width):
		return nil, fmt.Errorf("%s is outside %s[%d:%d]", s.Name, v.Name, v.Left, v.Right)
	}
	return s, nil
}

var subscripts = regexp.MustCompile(`^(.+?)(?:\[-?\d+\]){2,}$`)

// Flattened returns the vector that a name such as sums[1][2] gives several subscripts, or nil.
func (r *Reader) Flattened(name string) *Var {
	parts := subscripts.FindStringSubmatch(spelling.Replace(name))
	if parts == nil {
		return nil
	}
	return r.lookUp(parts[1])
}

// Nearest returns up to n of the file's names, those most like name first.
func (r *Reader) Nearest(name string, n int) []string {
	type scored struct {
		name  string
		score float64
	}
	wanted := pairsOf(spelling.Replace(name))
	leaf := name[strings.LastIndexByte(name, '.')+1:]
	var best []scored
	for i := range r.Vars {
		v := scored{name: r.Vars[i].Name}
		v.score = likeness(wanted, pairsOf(strings.TrimPrefix(spelling.Replace(v.name), "TOP.")))
		if strings.HasSuffix(v.name, "."+leaf) {
			v.score += 0.25 // a wrong scope is the commonest mistake
		}
		at, _ := slices.BinarySearchFunc(best, v.score, func(s scored, score float64) int { return cmp.Or(cmp.Compare(score, s.score), -1) })
		if at < n && !slices.Contains(best, v) {
			best = slices.Insert(best, at, v)
			best = best[:min(len(best), n)]
		}
	}
	names := make([]string, len(best))
	for i, s := range best {
		names[i] = s.name
	}
	return names
}

// pairsOf returns the pairs of neighbouring bytes in a name, sorted.
func pairsOf(name string) []uint16 {
	name = "." + strings.ToLower(name) + "."
	pairs := make([]uint16, len(name)-1)
	for i := range pairs {
		pairs[i] = uint16(name[i])<<8 | uint16(name[i+1])
	}
	slices.Sort(pairs)
	return pairs
}

// likeness is the share of their pairs that two names have in common. Unlike a
// count of slips, it stays high when a whole scope is left out.
func likeness(a, b []uint16) float64 {
	total := len(a) + len(b)
	shared := 0
	for len(a) > 0 && len(b) > 0 {
		order := cmp.Compare(a[0], b[0])
		if order == 0 {
			shared += 2
		}
		if order <= 0 {
			a = a[1:]
		}
		if order >= 0 {
			b = b[1:]
		}
	}
	return float64(shared) / float64(total)
}
