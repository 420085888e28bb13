package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/systole/systole/internal/testtool"
)

// TestRTLPage acts out docs/rtl.md, whose files each begin with their name in a comment.
func TestRTLPage(t *testing.T) {
	page := strings.ReplaceAll(readPage(t, moduleRoot+"/docs/rtl.md"), "\\\n", "")
	simulation := regexp.MustCompile(`(?m)^\$ (iverilog|vvp) (.*)\n(?:…\n)?`)
	t.Chdir(t.TempDir())
	simulate := func(page string) {
		for _, file := range fenced(page, "verilog") {
			if err := os.WriteFile(strings.Fields(file)[1], []byte(file), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		for _, line := range simulation.FindAllStringSubmatch(page, -1) {
			if out, err := exec.CommandContext(t.Context(), testtool.Find(t, line[1]), strings.Fields(line[2])...).CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", line[1], err, out)
			}
		}
	}
	simulate(page)
	actOut(t, simulation.ReplaceAllString(page, ""))

	simulate(strings.Replace(page, "[12:0] product", "[15:0] product", 1))
	requireExit(t, exitDone, "import", "rtl.vcd", "--model", "model.dft", "--map", "array.map", "-o", "rtl.dft")
	if got := requireExit(t, exitDone, "diff", "model.dft", "rtl.dft"); !strings.Contains(got, "No difference in 36 events") {
		t.Errorf("with the bug mended, diff prints\n%s", got)
	}
}
