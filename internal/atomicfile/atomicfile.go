// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write calls fill with a buffered writer and, only if that succeeds, puts the
// result at path. A file already there keeps its permissions, and a symbolic
// link is followed. A device or a pipe cannot be replaced, so it is written directly.
func Write(path string, fill func(io.Writer) error) error {
	info, err := os.Stat(path)
	exists := err == nil
	if exists && !info.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return fillAndClose(f, fill)
	}
	f, target, err := createBeside(path)
	if err != nil {
		return err
	}
	err = fillAndClose(f, fill)
	if err == nil && exists {
		err = os.Chmod(f.Name(), info.Mode().Perm())
	}
	if err == nil {
		err = os.Rename(f.Name(), target)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // the first error says more
	}
	return err
}

// Check reports whether Write could create path, and leaves nothing behind.
// It lets a long job refuse a bad destination before it starts.
func Check(path string) error {
	switch info, err := os.Stat(path); {
	case err == nil && info.IsDir():
		return &fs.PathError{Op: "create", Path: path, Err: errors.New("is a directory")}
	case err == nil && !info.Mode().IsRegular():
		return nil
	}
	f, _, err := createBeside(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// createBeside opens a new file in the folder of the file that path leads to.
func createBeside(path string) (f *os.File, target string, err error) {
	target, err = followLinks(path)
	if err == nil {
		temp := filepath.Join(filepath.Dir(target), ".systole-"+rand.Text()[:10]+".tmp")
		f, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = &fs.PathError{Op: "create", Path: path, Err: pathErr.Err}
	}
	return f, target, err
}

// followLinks returns the file that path leads to, which need not exist yet.
func followLinks(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		dir, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir, path = resolved, filepath.Join(resolved, name)
		}
		next, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // it is no link, and creating it will show any other fault
		}
		path = next
		if !filepath.IsAbs(next) {
			path = dir + string(filepath.Separator) + next // Join would cancel a ".." against a link
		}
	}
	return "", &fs.PathError{Op: "create", Path: path, Err: errors.New("too many levels of symbolic links")}
}

func fillAndClose(f *os.File, fill func(io.Writer) error) error {
	w := bufio.NewWriterSize(f, 1<<16)
	err := fill(w)
	if err == nil {
		err = w.Flush()
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return err
}
