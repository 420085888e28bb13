package tensor

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/trace"
)

// The .npy format is coded here because npyio trusts the lengths in a header,
// cannot write a shape known only at run time, and misreads float16 subnormals.
// The tests hold the two to each other.

const (
	npyMagic     = "\x93NUMPY"
	maxNPYHeader = 1 << 16
)

// npyTypes gives the Type of each dtype. The last two are those of ml_dtypes.
var npyTypes = map[string]trace.Type{
	"f2": trace.Float16, "f4": trace.Float32, "f8": trace.Float64,
	"i1": trace.Int8, "i2": trace.Int16, "i4": trace.Int32, "i8": trace.Int64,
	"u1": trace.Uint8, "u2": trace.Uint16, "u4": trace.Uint32, "u8": trace.Uint64,
	"b1": trace.Int8, "V2": trace.BFloat16, "f1": trace.Float8E5M2,
}

// npyByte is the dtype that NumPy saves for every other type of ml_dtypes.
const npyByte = "V1"

var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

type npyHeader struct {
	dtype              string // a key of npyTypes, or npyByte
	bigEndian, fortran bool
	shape              []int
}

// readNPY reads an array from r, which has at most mostBytes.
func (q *request) readNPY(r io.Reader, mostBytes int64) (*Tensor, error) {
	h, err := readNPYHeader(r)
	if err != nil {
		return nil, err
	}
	if !sameShape(h.shape, q.shape) {
		return nil, errors.New(wrongShape(h.shape, q.shape))
	}
	p := packingOf(npyTypes[h.dtype])
	if h.dtype == npyByte {
		if !q.typ.IsValid() || q.typ.Bits() > 8 || q.typ == trace.Int8 || q.typ == trace.Uint8 {
			return nil, errors.New("the file does not say which one-byte type of ml_dtypes it holds, and the tensor feeds none of them; " +
				"save a.astype(float), or use safetensors")
		}
		q.notes.Addf(sheet.Pos{}, "the file does not say which one-byte type it holds; read it as %v", q.typ)
		p = packingOf(q.typ)
	}
	p.bigEndian = h.bigEndian
	p.isBool = h.dtype == "b1"
	t, err := p.read(r, elementsIn(q.shape), mostBytes)
	if err == nil && h.fortran {
		t.Ints = rowMajor(t.Ints, h.shape)
		t.Floats = rowMajor(t.Floats, h.shape)
	}
	return t, err
}

func readNPYHeader(r io.Reader) (*npyHeader, error) {
	text, err := readNPYDictionary(r)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the file is cut short within its .npy header")
	} else if err != nil {
		return nil, err
	}
	descr := npyDescr.FindStringSubmatch(text)
	fortran := npyFortran.FindStringSubmatch(text)
	shape := npyShape.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return nil, fmt.Errorf("damaged .npy header %s", sheet.Quote(text))
	}
	h := &npyHeader{dtype: descr[2], bigEndian: descr[1] == ">", fortran: fortran[1] == "True"}
	if _, ok := npyTypes[h.dtype]; !ok && h.dtype != npyByte {
		name := "a structured dtype"
		if h.dtype != "" {
			name = "dtype " + sheet.Quote(descr[1]+descr[2])
		}
		return nil, fmt.Errorf("cannot read %s; save real numbers, such as a.astype(float)", name)
	}
	for _, field := range strings.Fields(strings.ReplaceAll(shape[1], ",", " ")) {
		extent, err := strconv.Atoi(strings.TrimSuffix(field, "L")) // Python 2 wrote 3L
		if err != nil || extent < 0 || len(h.shape) == maxNesting {
			return nil, fmt.Errorf("damaged .npy header: the shape is %s", sheet.Quote(shape[1]))
		}
		h.shape = append(h.shape, extent)
	}
	return h, nil
}

func readNPYDictionary(r io.Reader) (string, error) {
	var start [len(npyMagic) + 2]byte
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return "", err
	}
	var length [4]byte
	field := length[:]
	if version := start[len(npyMagic)]; version == 1 {
		field = length[:2]
	} else if version != 2 && version != 3 {
		return "", fmt.Errorf("cannot read version %d of the .npy format", version)
	}
	if _, err := io.ReadFull(r, field); err != nil {
		return "", err
	}
	n := binary.LittleEndian.Uint32(length[:])
	if n > maxNPYHeader {
		return "", fmt.Errorf("damaged .npy header: it claims %d bytes", n)
	}
	text := make([]byte, n)
	_, err := io.ReadFull(r, text)
	return string(text), err
}

// rowMajor reorders the elements of a column-major array.
func rowMajor[T int64 | float64](elements []T, shape []int) []T {
	ordered := slices.Clone(elements)
	for i := range ordered {
		at, rest := 0, i
		for _, extent := range slices.Backward(shape) {
			at = at*extent + rest%extent
			rest /= extent
		}
		ordered[i] = elements[at]
	}
	return ordered
}

// writeNPY writes version 1 of the format, in a dtype that plain NumPy has.
func (t *Tensor) writeNPY(w io.Writer) error {
	stored := storedAs(t.Type, trace.Float16)
	kind := stored.String()[0] // as NumPy spells it: float, int or uint
	header := fmt.Appendf(nil, "{'descr': '<%c%d', 'fortran_order': False, 'shape': (", kind, stored.Bits()/8)
	for _, extent := range t.Shape {
		header = fmt.Appendf(header, "%d, ", extent)
	}
	header = append(header, "), }"...)
	const prefix, alignment = len(npyMagic) + 4, 64
	header = append(header, bytes.Repeat([]byte(" "), alignment-1-(prefix+len(header))%alignment)...)
	b := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header)+1))
	if _, err := w.Write(append(append(b, header...), '\n')); err != nil {
		return err
	}
	return t.writePacked(w, stored)
}
