package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestViewOpensItsAddress(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for the opener is a shell script")
	}
	dir := t.TempDir()
	path, opened := filepath.Join(dir, "run.dft"), filepath.Join(dir, "opened")
	script := "#!/bin/sh\necho \"$@\" > \"$OPENED\"\nexit 3\n"
	if err := os.WriteFile(filepath.Join(dir, browserCommand("").Args[0]), []byte(script), 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("OPENED", opened)
	execute := func(ctx context.Context, stdout, stderr io.Writer, args ...string) error {
		root := newRoot(newApp(nil, stdout, stderr))
		root.SetArgs(args)
		return root.ExecuteContext(ctx)
	}
	if err := execute(t.Context(), io.Discard, io.Discard, "run", "matmul", "-o", path); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var address strings.Builder
	warned, stderr := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- execute(ctx, &address, stderr, "view", path, "--open")
		stderr.Close()
	}()
	warning, _ := bufio.NewReader(warned).ReadString('\n')
	interrupt()
	if err := <-done; err != nil || !strings.Contains(warning, "cannot open a browser") {
		t.Errorf("it warned %q, and ended with %v", warning, err)
	}
	if got, err := os.ReadFile(opened); err != nil || string(got) != address.String() {
		t.Errorf("the opener was given %q, want %q; error %v", got, address.String(), err)
	}
}

func TestViewServesUntilInterrupted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.dft")
	execute := func(ctx context.Context, stdout io.Writer, args ...string) error {
		root := newRoot(newApp(nil, stdout, io.Discard))
		root.SetArgs(args)
		return root.ExecuteContext(ctx)
	}
	if err := execute(t.Context(), io.Discard, "run", "matmul", "-o", path); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- execute(ctx, stdout, "view", path, "--diff", path)
		stdout.Close()
	}()
	address, _ := bufio.NewReader(printed).ReadString('\n')
	if !strings.HasPrefix(address, "http://127.0.0.1:") {
		t.Fatalf("it printed %q, and ended with %v", address, <-done)
	}
	resp, err := http.Get(strings.TrimSpace(address))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if page, err := io.ReadAll(resp.Body); err != nil || !strings.Contains(string(page), `<canvas id="array"`) {
		t.Errorf("status %s, error %v", resp.Status, err)
	}
	interrupt()
	if err := <-done; err != nil {
		t.Errorf("once interrupted: %v", err)
	}
}
