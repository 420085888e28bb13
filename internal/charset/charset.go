// Package charset turns the bytes of a text file into UTF-8.
package charset

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// Decode returns the text of r, which is UTF-8, UTF-16 or UTF-32, as UTF-8 with
// no byte-order mark. UTF-32 needs its mark. Bytes that are not UTF-8 pass
// through, for the caller to judge.
func Decode(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return transform.NewReader(buffered, decoder(string(head))), nil
}

// decoder adds to [unicode.BOMOverride] the two cases that it does not know.
func decoder(head string) transform.Transformer {
	switch {
	case head == "\xFF\xFE\x00\x00", head == "\x00\x00\xFE\xFF":
		return utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM).NewDecoder()
	case strings.IndexByte(head, 0) == 0 && len(head) > 1 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case strings.IndexByte(head, 0) == 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return unicode.BOMOverride(transform.Nop)
}
