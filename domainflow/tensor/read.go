package tensor

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/tensorpath"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// ReadFile reads a tensor of the given shape from CSV, TSV, numbers between
// spaces, JSON, .npy, .npz or safetensors. The shape tells data from headers and
// index columns. Whatever was skipped or interpreted is told in notes, for the
// user to see. Notes and errors begin with the path, and the line and column if
// there are any.
//
// A path such as w.npz#bias chooses one of several tensors. Text that looks like
// a Verilog memory file is refused, unless the path has the prefix dec:.
//
// A tensor from a binary file has its dtype, widened to one of Float32, Int16,
// Int32 and Int64 if it is float16 or unsigned and that holds its values. One
// from text is Float64, or Int64 or Uint64 if it holds integers that a float64 would round.
func ReadFile(path string, shape []int) (t *Tensor, notes []string, err error) {
	return ReadFileAs(path, shape, trace.IntType(0)) // no valid type
}

// ReadFileAs is [ReadFile] that also reads files of bare bits, as values of typ.
// Those are Verilog's memory files, and the one-byte types of ml_dtypes in .npy
// and .npz. A memory file is named as hex:FILE or bin:FILE, or ends in .hex,
// .memh or .memb. Other files are not converted to typ.
func ReadFileAs(path string, shape []int, typ trace.Type) (t *Tensor, notes []string, err error) {
	name := tensorpath.Parse(path).File
	f, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	file, err := section(f, shape)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return readAs(file, path, shape, typ)
}

// section returns the contents of f. Those of a pipe have to be held in memory.
func section(f *os.File, shape []int) (*io.SectionReader, error) {
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("is a directory")
	case info.Mode().IsRegular() && info.Size() > 0:
		return io.NewSectionReader(f, 0, info.Size()), nil
	}
	most := maxText + 8*int64(elementsIn(shape))
	data, err := io.ReadAll(io.LimitReader(f, most+1))
	if int64(len(data)) > most {
		return nil, fmt.Errorf("more than %s come through a pipe; save them in a file", words.Size(most))
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

// A request is a file to read, and what is known of its tensor.
type request struct {
	file  *io.SectionReader
	path  tensorpath.Path
	shape []int
	typ   trace.Type // of bare bits, if it is valid
	notes *sheet.Notes
}

func readAs(file *io.SectionReader, path string, shape []int, typ trace.Type) (*Tensor, []string, error) {
	q := &request{file: file, path: tensorpath.Parse(path), shape: shape, typ: typ}
	q.notes = &sheet.Notes{File: q.path.File}
	t, err := q.read()
	if err != nil {
		return nil, nil, sheet.Locate(q.path.File, err)
	}
	t.Shape = slices.Clone(shape)
	return t, q.notes.List, nil
}

func (q *request) read() (*Tensor, error) {
	if _, err := elements(q.shape); err != nil {
		return nil, err
	}
	start := make([]byte, lengthBytes+1)
	n, _ := q.file.ReadAt(start, 0) // the next reader meets the same error
	switch head := string(start[:n]); {
	case q.path.Prefix != "":
	case isSafetensors(head):
		return q.readSafetensors()
	case strings.HasPrefix(head, zipMagic):
		t, err := q.readNPZ()
		otherZip := errors.Is(err, errNoArrays) || errors.Is(err, zip.ErrFormat) // which readText explains
		if !otherZip || q.path.IsArchive() {
			return t, err
		}
	case strings.HasPrefix(head, npyMagic) && q.path.Member == "":
		return q.readNPY(q.file, q.file.Size())
	case q.path.IsArchive():
		return nil, fmt.Errorf("this is not a %s file: it does not start as one", q.path.Extension())
	}
	return q.readText()
}

func (q *request) readText() (*Tensor, error) {
	text, err := openText(q.file)
	ext := q.path.Extension()
	switch r, isMemory := radixes[q.path.Digits()]; {
	case err != nil:
		return nil, err
	case text.first == 0 && elementsIn(q.shape) == 0:
		return &Tensor{}, nil
	case text.first == 0:
		return nil, sheet.Pos{Line: 1, Col: 1}.Errorf("the file is empty, but data of shape %s is expected", formatShape(q.shape))
	case isMemory:
		return q.readMemory(text, r)
	case ext == ".npy":
		return nil, errors.New("this is not a .npy file: it does not start as numpy.save starts one")
	case ext == ".json", ext != ".csv" && ext != ".tsv" && (text.first == '[' || text.first == '{'):
		whole, err := text.whole()
		if err != nil {
			return nil, err
		}
		return readJSON(whole, q.shape, q.notes)
	case q.path.Prefix == tensorpath.Decimal:
		return q.readDecimal(text)
	}
	return q.readUnmarked(text)
}

// readDecimal reads a table or, as a memory file would have them, one list of the elements.
func (q *request) readDecimal(text *textFile) (*Tensor, error) {
	t, err := readTable(text, q.shape, q.notes)
	if err == nil {
		return t, nil
	}
	if flat, flatErr := readTable(text, []int{elementsIn(q.shape)}, q.notes); flatErr == nil {
		return flat, nil
	}
	return nil, err
}
