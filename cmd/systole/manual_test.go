package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const moduleRoot = "../.."

func readPage(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(page), "\r\n", "\n")
}

// fenced returns the blocks of code in one language.
func fenced(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// actOut runs a page's commands, which must print what it shows. A line "…" stands
// for any lines, and a command with only that must succeed.
func actOut(t *testing.T, page string) {
	t.Setenv("SYSTOLE_REPORT", "off")
	sessions := strings.Split(strings.Join(fenced(page, "console"), ""), "$ systole ")[1:]
	if len(sessions) < 5 {
		t.Errorf("found only %d commands", len(sessions))
	}
	for _, session := range sessions {
		line, want, _ := strings.Cut(session, "\n")
		var got strings.Builder
		code := execute(t.Context(), strings.Fields(strings.ReplaceAll(line, "'", "")), nil, &got, &got)
		pattern := regexp.MustCompile(`\A` + strings.ReplaceAll(regexp.QuoteMeta(want), "…\n", `(.*\n)*`) + `\z`)
		if !pattern.MatchString(got.String()) || strings.Contains(want, "…\n") && code != exitDone {
			t.Errorf("systole %s exits with %d and prints\n%s\nbut the page has\n%s", line, code, &got, want)
		}
	}
}

func TestMappingPage(t *testing.T) {
	page := readPage(t, moduleRoot+"/docs/mapping.md")
	t.Chdir(t.TempDir())
	actOut(t, page)
}

func TestReadme(t *testing.T) {
	page, dir := readPage(t, moduleRoot+"/README.md"), t.TempDir()
	if kernel := requireExit(t, exitDone, "kernels", "matmul"); !strings.Contains(kernel, fenced(page, "dfa")[0]) {
		t.Error("the README's equations are not those of matmul")
	}
	host := filepath.Join(dir, "host.go")
	source := `package main
		import ("errors"; "os"; "` + modulePrefix + `perfmonitor"; "` + modulePrefix + `trace")
		func main() { if err := errors.Join(os.Chdir(os.Args[1]), run()); err != nil { panic(err) } }
		func run() error {` + fenced(page, "go")[0] + `}`
	if err := os.WriteFile(host, []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), "go", "run", host, dir).CombinedOutput(); err != nil {
		t.Fatalf("the README's Go code: %v\n%s", err, out)
	}
	t.Chdir(dir)
	actOut(t, page)
}

func TestManualLinks(t *testing.T) {
	t.Chdir(moduleRoot)
	pages, err := filepath.Glob("docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	readme := readPage(t, "README.md")
	for _, page := range pages {
		if !strings.Contains(readme, "]("+filepath.ToSlash(page)+") |") {
			t.Errorf("the README's table lacks %s", page)
		}
	}
	links := regexp.MustCompile(`\]\(([\w/]+\.(?:md|png))?(?:#([\w-]+))?\)`)
	for _, page := range append(pages, "README.md") {
		for _, link := range links.FindAllStringSubmatch(readPage(t, page), -1) {
			target, heading := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			text, err := os.ReadFile(target)
			if err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading != "" && !regexp.MustCompile(`(?im)^#+ `+strings.ReplaceAll(heading, "-", ".")+`\r?$`).Match(text) {
				t.Errorf("%s: %s has no heading %s", page, target, heading)
			}
		}
	}
}
