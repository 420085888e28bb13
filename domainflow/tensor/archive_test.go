package tensor

import (
	"cmp"
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

// The samples are those of testdata/make.py.
func TestReadsWhatPythonWrites(t *testing.T) {
	want := map[string]string{
		"bool": "0 1 1 0", "uint4": "1 2 3 15", "uint8": "1 2 3 255", "uint16": "1 2 3 65535",
		"uint32": "1 2 3 4294967295", "uint64": "1 2 3 18446744073709551615",
	}
	common := "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool"
	for file, names := range map[string]string{
		"all.safetensors": common,
		"all.npz":         common + " float6_e2m3fn float6_e3m2fn float4_e2m1fn int4 uint4",
	} {
		for name := range strings.FieldsSeq(names) {
			var typ trace.Type
			if file == "all.npz" {
				_ = typ.UnmarshalText([]byte(name)) // bool is no Type, and needs none
			}
			got, _, err := ReadFileAs("testdata/"+file+"#"+name, []int{2, 2}, typ)
			if err != nil || valuesOf(got) != cmp.Or(want[name], "1 2 3 -4") {
				t.Errorf("%s#%s: got %v, %v", file, name, got, err)
			}
		}
	}
	if got, _, err := ReadFile("testdata/one.npz", []int{2, 2}); err != nil || valuesOf(got) != "1 2 3 -4" {
		t.Errorf("one.npz: got %v, %v", got, err)
	}
	if got, _, err := ReadFile("testdata/bfloat16.npy", []int{4}); err != nil || valuesOf(got) != "1 2 3 -4.5" {
		t.Errorf("bfloat16.npy: got %v, %v", got, err)
	}
}

func sampleFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func safetensorsOf(header, data string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + data
}

func TestArchiveRefusals(t *testing.T) {
	npz, one := sampleFile(t, "all.npz"), sampleFile(t, "one.npz")
	entry := func(dtype, offsets, data string) string {
		return safetensorsOf(`{"w":{"dtype":"`+dtype+`","shape":[2,2],"data_offsets":[`+offsets+`]}}`, data)
	}
	for _, c := range []struct{ path, file, want string }{
		{"f.npz", npz, "choose one, as in f.npz#bfloat16"},
		{"f.npz#flaot16", npz, "did you mean float16?"},
		{"f.npz#int4", npz, "which one-byte type"},
		{"f.npz", npz[:len(npz)/2], "damaged or cut short"},
		{"f.npz", strings.Replace(one, "\xFC\xFF\xFF", "\xFB\xFF\xFF", 1), "checksum"},
		{"f.npz", "1,2\n3,4\n", "not a .npz file"},
		{"f.safetensors", safetensorsOf("{}", ""), "holds no tensor"},
		{"f.safetensors", safetensorsOf("{", ""), "damaged"},
		{"f.safetensors", "\xFF\xFF\xFF\xFF\x00\x00\x00\x00{", "claims 4294967295 bytes"},
		{"f.safetensors", entry("I8", "0,4", "")[:20], "cut short within"},
		{"f.safetensors", entry("I8", "0,4", "123"), "3 of its 4 elements"},
		{"f.safetensors", entry("I8", "9,13", "1234"), "cut short"},
		{"f.safetensors", entry("I8", "-4,0", "1234"), "damaged"},
		{"f.safetensors", entry("I16", "0,4", "1234"), "are not 4 elements"},
		{"f.safetensors", entry("C64", "0,32", ""), `dtype "C64"`},
	} {
		if _, _, err := read(fileOf(c.file), c.path, []int{2, 2}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %.30q: got %v, want an error with %q", c.path, c.file, err, c.want)
		}
	}
}

func TestTensorsShareAnArchive(t *testing.T) {
	t.Chdir(t.TempDir())
	tensors := map[string]*Tensor{"a": FromInts([]int64{1}, 1), "b": FromFloats([]float64{0.5}, 1)}
	for _, file := range []string{"f.npz", "f.safetensors"} {
		if err := WriteFiles(map[string]string{"a": file, "b": file + "#half"}, tensors); err != nil {
			t.Fatal(err)
		}
		for member, want := range map[string]string{"a": "1", "half": "0.5"} {
			if got, _, err := ReadFile(file+"#"+member, []int{1}); err != nil || valuesOf(got) != want {
				t.Errorf("%s#%s: got %v, %v", file, member, got, err)
			}
		}
		if WriteFiles(map[string]string{"a": file, "b": file + "#a"}, tensors) == nil {
			t.Errorf("%s took two tensors of one name", file)
		}
	}
}

func FuzzNPZ(f *testing.F) {
	f.Add(sampleFile(f, "one.npz"), uint8(2), uint8(2))
	fuzzReader(f, "npz")
}

func FuzzSafetensors(f *testing.F) {
	f.Add(safetensorsOf(`{"w":{"dtype":"BF16","shape":[2,1],"data_offsets":[0,4]}}`, "1234"), uint8(2), uint8(1))
	fuzzReader(f, "safetensors")
}
