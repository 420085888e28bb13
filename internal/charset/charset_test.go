package charset

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestDecode(t *testing.T) {
	for file, want := range map[string]string{
		"":                         "",
		"1":                        "1",
		"caf\xE9":                  "caf\xE9",
		"\xEF\xBB\xBF1é":           "1é",
		"\xFF\xFE1\x00\xE9\x00":    "1é",
		"\xFE\xFF\x001\x00\xE9":    "1é",
		"\xFF\xFE\x35\xD8\xD5\xDE": "𝛕",
		"1\x00\xE9\x00":            "1é",
		"\x001\x00\xE9":            "1é",
		"\xFF\xFE\x00\x001\x00\x00\x00\xE9\x00\x00\x00": "1é",
		"\x00\x00\xFE\xFF\x00\x00\x001\x00\x00\x00\xE9": "1é",
	} {
		r, err := Decode(iotest.OneByteReader(strings.NewReader(file)))
		if err != nil {
			t.Fatalf("%q: %v", file, err)
		}
		if got, err := io.ReadAll(r); string(got) != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", file, got, err, want)
		}
	}
}
