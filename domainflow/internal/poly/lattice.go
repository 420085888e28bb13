package poly

// A Basis generates the integer lattice: every point is Σ y[i]·Vectors[i] for
// exactly one integer y, and y[i] is Duals[i]·point.
type Basis struct {
	Vectors, Duals []Vec
}

// StandardBasis returns the unit vectors of dim dimensions.
func StandardBasis(dim int) Basis {
	b := Basis{make([]Vec, dim), make([]Vec, dim)}
	for i := range dim {
		b.Vectors[i], b.Duals[i] = Unit(i), Unit(i)
	}
	return b
}

// Dual returns b with the roles of vectors and duals exchanged. They share memory.
func (b Basis) Dual() Basis { return Basis{b.Duals, b.Vectors} }

// Swap exchanges two vectors.
func (b Basis) Swap(i, j int) {
	b.Vectors[i], b.Vectors[j] = b.Vectors[j], b.Vectors[i]
	b.Duals[i], b.Duals[j] = b.Duals[j], b.Duals[i]
}

// Isolate recombines the vectors from index first on, by Euclid's algorithm, so
// that normal is positive on Vectors[first] and zero on those after it. It
// returns that positive value, or 0 if normal is zero on them all.
//
// On the dual basis it makes Vectors[first] the given direction, up to its
// length and to multiples of the vectors before it.
func (b Basis) Isolate(normal Vec, first int) int64 {
	n := len(b.Vectors)
	var values Vec
	for i := first; i < n; i++ {
		values[i] = normal.Dot(b.Vectors[i])
	}
	for {
		pivot, others := -1, false
		for i := first; i < n; i++ {
			if values[i] != 0 && (pivot < 0 || Abs(values[i]) < Abs(values[pivot])) {
				pivot = i
			}
		}
		if pivot < 0 {
			return 0
		}
		for i := first; i < n; i++ {
			if q := values[i] / values[pivot]; i != pivot && q != 0 {
				values[i] -= q * values[pivot]
				b.Vectors[i] = b.Vectors[i].AddScaled(-q, b.Vectors[pivot])
				b.Duals[pivot] = b.Duals[pivot].AddScaled(q, b.Duals[i])
				others = others || values[i] != 0
			}
		}
		if others {
			continue
		}
		for i := pivot; i > first; i-- {
			b.Swap(i, i-1)
		}
		if values[pivot] < 0 {
			b.Vectors[first], b.Duals[first] = b.Vectors[first].Neg(), b.Duals[first].Neg()
		}
		return Abs(values[pivot])
	}
}

// Kernel returns a basis of the integer vectors on which every normal is zero.
func Kernel(dim int, normals ...Vec) []Vec {
	b, rank := StandardBasis(dim), 0
	for _, normal := range normals {
		if b.Isolate(normal, rank) != 0 {
			rank++
		}
	}
	return b.Vectors[rank:]
}

// Image returns m(p) as a polyhedron, and the map that takes each of its points
// back to p. It fails unless m, given p's equalities, is one to one and leaves
// no gaps in the lattice.
func (p Poly) Image(m Map) (image Poly, inverse Map, ok bool) {
	// Each equation says lhs(x) = rhs(y), for x in p and y its image.
	type equation struct {
		lhs Vec
		rhs Form
	}
	var equations []equation
	for i, f := range m {
		equations = append(equations, equation{f.Coef, Axis(i).Plus(-f.Const)})
	}
	for _, f := range p.Equalities() {
		equations = append(equations, equation{f.Coef, Form{Const: -f.Const}})
	}
	if len(equations) < p.Dim {
		return Poly{}, nil, false
	}
	for col := range p.Dim {
		pivot := &equations[col]
		for i := col + 1; i < len(equations); i++ {
			for e := &equations[i]; e.lhs[col] != 0; *pivot, *e = *e, *pivot {
				q := pivot.lhs[col] / e.lhs[col]
				*pivot = equation{pivot.lhs.AddScaled(-q, e.lhs), pivot.rhs.AddScaled(-q, e.rhs)}
			}
		}
		if Abs(pivot.lhs[col]) != 1 {
			return Poly{}, nil, false
		}
		if pivot.lhs[col] < 0 {
			*pivot = equation{pivot.lhs.Neg(), pivot.rhs.Neg()}
		}
		for i, e := range equations[:col] {
			q := e.lhs[col]
			equations[i] = equation{e.lhs.AddScaled(-q, pivot.lhs), e.rhs.AddScaled(-q, pivot.rhs)}
		}
	}
	for _, e := range equations[:p.Dim] {
		inverse = append(inverse, e.rhs)
	}
	image = p.Preimage(inverse, len(m))
	for _, e := range equations[p.Dim:] {
		image = image.And(e.rhs, e.rhs.Neg())
	}
	return image, inverse, true
}
