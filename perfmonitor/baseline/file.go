package baseline

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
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
	data = toUTF8(data)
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

// toUTF8 undoes what editors and shells on Windows do to a file.
func toUTF8(data []byte) []byte {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && order.Uint16(data) == 0xfeff {
			units := make([]uint16, len(data)/2-1)
			for i := range units {
				units[i] = order.Uint16(data[2+2*i:])
			}
			return []byte(string(utf16.Decode(units)))
		}
	}
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

// placed gives an error of the JSON decoder its line and column.
func placed(name string, data []byte, err error) error {
	var offset int64
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = e.Offset
	} else if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = e.Offset, fmt.Errorf("%s cannot be this %s", bytes.TrimPrefix([]byte(e.Field), []byte("Baseline.")), e.Value)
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
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666) // a device or a pipe cannot be replaced
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temp := path + "." + rand.Text()[:10] + ".tmp"
	if err = os.WriteFile(temp, data, 0o666); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp) // the first error says more
	}
	return err
}
