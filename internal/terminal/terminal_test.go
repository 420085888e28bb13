package terminal

import (
	"slices"
	"testing"
)

func TestEscape(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Escape("größe \"x\" \\ 名"), "größe \"x\" \\ 名"},
		{Escape("a\x1b[2J\n\u009b\u202e\xff\x7f"), `a\x1b[2J\n\u009b\u202e\xff\x7f`},
		{Escape(Escape("\x1b")), `\x1b`},
		{EscapeLines("a\n\tb\r"), "a\n\tb\\r"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func TestColumns(t *testing.T) {
	got := Columns([][]string{{"name", "n", "note"}, {"é\n", "100", ""}}, "lrl")
	want := []string{"name    n  note", `é\n   100`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
