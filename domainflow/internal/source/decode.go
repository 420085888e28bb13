package source

import (
	"bytes"
	"io"
	"strings"

	"github.com/systole/systole/internal/charset"
)

// MaxSize is the most bytes that a program may have.
const MaxSize = 16 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns the text of a file as an editor saved it: in an encoding that
// [charset.Decode] reads, with any line ends. Bytes that are no character
// become U+FFFD, so that comments may be in any encoding.
func Decode(name string, raw []byte) (*File, error) {
	f := &File{Name: name}
	if len(raw) > MaxSize {
		return nil, f.Errorf(Pos{}, "the program is too large; the limit is %d MiB", MaxSize>>20)
	}
	decoded, err := charset.Decode(bytes.NewReader(raw))
	if err != nil {
		return nil, f.Errorf(Pos{}, "%v", err)
	}
	text, err := io.ReadAll(decoded)
	if err != nil {
		return nil, f.Errorf(Pos{}, "%v", err)
	}
	f.Text = lineEnds.Replace(strings.ToValidUTF8(string(text), "\ufffd"))
	return f, nil
}
