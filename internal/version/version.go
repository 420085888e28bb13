// Package version names the build of systole, for --version, traces and run reports.
package version

import (
	"runtime/debug"
	"sync"
)

const (
	module = "github.com/systole/systole"
	// fallback names a build that the go command did not stamp, as under go run.
	fallback = "v0.1.0-dev"
)

// String returns the version of the systole module in this program, whether
// it is the main module or a dependency of a host.
func String() string { return current() }

var current = sync.OnceValue(func() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return fallback
	}
	return of(info)
})

func of(info *debug.BuildInfo) string {
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path != module {
			continue
		}
		if m.Replace != nil {
			m = m.Replace
		}
		if m.Version != "" && m.Version != "(devel)" {
			return m.Version
		}
	}
	return fallback
}
