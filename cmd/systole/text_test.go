package main

import "testing"

func TestText(t *testing.T) {
	commands := []string{"run", "info", "stats", "trial"}
	for _, test := range []struct{ got, want string }{
		{printable("größe \"x\" \\ 名"), "größe \"x\" \\ 名"},
		{printable("a\x1b[2J\n\u009b\u202e\xff"), `a\x1b[2J\n\u009b\u202e\xff`},
		{printableLines("a\n\tb\r"), "a\n\tb\\r"},
		{commas(999), "999"},
		{commas(50331648), "50,331,648"},
		{commas(-123456), "-123,456"},
		{plural(1, "PE"), "1 PE"},
		{plural(1024, "PE"), "1,024 PEs"},
		{formatSize(1023), "1023 B"},
		{formatSize(3 << 19), "1.5 MiB"},
		{formatSize(1<<63 - 1), "8.0 EiB"},
		{alternatives("rnu", commands), "; did you mean run?"},
		{alternatives("STAT", commands), "; did you mean stats?"},
		{alternatives("x", commands), "; it has info, run, stats and trial"},
		{placeOf("my dir/a.dfa:3:14: unknown name"), "my dir/a.dfa:3:14: "},
		{placeOf(`C:\a.csv:2: empty cell`), `C:\a.csv:2: `},
		{placeOf(`--ticks "1:2: ": wrong`), ""},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
