package influx

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
)

const chunks = `{"results":[{"series":[{"columns":["time","n","s"],"values":[[1,9223372036854775807,"a\"b"]]}],"partial":true}]}
{"results":[{"series":[{"columns":["time","n","s"],"values":[[2,null,true]]}]}]}`

func TestParseResults(t *testing.T) {
	tables, failure := parseResults([]byte(chunks))
	const want = `[map[n:9223372036854775807 s:a"b time:1] map[s:true time:2]]`
	if got := fmt.Sprint(slices.Collect(Rows(tables))); got != want || failure != "" {
		t.Errorf("got %s and %q, want %s", got, failure, want)
	}
	for body, want := range map[string]string{
		chunks + `{"results":[{"error":"stopped"}]}`: "stopped",
		`{"error":"bad query"}`:                      "bad query",
		"<html>":                                     "not the result of a query: <html>",
	} {
		if tables, failure := parseResults([]byte(body)); tables != nil || failure != want {
			t.Errorf("%s: got %v and %q, want %q", body, tables, failure, want)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(chunks))
	f.Add([]byte(`{"error":"e","data":[{"error_message":"m"}]}`))
	f.Add([]byte(`{"results":[{"series":[{"columns":[],"values":[[{}],null]}]}]}`))
	c := Client{secrets: newRedactor(nil)}
	f.Fuzz(func(t *testing.T, body []byte) {
		if tables, failure := parseResults(body); len(slices.Collect(Rows(tables))) > 0 && failure != "" {
			t.Error("a failure has rows")
		}
		if text := []rune(c.quote(messageOf(body))); len(text) > maxQuoteRunes+3 || slices.ContainsFunc(text, isControl) {
			t.Errorf("the quotation is %q", string(text))
		}
	})
}

func FuzzMiddleOf(f *testing.F) {
	for _, lines := range []string{"a", "a\nb", "a\nlong line", "long line\na", "a\nb\nc"} {
		f.Add([]byte(lines))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		lines := append(bytes.Clone(text), '\n')
		if at := middleOf(lines); (at > 0) != bytes.Contains(text, []byte("\n")) || at > 0 && (lines[at-1] != '\n' || at == len(lines)) {
			t.Errorf("%q is split at %d", lines, at)
		}
	})
}
