package tensor

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/tensorpath"
)

// WriteFile writes t, whole or not at all, in the format that path names as
// for [ReadFileAs], which gives the same values back. An element that was never
// written is null in JSON and 0 in the other formats. In an archive the tensor
// is called arr_0, unless the path says otherwise, as c.npz#C does.
func WriteFile(path string, t *Tensor) error {
	const name = "arr_0"
	return WriteFiles(map[string]string{name: path}, map[string]*Tensor{name: t})
}

// WriteFiles is [WriteFile] for each tensor that has a path, by name. Those that
// go to one .npz or .safetensors file share it, under those names by default.
func WriteFiles(paths map[string]string, tensors map[string]*Tensor) error {
	files := map[string]*output{}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		path := tensorpath.Parse(paths[name])
		write, err := writerFor(path)
		if err != nil {
			return err
		}
		member := cmp.Or(path.Member, name)
		out := files[path.File]
		switch {
		case tensors[name] == nil:
			return fmt.Errorf("%s: there is no tensor %s to write", path.File, name)
		case out == nil:
			out = &output{write, map[string]*Tensor{}}
			files[path.File] = out
		case !path.IsArchive() || out.tensors[member] != nil:
			return fmt.Errorf("%s would be written twice", path)
		}
		if err := tensors[name].check(); err != nil {
			return fmt.Errorf("%s: %w", path.File, err)
		}
		out.tensors[member] = tensors[name]
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		out := files[file]
		if err := atomicfile.Write(file, func(w io.Writer) error { return out.write(w, out.tensors) }); err != nil {
			return err
		}
	}
	return nil
}

// An output is what goes into one file.
type output struct {
	write   writer
	tensors map[string]*Tensor
}

// A writer writes tensors in one format. Only that of an archive is given several.
type writer func(io.Writer, map[string]*Tensor) error

// CheckPath reports whether [WriteFile] could write to path, and leaves
// nothing behind. It lets a long run refuse a bad destination before it starts.
func CheckPath(path string) error {
	parts := tensorpath.Parse(path)
	if _, err := writerFor(parts); err != nil {
		return err
	}
	return atomicfile.Check(parts.File)
}

func writerFor(path tensorpath.Path) (writer, error) {
	ext := path.Extension()
	switch r, isMemory := radixes[path.Digits()]; {
	case isMemory:
		return single(func(t *Tensor, w io.Writer) error { return t.writeMemory(w, r) }), nil
	case ext == ".csv":
		return tableWriter(','), nil
	case ext == ".tsv":
		return tableWriter('\t'), nil
	case ext == ".json":
		return single((*Tensor).writeJSON), nil
	case path.Prefix == tensorpath.Decimal:
		return tableWriter(' '), nil
	case ext == ".npy":
		return single((*Tensor).writeNPY), nil
	case ext == ".npz":
		return writeNPZ, nil
	case ext == ".safetensors":
		return writeSafetensors, nil
	}
	return nil, fmt.Errorf("%s: unknown tensor format; end the name in .csv, .tsv, .json, .npy, .npz, .safetensors, .hex or .memb, "+
		"or put hex:, bin: or dec: before it", path.File)
}

func tableWriter(delimiter byte) writer {
	return single(func(t *Tensor, w io.Writer) error { return t.writeTable(w, delimiter) })
}

func single(write func(*Tensor, io.Writer) error) writer {
	return func(w io.Writer, tensors map[string]*Tensor) error {
		return write(slices.Collect(maps.Values(tensors))[0], w)
	}
}
