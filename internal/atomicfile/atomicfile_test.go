package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFailureLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	write := func(text string, result error) error {
		return Write(path, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return errors.Join(err, result)
		})
	}
	if err := write("old", nil); err != nil {
		t.Fatal(err)
	}
	if err := write(strings.Repeat("new", 1<<17), io.ErrUnexpectedEOF); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("got %v, want the error of fill", err)
	}
	if err := Check(path); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != "old" {
		t.Errorf("the file holds %d bytes, want its old contents", len(got))
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v, want one file", entries)
	}
}

func TestCheckNamesThePath(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "missing", "out")} {
		if err := Check(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("Check(%s) = %v, want an error that names it", path, err)
		}
	}
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.MkdirAll("real/deep", 0o777), os.Symlink("real/deep", "near"),
		os.Symlink("../out", "near/link"), os.Symlink("near/link", "first"), os.Symlink("loop", "loop")); err != nil {
		t.Skip(err)
	}
	for _, text := range []string{"made", "replaced"} {
		err := Write("first", func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
		if got, _ := os.ReadFile("real/out"); err != nil || string(got) != text {
			t.Errorf("real/out holds %q, want %q; error %v", got, text, err)
		}
	}
	if err := Check("loop"); err == nil {
		t.Error("a link to itself passed the check")
	}
}

func TestErrorsNameTheCallersFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	err := Write(path, func(io.Writer) error { return os.MkdirAll(filepath.Join(path, "in the way"), 0o777) })
	if err == nil || !strings.HasPrefix(err.Error(), "write "+path+": ") || strings.Contains(err.Error(), ".tmp") {
		t.Errorf("got %v", err)
	}
}

// SameTarget must foretell what this file system does, whichever that is.
func TestSameTarget(t *testing.T) {
	for _, other := range []string{"é.npy", "./é.npy", "É.NPY", "e\u0301.npy", "é.npy.", "b.npy", "link"} {
		t.Chdir(t.TempDir())
		_ = os.Symlink("é.npy", "link") // where there are no links, it is one more name
		foretold := SameTarget("é.npy", other)
		if err := os.WriteFile("é.npy", nil, 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(other); foretold != (err == nil) || SameTarget("é.npy", other) != foretold {
			t.Errorf("%q: foretold %t, and then %v", other, foretold, err)
		}
		if left, _ := filepath.Glob(".systole-*"); left != nil {
			t.Errorf("left %v", left)
		}
	}
}
