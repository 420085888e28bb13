package poly

import "slices"

// An Access names one element for each point of a region.
type Access struct {
	Region Poly
	Index  Map
}

// maxCompared bounds the accesses that are compared in pairs.
const maxCompared = 16

// MayRepeat reports whether some accesses name an element twice, or are too many or too intricate to tell.
func MayRepeat(accesses []Access) bool {
	if len(accesses) > maxCompared {
		return true
	}
	for i, a := range accesses {
		for j, b := range accesses[:i+1] {
			if shared, err := a.sharesWith(b, i == j); shared || err != nil {
				return true
			}
		}
	}
	return false
}

// sharesWith reports whether a point of each access names one element. If they are the same access, the points must differ.
func (a Access) sharesWith(b Access, same bool) (_ bool, err error) {
	defer Recover(&err)
	if same && a.Region.IsOneToOne(a.Index) {
		return false, nil
	}
	dim := a.Region.Dim + b.Region.Dim
	second := Identity(dim)[a.Region.Dim:]
	pair := b.Region.Preimage(second, dim).Intersect(a.Region)
	for i, subscript := range b.Index.Compose(second) {
		apart := subscript.Sub(a.Index[i])
		pair = pair.And(apart, apart.Neg())
	}
	if !same {
		return !pair.Empty(), nil
	}
	for axis, later := range second {
		if !pair.And(later.Sub(Axis(axis)).Plus(-1)).Empty() {
			return true, nil
		}
	}
	return false, nil
}

// IsOneToOne reports whether m plainly takes no two points of p to one.
func (p Poly) IsOneToOne(m Map) bool {
	return len(Kernel(p.Dim, slices.Concat(m, p.Equalities()).Normals()...)) == 0
}

// Steadied adds multiples of forms that are zero where m is given, to keep it
// from changing along the offsets. That takes a plane that an offset crosses in one step.
func (m Map) Steadied(planes []Form, offsets []Vec) Map {
	index, planes := slices.Clone(m), slices.Clone(planes)
	for range offsets { // an offset may be usable only after another
		for _, d := range offsets {
			at := slices.IndexFunc(planes, func(plane Form) bool { return Abs(plane.Coef.Dot(d)) == 1 })
			if at < 0 {
				continue
			}
			pivot := planes[at].Scale(planes[at].Coef.Dot(d))
			for _, forms := range [][]Form{index, planes} {
				for i, f := range forms {
					forms[i] = f.AddScaled(-f.Coef.Dot(d), pivot)
				}
			}
		}
	}
	return index
}
