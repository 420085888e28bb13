package source

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// MaxSize is the most bytes that a program may have.
const MaxSize = 16 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns the text of a file as an editor saved it: UTF-8, or UTF-16
// after a byte-order mark, with any line ends. Bytes that are no character
// become U+FFFD, so that comments may be in any encoding.
func Decode(name string, raw []byte) (*File, error) {
	f := &File{Name: name}
	switch {
	case len(raw) > MaxSize:
		return nil, f.Errorf(Pos{}, "the program is too large; the limit is %d MiB", MaxSize>>20)
	case bytes.HasPrefix(raw, []byte{0xff, 0xfe}):
		f.Text = decodeUTF16(raw, binary.LittleEndian)
	case bytes.HasPrefix(raw, []byte{0xfe, 0xff}):
		f.Text = decodeUTF16(raw, binary.BigEndian)
	default:
		f.Text = strings.ToValidUTF8(string(raw), "\ufffd")
	}
	f.Text = lineEnds.Replace(strings.TrimPrefix(f.Text, "\ufeff"))
	return f, nil
}

func decodeUTF16(raw []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = order.Uint16(raw[2*i:])
	}
	return string(utf16.Decode(units)) + strings.Repeat("\ufffd", len(raw)%2)
}
