package atomicfile

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"
)

// temps holds the temporary files and folders that exist now.
var temps = struct {
	sync.Mutex
	paths map[string]bool
}{paths: map[string]bool{}}

// makeTemp calls create with an unused path in dir. The caller discards it.
func makeTemp(dir string, create func(path string) error) (string, error) {
	path := filepath.Join(dir, ".systole-"+rand.Text()[:10]+".tmp")
	temps.Lock()
	defer temps.Unlock()
	if err := create(path); err != nil {
		return "", err
	}
	temps.paths[path] = true
	return path, nil
}

// discard removes what makeTemp made, unless it has been renamed.
func discard(path string) {
	temps.Lock()
	defer temps.Unlock()
	_ = os.RemoveAll(path) // the caller's own result says more
	delete(temps.paths, path)
}

// Abandon removes the unfinished files of a process that is about to end.
// After it, the other functions of the package may never return.
func Abandon() {
	temps.Lock() // for good, so that no more are made
	for path := range temps.paths {
		_ = os.RemoveAll(path) // there is no one left to tell
	}
}
