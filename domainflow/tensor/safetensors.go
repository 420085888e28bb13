package tensor

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// A safetensors file is the length of a JSON header in eight bytes, the header,
// and the elements of the tensors that it lists.

const (
	lengthBytes          = 8
	maxSafetensorsHeader = 100_000_000 // as the format has it
	metadataKey          = "__metadata__"
)

var safetensorsTypes = map[string]trace.Type{
	"F64": trace.Float64, "F32": trace.Float32, "F16": trace.Float16, "BF16": trace.BFloat16,
	"F8_E4M3": trace.Float8E4M3FN, "F8_E5M2": trace.Float8E5M2,
	"I64": trace.Int64, "I32": trace.Int32, "I16": trace.Int16, "I8": trace.Int8,
	"U64": trace.Uint64, "U32": trace.Uint32, "U16": trace.Uint16, "U8": trace.Uint8,
}

// A safetensor is an entry of the header.
type safetensor struct {
	DType   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"` // from the end of the header
}

// isSafetensors reports whether a file starts with a header's length and its brace.
func isSafetensors(head string) bool {
	return len(head) > lengthBytes && head[4:lengthBytes+1] == "\x00\x00\x00\x00{"
}

func (q *request) readSafetensors() (*Tensor, error) {
	entries, start, err := readSafetensorsHeader(q.file)
	if err != nil {
		return nil, err
	}
	name, err := q.chooseMember(slices.Sorted(maps.Keys(entries)))
	if err != nil {
		return nil, err
	}
	t, err := q.readSafetensor(entries[name], io.NewSectionReader(q.file, start, q.file.Size()-start))
	if err != nil {
		return nil, fmt.Errorf("tensor %s: %w", sheet.Quote(name), err)
	}
	return t, nil
}

// readSafetensorsHeader returns the entries by name, and where the data starts.
func readSafetensorsHeader(file *io.SectionReader) (entries map[string]json.RawMessage, start int64, err error) {
	var length int64
	if err := binary.Read(file, binary.LittleEndian, &length); err != nil {
		return nil, 0, err
	}
	switch {
	case length > maxSafetensorsHeader:
		return nil, 0, fmt.Errorf("damaged safetensors header: it claims %d bytes", length)
	case length > file.Size()-lengthBytes:
		return nil, 0, errors.New("the file is cut short within its safetensors header")
	}
	header := make([]byte, length)
	if _, err := io.ReadFull(file, header); err != nil {
		return nil, 0, err
	}
	if err := json.Unmarshal(header, &entries); err != nil {
		return nil, 0, fmt.Errorf("damaged safetensors header: %w", err)
	}
	delete(entries, metadataKey)
	return entries, lengthBytes + length, nil
}

func (q *request) readSafetensor(entry json.RawMessage, data *io.SectionReader) (*Tensor, error) {
	var s safetensor
	if err := json.Unmarshal(entry, &s); err != nil {
		return nil, fmt.Errorf("damaged safetensors header: %w", err)
	}
	typ, known := safetensorsTypes[s.DType]
	p := packingOf(typ)
	if s.DType == "BOOL" {
		p = packing{stored: trace.Int8, size: 1, isBool: true}
	}
	n := elementsIn(q.shape)
	begin, end := s.Offsets[0], s.Offsets[1]
	switch {
	case !known && !p.isBool:
		return nil, fmt.Errorf("cannot read dtype %s; save it as float32", sheet.Quote(s.DType))
	case !sameShape(s.Shape, q.shape):
		return nil, errors.New(wrongShape(s.Shape, q.shape))
	case begin < 0 || end < begin || end-begin != int64(n*p.size):
		return nil, fmt.Errorf("damaged safetensors header: bytes %d to %d are not %s of %s", begin, end, words.Plural(n, "element"), s.DType)
	case begin > data.Size():
		return nil, errors.New("the file is cut short before it")
	}
	return p.read(io.NewSectionReader(data, begin, end-begin), n, data.Size()-begin)
}

func writeSafetensors(w io.Writer, tensors map[string]*Tensor) error {
	if tensors[metadataKey] != nil {
		return fmt.Errorf("safetensors keeps the name %s for itself", metadataKey)
	}
	stored := func(name string) trace.Type {
		return storedAs(tensors[name].Type, trace.Float16, trace.BFloat16, trace.Float8E4M3FN, trace.Float8E5M2)
	}
	// With the widest first, every tensor is aligned.
	names := slices.SortedFunc(maps.Keys(tensors), func(a, b string) int {
		return cmp.Or(stored(b).Bits()-stored(a).Bits(), strings.Compare(a, b))
	})
	entries := map[string]safetensor{}
	var at int64
	for _, name := range names {
		end := at + int64(tensors[name].Len()*packingOf(stored(name)).size)
		entries[name] = safetensor{safetensorsName(stored(name)), append([]int{}, tensors[name].Shape...), [2]int64{at, end}}
		at = end
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	for len(header)%lengthBytes != 0 {
		header = append(header, ' ')
	}
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)); err != nil {
		return err
	}
	for _, name := range names {
		if err := tensors[name].writePacked(w, stored(name)); err != nil {
			return err
		}
	}
	return nil
}

func safetensorsName(typ trace.Type) string {
	for name, t := range safetensorsTypes {
		if t == typ {
			return name
		}
	}
	return ""
}
