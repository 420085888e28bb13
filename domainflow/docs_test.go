package domainflow_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
)

// TestLanguageDocs runs each fenced dfa or sure block of the language pages, and
// holds it to the result, warning and error blocks that follow it.
func TestLanguageDocs(t *testing.T) {
	fenced := regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	for _, page := range []string{"language.md", "sure.md"} {
		text, err := os.ReadFile("../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		var examples []map[string]string
		for _, block := range fenced.FindAllStringSubmatch(strings.ReplaceAll(string(text), "\r\n", "\n"), -1) {
			kind := block[1]
			if kind == "dfa" || kind == "sure" {
				kind, examples = "program", append(examples, map[string]string{})
			}
			examples[len(examples)-1][kind] = strings.TrimSpace(block[2])
		}
		if len(examples) == 0 {
			t.Errorf("%s has no examples", page)
		}
		for i, example := range examples {
			t.Run(fmt.Sprint(page, "/", i+1), func(t *testing.T) { checkDocExample(t, example) })
		}
	}
}

func checkDocExample(t *testing.T, example map[string]string) {
	// Of each message the pages show the first line, without the file's name.
	brief := func(messages ...string) string {
		return strings.Join(regexp.MustCompile(`(?m)\d+:\d+: .*$`).FindAllString(strings.Join(messages, "\n"), -1), "\n")
	}
	program, err := domainflow.Compile("example", []byte(example["program"]), domainflow.LoadOptions{})
	if err != nil {
		if brief(err.Error()) != example["error"] || example["error"] == "" {
			t.Errorf("got error %v\nwant %q", err, example["error"])
		}
		return
	}
	if got := brief(program.Warnings()...); got != example["warning"] {
		t.Errorf("got warnings\n%s\nwant\n%s", got, example["warning"])
	}
	if example["result"] == "" {
		t.Fatal("the program is sound, but the page gives no result")
	}
	result := mustRun(t, program, domainflow.Config{})
	got := map[string][]string{"work": {fmt.Sprint(result.Work)}, "cycles": {fmt.Sprint(result.Cycles)}}
	for name, output := range result.Outputs {
		got[name] = slices.Repeat([]string{"_"}, output.Len())
		for i := range got[name] {
			if v, written := output.Value(i); written {
				got[name][i] = v.String()
			}
		}
	}
	for line := range strings.Lines(example["result"]) {
		name, want, _ := strings.Cut(line, " = ")
		if !slices.Equal(got[name], strings.Fields(want)) {
			t.Errorf("%s = %v, want %s", name, got[name], want)
		}
	}
}
