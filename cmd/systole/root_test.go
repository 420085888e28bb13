package main

import (
	"os"
	"strings"
	"testing"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range newRoot(newApp(nil, nil, nil)).Commands() {
		var stdout, stderr strings.Builder
		if code := execute(t.Context(), []string{cmd.Name(), "--help"}, nil, &stdout, &stderr); code != exitDone {
			t.Errorf("%s --help: exit code %d: %s", cmd.Name(), code, &stderr)
		}
		if _, examples, _ := strings.Cut(stdout.String(), "Examples:"); !strings.Contains(examples, "systole "+cmd.Name()+" ") {
			t.Errorf("the help of %s has no example of it", cmd.Name())
		}
	}
}

func TestReferenceHasEveryCommand(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range newRoot(newApp(nil, nil, nil)).Commands() {
		if cmd.Name() != "help" && !strings.Contains(string(page), "| `"+cmd.Name()+" ") {
			t.Errorf("docs/commands.md lacks %s", cmd.Name())
		}
	}
}
