package source

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestDecode(t *testing.T) {
	const want = "N = 3 // τ 𝛕\nM = 4\n"
	wide := func(order binary.AppendByteOrder) string {
		var raw []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(want, "\n", "\r\n"))) {
			raw = order.AppendUint16(raw, unit)
		}
		return string(raw)
	}
	for name, raw := range map[string]string{
		"plain":    want,
		"BOM":      "\ufeff" + want,
		"CRLF":     strings.ReplaceAll(want, "\n", "\r\n"),
		"CR":       strings.ReplaceAll(want, "\n", "\r"),
		"UTF-16LE": wide(binary.LittleEndian),
		"UTF-16BE": wide(binary.BigEndian),
	} {
		if f, err := Decode(name, []byte(raw)); err != nil || f.Text != want {
			t.Errorf("%s: got %+v, %v", name, f, err)
		}
	}
	if f, _ := Decode("Latin-1", []byte("// caf\xe9\n")); f.Text != "// caf\ufffd\n" {
		t.Errorf("Latin-1: got %q", f.Text)
	}
}

func TestLogShowsTheLinesInOrder(t *testing.T) {
	log := Log{File: &File{Name: "f.dfa", Text: "N = ;\n\té = x\n"}}
	log.Addf(Pos{2, 6}, "second")
	log.Addf(Pos{1, 5}, "first")
	log.Addf(Pos{1, 5}, "same place")
	log.Addf(Pos{}, "no place")
	const want = "f.dfa: no place\n" +
		"f.dfa:1:5: first\n    N = ;\n        ^\n" +
		"f.dfa:2:6: second\n    \té = x\n    \t    ^"
	if got := log.Err().Error(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestLogKeepsTheEarliest(t *testing.T) {
	log := Log{File: &File{}}
	for line := 100; line > 0; line-- {
		log.Addf(Pos{line, 1}, "fault")
	}
	got := log.Messages()
	if len(got) != MaxMessages+1 || got[0].Line != 1 || got[MaxMessages-1].Line != MaxMessages || got[MaxMessages].Line != 0 {
		t.Errorf("got %v", got)
	}
}
