package baseline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/charset"
)

const (
	fileVersion  = 1
	maxFileBytes = 64 << 20
)

// The faults of a file, for [errors.Is].
var (
	ErrNotBaseline = errors.New("not a systole baseline")
	ErrNewer       = errors.New("written by a newer version of systole")
)

// file is the JSON document. A later release may add keys without a new version
// only if ignoring them is safe.
type file struct {
	Version int `json:"systole_baseline"`
	*Baseline
}

// Read reads a baseline from a file.
func Read(path string) (*Baseline, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: %w: it is larger than %d MiB", path, ErrNotBaseline, maxFileBytes>>20)
	}
	return Parse(path, data)
}

// Parse reads a baseline from the contents of a file, whose name begins any error.
func Parse(name string, data []byte) (*Baseline, error) {
	text, err := charset.Decode(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %w", name, ErrNotBaseline, err)
	}
	if !bytes.Contains(data, []byte(`"systole_baseline"`)) {
		return nil, fmt.Errorf(`%s: %w: it has no "systole_baseline" key`, name, ErrNotBaseline)
	}
	// The version comes first, since nothing else in a newer file need make sense.
	var head struct {
		Version int `json:"systole_baseline"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, placed(name, data, err)
	}
	if head.Version > fileVersion {
		return nil, fmt.Errorf("%s: %w: it has baseline version %d and this reader knows up to %d", name, ErrNewer, head.Version, fileVersion)
	}
	if head.Version < 1 {
		return nil, fmt.Errorf("%s: %w: it has no version", name, ErrNotBaseline)
	}
	var read Baseline
	if err := json.Unmarshal(data, &file{Baseline: &read}); err != nil {
		return nil, placed(name, data, err)
	}
	b := New()
	b.Rerun, b.Tolerance = read.Rerun, read.Tolerance
	maps.Copy(b.Metrics, read.Metrics)
	maps.Copy(b.Outputs, read.Outputs)
	maps.Copy(b.Events, read.Events)
	if err := b.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return b, nil
}

// placed gives an error of the JSON decoder its line and column.
func placed(name string, data []byte, err error) error {
	var offset int64
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = e.Offset
	} else if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = e.Offset
		err = fmt.Errorf("%s cannot be this %s", bytes.TrimPrefix([]byte(e.Field), []byte("Baseline.")), e.Value)
	} else {
		return fmt.Errorf("%s: %w", name, err)
	}
	before := data[:min(max(offset-1, 0), int64(len(data)))]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("%s:%d:%d: %w", name, bytes.Count(before, []byte("\n"))+1, column, err)
}

func (b *Baseline) validate() error {
	if len(b.Metrics)+len(b.Outputs)+len(b.Events) == 0 {
		return errors.New("the baseline has no metrics, outputs or events, so no run could fail it")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Metrics)) {
		if x := b.Metrics[name]; math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("metric %s is %v, and must be finite", name, x)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Outputs)) {
		if err := b.Outputs[name].validate(); err != nil {
			return fmt.Errorf("output %s: %w", name, err)
		}
	}
	return b.Tolerance.Validate()
}

// Encode returns the contents of b's file. With a tolerance for values it holds
// every value of every output, and otherwise at most 64 of each.
func (b *Baseline) Encode() ([]byte, error) {
	if err := b.validate(); err != nil {
		return nil, err
	}
	stored := *b
	if b.Tolerance.Values != (Margin{}) {
		stored.Outputs = map[string]*Output{}
		for name, o := range b.Outputs {
			stored.Outputs[name] = o.whole()
		}
	}
	var compact bytes.Buffer
	enc := json.NewEncoder(&compact)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(file{fileVersion, &stored}); err != nil {
		return nil, err
	}
	data := layOut(compact.Bytes())
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("the baseline would be larger than %d MiB; save it without a tolerance for values, and give that when checking", maxFileBytes>>20)
	}
	return data, nil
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
			quoted, escaped = escaped || c != '"', !escaped && c == '\\'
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

// Write writes b's file whole or not at all, making its folder if need be.
func (b *Baseline) Write(path string) error {
	data, err := b.Encode()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
