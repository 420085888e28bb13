package tensor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/sheet"
)

// maxText bounds a file of text, which takes many times its size to read.
const maxText = 256 << 20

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
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil, nil, fmt.Errorf("%s: is a directory", path)
	}
	return read(f, path, shape)
}

func read(r io.Reader, name string, shape []int) (*Tensor, []string, error) {
	notes := &sheet.Notes{File: name}
	t, err := decode(bufio.NewReader(r), extension(name), shape, notes)
	if err != nil {
		return nil, nil, sheet.Locate(name, err)
	}
	t.Shape = slices.Clone(shape)
	return t, notes.List, nil
}

func decode(r *bufio.Reader, ext string, shape []int, notes *sheet.Notes) (*Tensor, error) {
	n, err := elements(shape)
	if err != nil {
		return nil, err
	}
	if magic, _ := r.Peek(len(npyMagic)); string(magic) == npyMagic {
		return readNPY(r, shape)
	}
	text, err := readText(r)
	switch start := strings.TrimSpace(text); {
	case err != nil:
		return nil, err
	case start == "" && n == 0:
		return &Tensor{}, nil
	case start == "":
		return nil, sheet.Pos{Line: 1, Col: 1}.Errorf("the file is empty, but data of shape %s is expected", formatShape(shape))
	case ext == ".npy":
		return nil, errors.New("this is not a .npy file: it does not start as numpy.save starts one")
	case ext == ".json", ext != ".csv" && ext != ".tsv" && (start[0] == '[' || start[0] == '{'):
		return readJSON(text, shape, notes)
	}
	return readTable(text, shape, notes)
}

func readText(r io.Reader) (string, error) {
	r, err := sheet.Decode(r)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(r, maxText+1)); err != nil {
		return "", err
	}
	if text.Len() > maxText {
		return "", fmt.Errorf("more than %d MiB of text; use .npy for a tensor this large", maxText>>20)
	}
	return text.String(), nil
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
