// Package jsonfile reads and writes the JSON files that users keep under version
// control: baselines of results and of speed.
package jsonfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/charset"
)

// MaxBytes bounds a file.
const MaxBytes = 64 << 20

// A Kind is a kind of file, known by the key that holds its version.
type Kind struct {
	Key, Noun string
	Version   int // the latest
	// ErrOther and ErrNewer are in the errors for a file of another kind, and of a later version.
	ErrOther, ErrNewer error
}

// Read returns the contents of a file that is not too large.
func (k *Kind) Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s: %w: it is larger than %d MiB", path, k.ErrOther, MaxBytes>>20)
	}
	return data, err
}

// Parse decodes the contents of a file, whose name begins any error.
func (k *Kind) Parse(name string, data []byte, into any) error {
	text, err := charset.Decode(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w: %w", name, k.ErrOther, err)
	}
	if !bytes.Contains(data, []byte(strconv.Quote(k.Key))) {
		return fmt.Errorf("%s: %w: it has no %q key", name, k.ErrOther, k.Key)
	}
	// The version comes first, since nothing else in a newer file need make sense.
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(data, &keys); err != nil {
		return placed(name, data, err)
	}
	version, err := strconv.Atoi(string(keys[k.Key]))
	if version > k.Version {
		return fmt.Errorf("%s: %w: it has %s version %d and this reader knows up to %d", name, k.ErrNewer, k.Noun, version, k.Version)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return placed(name, data, err)
	}
	if err != nil || version < 1 {
		return fmt.Errorf("%s: %w: it has no version", name, k.ErrOther)
	}
	return nil
}

// placed gives an error of the JSON decoder its line and column.
func placed(name string, data []byte, err error) error {
	var offset int64
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = e.Offset
	} else if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = e.Offset
		err = fmt.Errorf("%s cannot be this %s", cmp.Or(strings.TrimPrefix(e.Field, "Baseline."), "the file"), e.Value)
	} else {
		return fmt.Errorf("%s: %w", name, err)
	}
	before := data[:min(max(offset-1, 0), int64(len(data)))]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("%s:%d:%d: %w", name, bytes.Count(before, []byte("\n"))+1, column, err)
}

// Encode returns the contents of a file.
func Encode(document any) ([]byte, error) {
	var compact bytes.Buffer
	enc := json.NewEncoder(&compact)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(document); err != nil {
		return nil, err
	}
	return layOut(compact.Bytes()), nil
}

// layOut indents compact JSON so that it reads and merges well: a line for each
// key, and arrays filled into lines.
func layOut(compact []byte) []byte {
	const width = 80
	var out []byte
	var depth, arrays, lineStart int
	newLine := func(depth int) {
		out = append(out, '\n')
		lineStart = len(out)
		out = append(out, bytes.Repeat([]byte("  "), depth)...)
	}
	var quoted, escaped bool
	for i, c := range compact {
		if !quoted && c == '}' {
			depth--
			if compact[i-1] != '{' {
				newLine(depth)
			}
		}
		out = append(out, c)
		switch {
		case quoted:
			quoted = escaped || c != '"'
			escaped = !escaped && c == '\\'
		case c == '"':
			quoted = true
		case c == '[':
			arrays++
		case c == ']':
			arrays--
		case c == '{':
			depth++
			if compact[i+1] != '}' {
				newLine(depth)
			}
		case c == ',' && arrays == 0:
			newLine(depth)
		case c == ',' && len(out)-lineStart > width:
			newLine(depth + 1)
		case c == ',' || c == ':':
			out = append(out, ' ')
		}
	}
	return out
}

// Write writes a file whole or not at all, making its folder if need be.
func Write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
