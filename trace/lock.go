package trace

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// ErrBusy reports that another recorder is writing a file.
var ErrBusy = errors.New("another run is writing this trace")

// IsBusy reports whether a recorder, of any process, is writing a file. That
// tells a trace that is still growing from one that was cut.
func IsBusy(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false // opening a pipe would wait for its writer
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return isLocked(f)
}

// A recorder holds an advisory lock on its file, which the system releases when
// the file is closed or the process dies. The lock keeps a second recorder out,
// and tells a follower whether more may come. Where the file system has no
// locks, nobody ever holds one.

// claim opens a file for a recorder, and empties it once it has the lock.
func claim(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
	case lockPatiently(f):
		err = empty(f)
	default:
		err = &fs.PathError{Op: "create", Path: path, Err: ErrBusy}
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// empty leaves a new file alone. Once one has been truncated, ext4 writes it out when it is closed.
func empty(f *os.File) error {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	return f.Truncate(0)
}

// lockPatiently tries for a while, since a follower's look at the lock holds it for a moment.
func lockPatiently(f *os.File) bool {
	const tries, pause = 40, 5 * time.Millisecond
	for range tries {
		if tryLock(f) {
			return true
		}
		time.Sleep(pause)
	}
	return false
}
