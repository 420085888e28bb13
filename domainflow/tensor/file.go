package tensor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
)

// ReadFile reads a tensor of the given shape from CSV, TSV, numbers between
// spaces, JSON or .npy. The shape tells data from headers and index columns.
// Whatever was skipped or interpreted is told in notes, for the user to see.
// Notes and errors begin with the path, and the line and column if there are any.
//
// A tensor from .npy has the Type nearest its dtype. One from text is Float64,
// or Int64 if it holds integers that a float64 would round.
func ReadFile(path string, shape []int) (t *Tensor, notes []string, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	file, err := section(f, shape)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return read(file, path, shape)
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

func read(file *io.SectionReader, name string, shape []int) (*Tensor, []string, error) {
	notes := &sheet.Notes{File: name}
	t, err := decode(file, extension(name), shape, notes)
	if err != nil {
		return nil, nil, sheet.Locate(name, err)
	}
	t.Shape = slices.Clone(shape)
	return t, notes.List, nil
}

func decode(file *io.SectionReader, ext string, shape []int, notes *sheet.Notes) (*Tensor, error) {
	n, err := elements(shape)
	if err != nil {
		return nil, err
	}
	if startsWith(file, npyMagic) {
		return readNPY(file, shape)
	}
	text, err := openText(file)
	switch {
	case err != nil:
		return nil, err
	case text.first == 0 && n == 0:
		return &Tensor{}, nil
	case text.first == 0:
		return nil, sheet.Pos{Line: 1, Col: 1}.Errorf("the file is empty, but data of shape %s is expected", formatShape(shape))
	case ext == ".npy":
		return nil, errors.New("this is not a .npy file: it does not start as numpy.save starts one")
	case ext == ".json", ext != ".csv" && ext != ".tsv" && (text.first == '[' || text.first == '{'):
		whole, err := text.whole()
		if err != nil {
			return nil, err
		}
		return readJSON(whole, shape, notes)
	}
	return readTable(text, shape, notes)
}

func startsWith(file io.ReaderAt, magic string) bool {
	head := make([]byte, len(magic))
	n, _ := file.ReadAt(head, 0) // the next reader meets the same error
	return string(head[:n]) == magic
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// WriteFile writes t, whole or not at all, in the format that the extension of
// path names: .csv, .tsv, .json or .npy. [ReadFile] gives the same values back.
// An element that was never written is null in JSON and 0 in the other formats.
func WriteFile(path string, t *Tensor) error {
	write, err := writerFor(path)
	if err != nil {
		return err
	}
	if err := t.check(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return atomicfile.Write(path, func(w io.Writer) error { return write(t, w) })
}

// CheckPath reports whether [WriteFile] could write to path, and leaves
// nothing behind. It lets a long run refuse a bad destination before it starts.
func CheckPath(path string) error {
	if _, err := writerFor(path); err != nil {
		return err
	}
	return atomicfile.Check(path)
}

func writerFor(path string) (func(*Tensor, io.Writer) error, error) {
	switch extension(path) {
	case ".csv":
		return func(t *Tensor, w io.Writer) error { return t.writeTable(w, ',') }, nil
	case ".tsv":
		return func(t *Tensor, w io.Writer) error { return t.writeTable(w, '\t') }, nil
	case ".json":
		return (*Tensor).writeJSON, nil
	case ".npy":
		return (*Tensor).writeNPY, nil
	}
	return nil, fmt.Errorf("%s: unknown tensor format; end the name in .csv, .tsv, .json or .npy", path)
}
