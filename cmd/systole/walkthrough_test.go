package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// TestDebuggingWalkThrough acts out docs/debugging.md: it saves the program, applies
// each patch, and runs each command, which must print what the page shows.
func TestDebuggingWalkThrough(t *testing.T) {
	page, err := os.ReadFile("../../docs/debugging.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	t.Setenv("SYSTOLE_REPORT", "off")
	var program string
	commands := 0
	blocks := regexp.MustCompile("(?s)```(dfa|diff|console)\n(.*?)```")
	for _, block := range blocks.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r\n", "\n"), -1) {
		switch kind, text := block[1], block[2]; kind {
		case "dfa":
			program = text
		case "diff":
			removed, added, _ := strings.Cut(text[1:], "\n+")
			program = strings.Replace(program, removed+"\n", added, 1)
		default:
			if err := os.WriteFile("mm.dfa", []byte(program), 0o666); err != nil {
				t.Fatal(err)
			}
			for _, session := range strings.Split(text, "$ systole ")[1:] {
				line, want, _ := strings.Cut(session, "\n")
				var got strings.Builder
				code := execute(t.Context(), strings.Fields(strings.ReplaceAll(line, "'", "")), nil, &got, &got)
				commands++
				if code == exitUsage || got.String() != want && (want != "…\n" || code != exitDone) {
					t.Errorf("systole %s exits with %d and prints\n%s\nbut the page has\n%s", line, code, &got, want)
				}
			}
		}
	}
	if commands < 5 {
		t.Errorf("found only %d commands", commands)
	}
}
