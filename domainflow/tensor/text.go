package tensor

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/systole/systole/internal/sheet"
)

// maxText bounds a file of text, once it is decoded.
const maxText = 256 << 20

// A textFile is text that can be read again and again.
type textFile struct {
	file  *io.SectionReader
	size  int64     // once decoded
	first byte      // its first that is no space, or 0
	has   [256]bool // the bytes that are in it
}

// openText reads a file through once, to learn what is in it.
func openText(file *io.SectionReader) (*textFile, error) {
	t := &textFile{file: file}
	r, err := t.reader()
	if err != nil {
		return nil, err
	}
	t.size, err = io.Copy(t, io.LimitReader(r, maxText+1))
	if t.size > maxText {
		return nil, fmt.Errorf("more than %d MiB of text; use .npy for a tensor this large", maxText>>20)
	}
	return t, err
}

// Write takes note of the next part of the text.
func (t *textFile) Write(part []byte) (int, error) {
	if t.first == 0 {
		if rest := bytes.TrimSpace(part); len(rest) > 0 {
			t.first = rest[0]
		}
	}
	for _, c := range part {
		t.has[c] = true
	}
	return len(part), nil
}

func (t *textFile) reader() (io.Reader, error) {
	return sheet.Decode(io.NewSectionReader(t.file, 0, t.file.Size()))
}

func (t *textFile) lines() (*sheet.Scanner, error) {
	r, err := t.reader()
	if err != nil {
		return nil, err
	}
	return sheet.NewScanner(r, maxText+2), nil
}

func (t *textFile) whole() (string, error) {
	r, err := t.reader()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(int(min(t.file.Size(), maxText)))
	_, err = io.Copy(&text, io.LimitReader(r, maxText))
	return text.String(), err
}
