package tensor

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/systole/systole/trace"
)

func npyFile(header, data string) string {
	return npyMagic + "\x01\x00" + string([]byte{byte(len(header)), 0}) + header + data
}

func npyOf(dtype, order, shape, data string) string {
	return npyFile(fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", dtype, order, shape), data)
}

func TestReadNPY(t *testing.T) {
	for _, c := range []struct{ file, shape, want string }{
		{npyOf("|i1", "True", "2, 3", "\x01\x04\x02\x05\x03\xFA"), "2x3", "1 2 3 4 5 -6"},
		{npyOf("|u1", "True", "2, 3, 2", "\x00\x06\x02\x08\x04\x0a\x01\x07\x03\x09\x05\x0b"), "2x3x2", "0 1 2 3 4 5 6 7 8 9 10 11"},
		{npyOf(">i2", "False", "2L, 1L", "\x01\x00\xFF\xFE"), "2", "256 -2"},
		{npyOf("<u8", "False", "1,", strings.Repeat("\xFF", 8)), "1", "18446744073709551615"},
		{npyOf(">f4", "False", "", "\x3F\xC0\x00\x00"), "1", "1.5"},
		{npyOf("<f2", "False", "6,", "\x00\x3C\x00\xC1\x01\x00\xFF\x7B\x00\xFC\x00\x7E"), "6", "1 -2.5 5.960464477539063e-08 65504 -Inf NaN"},
		{npyMagic + "\x03\x00\x33\x00\x00\x00" + `{"shape":(1,),"descr":"|b1","fortran_order":False}` + "\n\x01", "1", "1"},
	} {
		got, _, err := read(fileOf(c.file), "f", parseShape(c.shape))
		if err != nil || valuesOf(got) != c.want {
			t.Errorf("%q: got %v, %v; want %s", c.file, got, err, c.want)
		}
	}
}

func TestNPYRefusalsAllocateLittle(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, c := range []struct{ file, shape, want string }{
		{npyMagic + "\x02\x00\xFF\xFF\xFF\xFF", "1", "claims 4294967295 bytes"},
		{npyMagic + "\x01", "1", "cut short"},
		{npyMagic + "\x09\x00", "1", "version 9"},
		{npyFile("{}", ""), "1", "damaged"},
		{npyOf("<f8", "False", "-1,", ""), "1", "damaged"},
		{npyOf("<f8", "False", "99999999999, 99999999999", ""), "1", "shape 99999999999x99999999999"},
		{npyOf("<f8", "False", "100000000,", "12345678"), "100000000", "it has 1 of its 100000000 elements"},
		{npyOf("|i1", "False", "1,", "12"), "1", "more after"},
		{npyOf("|i1", "False", "3, 2", "123456"), "2x3", "transposed"},
		{npyOf("<c16", "False", "1,", ""), "1", `dtype "<c16"`},
		{npyOf("|O", "False", "1,", ""), "1", `dtype "|O"`},
		{npyFile("{'descr': [('a', '<i4')], 'fortran_order': False, 'shape': (1,)}", ""), "1", "structured"},
		{npyOf("<V1", "False", "1,", "1"), "1", "which one-byte type"},
	} {
		if _, _, err := read(fileOf(c.file), "f", parseShape(c.shape)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want an error with %q", c.file, err, c.want)
		}
	}
	runtime.ReadMemStats(&after)
	if after.TotalAlloc-before.TotalAlloc > 8<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestReadsWhatNpyioWrites(t *testing.T) {
	for want, values := range map[string]any{
		"float64 0.1 -2": []float64{0.1, -2}, "float32 0.5 -2": []float32{0.5, -2}, "int8 1 0": []bool{true, false},
		"int8 -128 127": []int8{-128, 127}, "int16 -32768 1": []int16{-32768, 1}, "int32 -70000 1": []int32{-70000, 1},
		"int64 9007199254740993 -1": []int64{1<<53 + 1, -1}, "int16 255 1": []uint8{255, 1}, "int32 65535 1": []uint16{65535, 1},
		"int64 4294967295 1": []uint32{1<<32 - 1, 1}, "int64 9223372036854775807 1": []uint64{1<<63 - 1, 1},
	} {
		var file bytes.Buffer
		if err := npy.Write(&file, values); err != nil {
			t.Fatal(err)
		}
		if got, _, err := read(fileOf(file.String()), "f", []int{2}); err != nil || fmt.Sprint(got.Type, " ", valuesOf(got)) != want {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
}

func checkWithNpyio[T comparable](t *testing.T, tensor *Tensor, want ...T) {
	t.Helper()
	var file bytes.Buffer
	if err := tensor.writeNPY(&file); err != nil {
		t.Fatal(err)
	}
	r, err := npy.NewReader(&file)
	if err != nil {
		t.Fatal(err)
	}
	var got []T
	if err := r.Read(&got); err != nil || !slices.Equal(got, want) || !slices.Equal(r.Header.Descr.Shape, tensor.Shape) {
		t.Errorf("%v: got %v of shape %v, %v; want %v", tensor.Type, got, r.Header.Descr.Shape, err, want)
	}
}

func TestNpyioReadsWhatIsWritten(t *testing.T) {
	shape := []int{1, 2, 1}
	checkWithNpyio(t, FromFloats([]float64{0.1, -2}, 2), 0.1, -2)
	checkWithNpyio[float32](t, &Tensor{Shape: shape, Type: trace.BFloat16, Floats: []float64{0.5, -2}}, 0.5, -2)
	checkWithNpyio[int8](t, &Tensor{Shape: shape, Type: trace.Int8, Ints: []int64{-128, 127}}, -128, 127)
	checkWithNpyio[int32](t, &Tensor{Shape: shape, Type: trace.Int32, Ints: []int64{-70000, 1}}, -70000, 1)
	checkWithNpyio[int64](t, FromInts([]int64{1<<53 + 1, -1}, shape...), 1<<53+1, -1)
}
