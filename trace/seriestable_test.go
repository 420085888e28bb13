package trace

import (
	"reflect"
	"strings"
	"testing"
)

// A field that Series gains must be packed too, or the file would lack it.
func TestPackedSeriesKeepsEveryField(t *testing.T) {
	var want Series
	n := 0
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		n++
		switch {
		case v.Type() == reflect.TypeFor[Coord]():
			v.Set(reflect.ValueOf(At(-1, 1<<30)))
		case v.Kind() == reflect.Struct:
			for _, field := range v.Fields() {
				fill(field)
			}
		case v.Kind() == reflect.String:
			v.SetString(strings.Repeat("x", 20*n))
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		default:
			v.Set(reflect.ValueOf(n).Convert(v.Type()))
		}
	}
	fill(reflect.ValueOf(&want).Elem())
	if got := (seriesList{string(packSeries(nil, &want))}).at(0); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
