package version

import (
	"runtime/debug"
	"testing"
)

func TestOf(t *testing.T) {
	host := debug.Module{Path: "example.com/host", Version: "v9.0.0"}
	tests := map[string]struct {
		info debug.BuildInfo
		want string
	}{
		"installed":  {debug.BuildInfo{Main: debug.Module{Path: module, Version: "v1.2.3"}}, "v1.2.3"},
		"unstamped":  {debug.BuildInfo{Main: debug.Module{Path: module, Version: "(devel)"}}, fallback},
		"dependency": {debug.BuildInfo{Main: host, Deps: []*debug.Module{{Path: module, Version: "v1.4.0"}}}, "v1.4.0"},
		"replaced by a folder": {
			debug.BuildInfo{Main: host, Deps: []*debug.Module{{Path: module, Version: "v1.4.0", Replace: &debug.Module{Path: "../systole"}}}},
			fallback,
		},
	}
	for name, test := range tests {
		if got := of(&test.info); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
