package tensor

import (
	"archive/zip"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
)

const (
	zipMagic = "PK\x03\x04"
	// mostInflation is how many bytes one byte of deflated data can stand for.
	mostInflation = 1032
)

// errNoArrays says that a zip archive is something else, such as a spreadsheet.
var errNoArrays = errors.New("the archive holds no .npy array")

// readNPZ reads one array of what numpy.savez or savez_compressed wrote.
func (q *request) readNPZ() (*Tensor, error) {
	archive, err := zip.NewReader(q.file, q.file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no name is used as a path
		return nil, fmt.Errorf("the .npz archive is damaged or cut short: %w", err)
	}
	arrays := map[string]*zip.File{}
	for _, f := range archive.File {
		// Archives that macOS has packed hold a shadow of each file.
		if name, ok := strings.CutSuffix(f.Name, ".npy"); ok && !strings.HasPrefix(name, "__MACOSX/") {
			arrays[name] = f
		}
	}
	if len(arrays) == 0 {
		return nil, errNoArrays
	}
	name, err := q.chooseMember(slices.Sorted(maps.Keys(arrays)))
	if err != nil {
		return nil, err
	}
	t, err := q.readZipped(arrays[name])
	if err != nil {
		return nil, fmt.Errorf("array %s: %w", sheet.Quote(name), err)
	}
	return t, nil
}

func (q *request) readZipped(f *zip.File) (*Tensor, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return q.readNPY(r, int64(min(f.UncompressedSize64, mostInflation*uint64(q.file.Size()))))
}

// chooseMember returns the one of an archive's tensors that the path asks for.
func (q *request) chooseMember(names []string) (string, error) {
	switch member := q.path.Member; {
	case len(names) == 0:
		return "", errors.New("the file holds no tensor")
	case member == "" && len(names) == 1:
		return names[0], nil
	case member == "":
		return "", fmt.Errorf("the file holds %s: %s; choose one, as in %s#%s", words.Plural(len(names), "tensor"),
			terminal.Escape(words.Some(names, 8)), q.path.File, terminal.Escape(names[0]))
	case !slices.Contains(names, member):
		return "", fmt.Errorf("the file has no tensor %q%s", member, terminal.Escape(suggest.Alternatives(member, names)))
	}
	return q.path.Member, nil
}

func writeNPZ(w io.Writer, tensors map[string]*Tensor) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		// Stored, as by numpy.savez, and with a fixed date, so that equal runs write equal files.
		header := &zip.FileHeader{Name: name + ".npy", Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		buffered := bufio.NewWriter(member)
		if err := cmp.Or(tensors[name].writeNPY(buffered), buffered.Flush()); err != nil {
			return err
		}
	}
	return archive.Close()
}
