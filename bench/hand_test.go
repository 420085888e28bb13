package bench

import (
	"io"
	"unsafe"
)

// The loops here are what a designer would write for one array and no other.
// Each walks the same wavefronts as its kernel, and updates its registers in
// place. Given a valueFile, each also writes every value that it computes or
// forwards, in that value's own width and with nothing to say which it is.

// A valueFile buffers bare values.
type valueFile struct {
	w      io.Writer
	buffer []byte
	values int64
	err    error
}

func newValueFile(w io.Writer) *valueFile { return &valueFile{w: w, buffer: make([]byte, 0, 256<<10)} }

func (f *valueFile) flush() error {
	if f.err == nil {
		_, f.err = f.w.Write(f.buffer)
	}
	f.buffer = f.buffer[:0]
	return f.err
}

func put[T int8 | int32 | float64](f *valueFile, values []T) {
	if f == nil || len(values) == 0 {
		return
	}
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0])))
	if len(f.buffer)+len(raw) > cap(f.buffer) {
		_ = f.flush() // the last flush repeats it
	}
	f.buffer, f.values = append(f.buffer, raw...), f.values+int64(len(values))
}

// handMatmul is an output-stationary array of n×n PEs. After each row of PEs it
// calls visit, if that is set, with the registers of those that worked.
func handMatmul[In int8 | float64, Sum int32 | float64](n int, a, b []In, visit func(tick, i, j int, a, b []In, c []Sum)) []Sum {
	// Row 0 of down and column 0 of across are where values enter.
	across, down, c := make([]In, n*(n+1)), make([]In, (n+1)*n), make([]Sum, n*n)
	for t := range 3*n - 2 {
		for i := min(t, n-1); i >= max(0, t-2*(n-1)); i-- {
			lo, hi := max(0, t-i-(n-1)), min(n-1, t-i)+1
			if lo == 0 {
				across[i*(n+1)] = a[i*n+t-i]
			}
			for j := lo; i == 0 && j < hi; j++ {
				down[j] = b[(t-j)*n+j]
			}
			sums := c[i*n+lo : i*n+hi]
			left, as := across[i*(n+1)+lo:][:len(sums)], across[i*(n+1)+lo+1:][:len(sums)]
			above, bs := down[i*n+lo:][:len(sums)], down[(i+1)*n+lo:][:len(sums)]
			for j := len(sums) - 1; j >= 0; j-- {
				x, y := left[j], above[j]
				as[j], bs[j], sums[j] = x, y, sums[j]+Sum(Sum(x)*Sum(y)) //nolint:unconvert // it forbids a fused multiply-add
			}
			if visit != nil {
				visit(t+1, i, lo, as, bs, sums)
			}
		}
	}
	return c
}

func putProduct[In int8 | float64, Sum int32 | float64](f *valueFile) func(_, _, _ int, a, b []In, c []Sum) {
	if f == nil {
		return nil
	}
	return func(_, _, _ int, a, b []In, c []Sum) {
		put(f, a)
		put(f, b)
		put(f, c)
	}
}

// handFIR has a PE for each tap. Samples pass through two registers in each.
func handFIR(w, x []float64, f *valueFile) []float64 {
	taps, n := len(w), len(x)-len(w)+1
	y, sums := make([]float64, n), make([]float64, taps+1)
	sample, delayed := make([]float64, taps+1), make([]float64, taps+1)
	for t := range n + taps - 1 {
		lo, hi := max(0, t-(n-1)), min(taps-1, t)
		if lo == 0 {
			delayed[0] = x[t+taps-1]
		}
		if hi == t && t > 0 {
			delayed[t] = x[taps-1-t]
		}
		if hi+1 < taps {
			delayed[hi+1] = sample[hi+1]
		}
		for k := hi; k >= lo; k-- {
			delayed[k+1], sample[k+1], sums[k+1] = sample[k+1], delayed[k], sums[k]+float64(w[k]*delayed[k])
		}
		if hi == taps-1 {
			y[t-hi] = sums[taps]
		}
		put(f, w[lo:hi+1])
		put(f, sample[lo+1:hi+2])
		put(f, sums[lo+1:hi+2])
	}
	return y
}

// handHeat has a PE for each cell.
func handHeat(start []float64, steps int, f *valueFile) []float64 {
	u, next := make([]float64, len(start)+2), make([]float64, len(start)+2)
	copy(u[1:], start)
	for range steps {
		cells := next[1 : len(start)+1]
		left, centre, right := u[:len(cells)], u[1:][:len(cells)], u[2:][:len(cells)]
		for x := range cells {
			cells[x] = centre[x] + float64(0.25*(left[x]-float64(2*centre[x])+right[x]))
		}
		put(f, cells)
		u, next = next, u
	}
	return u[1 : len(start)+1]
}

// handEditDistance has a PE for each symbol of s, and keeps two diagonals of distances.
func handEditDistance(s, t []int32, f *valueFile) int32 {
	m, n := len(s), len(t)
	passing, older, old, now := make([]int32, m+1), make([]int32, m+1), make([]int32, m+1), make([]int32, m+1)
	old[0], old[1] = 1, 1
	for tick := 2; tick <= m+n; tick++ {
		lo, hi := max(1, tick-n), min(m, tick-1)
		if lo == 1 {
			passing[0] = t[tick-2]
		}
		for i := hi; i >= lo; i-- {
			replace := older[i-1]
			passing[i] = passing[i-1]
			if s[i-1] != passing[i] {
				replace++
			}
			now[i] = min(replace, old[i-1]+1, old[i]+1)
		}
		put(f, s[lo-1:hi])
		put(f, passing[lo:hi+1])
		put(f, now[lo:hi+1])
		now[0] = int32(tick)
		if tick <= m {
			now[tick] = int32(tick)
		}
		older, old, now = old, now, older
	}
	return old[m]
}

// handLU eliminates in place, and returns U.
func handLU(n int, matrix []float64) []float64 {
	a := append([]float64(nil), matrix...)
	for k := range n {
		for i := k + 1; i < n; i++ {
			l := a[i*n+k] / a[k*n+k]
			a[i*n+k] = 0
			for j := k + 1; j < n; j++ {
				a[i*n+j] -= float64(l * a[k*n+j])
			}
		}
	}
	return a
}
