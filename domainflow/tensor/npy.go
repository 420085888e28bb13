package tensor

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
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

// npyTypes gives the narrowest Type that holds each dtype.
var npyTypes = map[string]trace.Type{
	"f2": trace.Float32, "f4": trace.Float32, "f8": trace.Float64,
	"i1": trace.Int8, "i2": trace.Int16, "i4": trace.Int32, "i8": trace.Int64,
	"b1": trace.Int8, "u1": trace.Int16, "u2": trace.Int32, "u4": trace.Int64, "u8": trace.Int64,
}

var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

type npyHeader struct {
	dtype              string // a key of npyTypes
	bigEndian, fortran bool
	shape              []int
}

func readNPY(r io.Reader, shape []int) (*Tensor, error) {
	h, err := readNPYHeader(r)
	if err != nil {
		return nil, err
	}
	if !sameShape(h.shape, shape) {
		return nil, errors.New(wrongShape(h.shape, shape))
	}
	n, _ := elements(shape)
	size := int(h.dtype[1] - '0')
	// The buffer grows with what is really there, whatever the header claims.
	data, err := io.ReadAll(io.LimitReader(r, int64(n*size)+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) < n*size:
		return nil, fmt.Errorf("the file is cut short: it has %d of its %d elements", len(data)/size, n)
	case len(data) > n*size:
		return nil, fmt.Errorf("there is more after the %d elements that the header declares; save one array in a file", n)
	}
	t := &Tensor{Type: npyTypes[h.dtype]}
	if t.Type.IsInt() {
		t.Ints = make([]int64, n)
	} else {
		t.Floats = make([]float64, n)
	}
	for i := range n {
		if err := h.store(t, i, data[h.position(i)*size:][:size]); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func readNPYHeader(r io.Reader) (*npyHeader, error) {
	text, err := readNPYDictionary(r)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the file is cut short within its .npy header")
	} else if err != nil {
		return nil, err
	}
	descr, fortran, shape := npyDescr.FindStringSubmatch(text), npyFortran.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return nil, fmt.Errorf("damaged .npy header %s", sheet.Quote(text))
	}
	h := &npyHeader{dtype: descr[2], bigEndian: descr[1] == ">", fortran: fortran[1] == "True"}
	if _, ok := npyTypes[h.dtype]; !ok {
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

// position returns where the file keeps the element at a row-major position.
func (h *npyHeader) position(i int) int {
	if !h.fortran {
		return i
	}
	at := 0
	for _, extent := range slices.Backward(h.shape) {
		at, i = at*extent+i%extent, i/extent
	}
	return at
}

// store decodes one element into t.
func (h *npyHeader) store(t *Tensor, i int, element []byte) error {
	if h.bigEndian {
		slices.Reverse(element)
	}
	var word [8]byte
	copy(word[:], element)
	bits, unused := binary.LittleEndian.Uint64(word[:]), 64-8*len(element)
	switch {
	case h.dtype == "f8":
		t.Floats[i] = math.Float64frombits(bits)
	case h.dtype == "f4":
		t.Floats[i] = float64(math.Float32frombits(uint32(bits)))
	case h.dtype == "f2":
		t.Floats[i] = fromFloat16(uint16(bits))
	case h.dtype == "b1":
		t.Ints[i] = int64(min(bits, 1))
	case h.dtype[0] == 'i':
		t.Ints[i] = int64(bits) << unused >> unused
	case bits > math.MaxInt64:
		return fmt.Errorf("element %d in row-major order is %d, too large for an int64", i+1, bits)
	default:
		t.Ints[i] = int64(bits)
	}
	return nil
}

func fromFloat16(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	var x float64
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent < 31:
		x = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		x = math.Inf(1)
	default:
		return math.NaN()
	}
	if bits>>15 != 0 {
		return -x
	}
	return x
}

// writeNPY writes version 1 of the format. NumPy has no bfloat16, and float32
// holds one exactly.
func (t *Tensor) writeNPY(w io.Writer) error {
	kind, size := 'i', t.Type.Bits()/8
	if !t.Type.IsInt() {
		kind, size = 'f', max(size, 4)
	}
	header := fmt.Appendf(nil, "{'descr': '<%c%d', 'fortran_order': False, 'shape': (", kind, size)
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
	for i := range t.Len() {
		v, _ := t.Value(i)
		bits, unused := v.Bits(), 64-8*size
		fits := int64(bits)<<unused>>unused == int64(bits)
		if kind == 'f' && size == 4 {
			x := v.Float()
			bits, fits = uint64(math.Float32bits(float32(x))), float64(float32(x)) == x || math.IsNaN(x)
		}
		if !fits {
			return fmt.Errorf("element %d in row-major order is %v, which %v cannot hold", i+1, v, t.Type)
		}
		if _, err := w.Write(binary.LittleEndian.AppendUint64(b[:0], bits)[:size]); err != nil {
			return err
		}
	}
	return nil
}
