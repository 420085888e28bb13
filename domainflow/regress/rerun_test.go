package regress

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// fill gives v, and every field and entry in it, a value other than zero.
func fill(t *testing.T, v reflect.Value) {
	t.Helper()
	switch {
	case v.Type() == reflect.TypeFor[domainflow.Fault]():
		if err := v.Addr().Interface().(*domainflow.Fault).UnmarshalText([]byte("c(2,1,2)^52")); err != nil {
			t.Fatal(err)
		}
	case v.Type() == reflect.TypeFor[trace.Value]():
		v.Set(reflect.ValueOf(trace.Uint(1<<64 - 1)))
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.CanFloat():
		v.SetFloat(0.5)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString("X")
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0))
	case v.Kind() == reflect.Map:
		entry := reflect.New(v.Type().Elem()).Elem()
		fill(t, entry)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("X"), entry)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i))
		}
	default:
		t.Fatalf("cannot fill a %v", v.Type())
	}
}

// A field that is added to a Recipe, a Mapping or a Config fails this test
// until it goes all the way.
func TestEveryFieldSurvivesABaseline(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(t.TempDir())
	must(os.WriteFile("X", []byte("7"), 0o666))
	var want Recipe
	fill(t, reflect.ValueOf(&want).Elem())

	saved, err := want.rerunAt("b.json")
	must(err)
	text, err := json.Marshal(saved)
	must(err)
	read, err := parseRerun("b.json", text)
	must(err)
	got := read.recipe()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s\nreads as %+v\nand not  %+v", text, got, want)
	}

	program, err := domainflow.Compile("p", []byte(`
		input ((i) | i = 0) { s(i) = X(i) }
		compute ((i) | i = 1) { s(i) = s(i-1) }
		output ((i) | i = 1) { Y(i) = s(i) }`), domainflow.LoadOptions{})
	must(err)
	config, _, err := got.Config(program)
	must(err)
	notOfARecipe := []string{"Funcs", "Workers", "MemoryLimit", "RecorderBytes", "Progress", "Discard"}
	for _, v := range []reflect.Value{reflect.ValueOf(config), reflect.ValueOf(got.LoadOptions())} {
		for field, value := range v.Fields() {
			if value.IsZero() && !slices.Contains(notOfARecipe, field.Name) {
				t.Errorf("no recipe sets %v.%s", v.Type(), field.Name)
			}
		}
	}
}
