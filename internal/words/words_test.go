package words

import "testing"

func TestSpelling(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Commas(999), "999"},
		{Commas(50331648), "50,331,648"},
		{Commas(-123456), "-123,456"},
		{Plural(1, "PE"), "1 PE"},
		{Plural(1024, "PE"), "1,024 PEs"},
		{PlainPlural(1024, "index"), "1024 indices"},
		{Noun(0, "entry"), "entries"},
		{Size(1023), "1023 B"},
		{Size(3 << 19), "1.5 MiB"},
		{Size(int64(1<<63 - 1)), "8.0 EiB"},
		{Size(float64(1 << 80)), "1.05e+06 EiB"},
		{List([]string{"a"}, "or"), "a"},
		{List([]string{"a", "b", "c"}, "or"), "a, b or c"},
		{Some([]string{"a", "b", "c", "d"}, 2), "a, b and 2 more"},
		{JoinInts([]int{32, -1}, "x"), "32x-1"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
