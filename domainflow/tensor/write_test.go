package tensor

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

var extensions = []string{".csv", ".tsv", ".json", ".npy", ".npz", ".safetensors", ".hex", ".memb"}

func randomTensor(r *rand.Rand) *Tensor {
	formats := number.All()
	formats = formats[:[]int{number.Posit32 + 1, len(formats)}[r.IntN(2)]] // most are integers
	t := &Tensor{Type: trace.Type(formats[r.IntN(len(formats))].Code)}
	n := 1
	for range r.IntN(5) {
		t.Shape = append(t.Shape, 1+r.IntN(3))
		n *= t.Shape[len(t.Shape)-1]
	}
	small := r.IntN(3) == 0 // so that rows often look like headers and indices
	for range n {
		special := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1 << 60, 1.234}
		x, i := math.Float64frombits(r.Uint64()), int64(r.Uint64())
		if small {
			i = r.Int64N(3)
			x = float64(i)
		} else if r.IntN(3) == 0 {
			x = special[r.IntN(len(special))]
		}
		if t.Type.IsInt() {
			t.append(t.Type.Convert(trace.Int(i)))
		} else {
			t.append(t.Type.Convert(trace.Float(x)))
		}
	}
	return t
}

func sameNumber(a, b trace.Value) bool {
	if a.IsInt() != b.IsInt() {
		return a.Int() == b.Int() && a.Uint() == b.Uint() && a.Float() == b.Float()
	}
	return a == b || math.IsNaN(a.Float()) && math.IsNaN(b.Float())
}

func TestRoundTrip(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	for range 200 {
		want := randomTensor(r)
		for _, ext := range extensions {
			path := filepath.Join(dir, "t"+ext)
			if err := WriteFile(path, want); err != nil {
				t.Fatal(err)
			}
			got, notes, err := ReadFileAs(path, want.Shape, want.Type)
			if err != nil || notes != nil || got.Len() != want.Len() {
				t.Fatalf("%s of %+v: got %+v, %q, %v", ext, want, got, notes, err)
			}
			for i := range want.Len() {
				a, _ := got.Value(i)
				if b, _ := want.Value(i); !sameNumber(a, b) {
					t.Fatalf("%s of %+v: element %d came back as %v", ext, want, i, a)
				}
			}
		}
	}
}

func TestJSON(t *testing.T) {
	want := FromFloats([]float64{0.5, 0, math.Inf(1), -3}, 2, 2)
	want.Unwritten = []bool{false, true, false, false}
	text, err := json.Marshal(want)
	if err != nil || string(text) != `{"shape":[2,2],"values":[0.5,null,"+Inf",-3]}` {
		t.Fatalf("got %s, %v", text, err)
	}
	got := new(Tensor)
	if err := json.Unmarshal(text, got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestJSONSpellsNegativeZeroAsAFloat(t *testing.T) {
	text, err := json.Marshal(FromFloats([]float64{0, math.Copysign(0, -1)}, 2))
	if err != nil || string(text) != `{"shape":[2],"values":[0,-0.0]}` {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestRefusedWritesLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	for want, err := range map[string]error{
		"unknown tensor format": CheckPath(in("t.xlsx")),
		"missing":               CheckPath(in("missing/t.csv")),
		"1 elements, not 4":     WriteFile(in("t.csv"), FromFloats([]float64{1}, 2, 2)),
		"int8 cannot hold":      WriteFile(in("t.npy"), &Tensor{Shape: []int{1}, Type: trace.Int8, Ints: []int64{128}}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if err := CheckPath(in("T.NPY")); err != nil {
		t.Error(err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("left %v", entries)
	}
}

func million() *Tensor {
	r, values := rand.New(rand.NewPCG(1, 2)), make([]float64, 1000*1000)
	for i := range values {
		values[i] = r.NormFloat64()
	}
	return FromFloats(values, 1000, 1000)
}

func BenchmarkMarshalJSON(b *testing.B) {
	t := million()
	for b.Loop() {
		if _, err := t.MarshalJSON(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkReadFile(b *testing.B) {
	t := million()
	for _, ext := range extensions {
		b.Run(ext[1:], func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "t"+ext)
			if err := WriteFile(path, t); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if _, _, err := ReadFileAs(path, t.Shape, t.Type); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
