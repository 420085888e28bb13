// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"bufio"
	"cmp"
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
		return fillAndClose(f, path, fill)
	}
	f, target, err := createBeside(path)
	if err != nil {
		return err
	}
	defer discard(f.Name())
	if exists {
		// Before the contents, which may be private. Some file systems have no permissions.
		_ = f.Chmod(info.Mode().Perm())
	}
	if err := fillAndClose(f, path, fill); err != nil {
		return err
	}
	return blame("write", path, os.Rename(f.Name(), target))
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
	defer discard(f.Name())
	return blame("create", path, f.Close())
}

// SameTarget reports whether two paths lead to one regular file, now or once it is made.
func SameTarget(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil || errB == nil {
		return errA == nil && errB == nil && infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	a, _ = followLinks(a) // writing will report a loop
	b, _ = followLinks(b)
	dirA, errA := os.Stat(filepath.Dir(a))
	dirB, errB := os.Stat(filepath.Dir(b))
	return errA == nil && errB == nil && os.SameFile(dirA, dirB) && sameName(filepath.Dir(a), filepath.Base(a), filepath.Base(b))
}

// sameName asks the file system of dir whether two names are one. It may ignore
// letter case, the form of accents or a final dot.
func sameName(dir, a, b string) bool {
	if a == b {
		return true
	}
	trial, err := makeTemp(dir, func(path string) error { return os.Mkdir(path, 0o700) })
	if err != nil {
		return false
	}
	defer discard(trial)
	if os.WriteFile(filepath.Join(trial, a), nil, 0o600) != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(trial, b))
	return err == nil
}

// createBeside opens a new file in the folder of the file that path leads to.
func createBeside(path string) (f *os.File, target string, err error) {
	target, err = followLinks(path)
	if err != nil {
		return nil, "", err
	}
	_, err = makeTemp(filepath.Dir(target), func(temp string) (err error) {
		f, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	return f, target, blame("create", path, err)
}

// blame makes an error about a temporary file name the one that the caller knows.
func blame(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: cmp.Or(errors.Unwrap(err), err)}
}

// followLinks returns the file that path leads to, which need not exist yet.
func followLinks(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		dir, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
			path = filepath.Join(dir, name)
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

func fillAndClose(f *os.File, path string, fill func(io.Writer) error) error {
	w := bufio.NewWriterSize(namedWriter{f, path}, 1<<16)
	err := fill(w)
	if err == nil {
		err = w.Flush()
	}
	return cmp.Or(err, blame("write", path, f.Close()))
}

// A namedWriter writes to a file, and gives path as its name in errors.
type namedWriter struct {
	file *os.File
	path string
}

func (w namedWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, blame("write", w.path, err)
}
