package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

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
