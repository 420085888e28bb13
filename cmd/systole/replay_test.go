package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

// The package replay tests against a real server. This is about what the command
// makes of each outcome.
func TestReplayToAServer(t *testing.T) {
	dir := t.TempDir()
	path, tokenFile := filepath.Join(dir, "run.dft"), filepath.Join(dir, "token")
	rec, err := trace.Create(path, trace.Options{Run: trace.Run{ID: "r1"}})
	if err != nil {
		t.Fatal(err)
	}
	w := rec.Writer()
	w.Stream(trace.Series{Kind: trace.Compute, Re: "a", Element: "A", ElementRank: 1}).Floats(1, make([]float64, 2500), []int32{1}, []int32{1})
	if err := errors.Join(w.Close(), rec.Close(), os.WriteFile(tokenFile, []byte("s3cret-file\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("INFLUX_TOKEN", "s3cret-env")
	t.Setenv("INFLUX_USERNAME", "")
	t.Setenv("INFLUX_PASSWORD", "")

	for _, c := range []struct {
		name, args, token string
		stored            int // -1 if counting is forbidden
		code              int
		stdout, stderr    string
	}{
		{"done", "", "s3cret-env", 2500, exitDone,
			`(?s)InfluxDB 1.8.10.*sent: +2,500 events and 1 summary point\nstored: +2,500 events.*"A\(1\)".*pe = '\[0\]'.*time = 1\n$`, `^$`},
		{"json", "--json --credentials TOKEN", "s3cret-file", 2500, exitDone, `^\{"run":"r1",.*"stored":\{"events":2500,"summary":1\}`, `^$`},
		{"one missing", "", "s3cret-env", 2499, exitFailed, `stored: +2,499 events`, `does not hold what was sent`},
		{"uncounted", "", "s3cret-env", -1, exitDone, `stored: +not counted`, `warning: .*counting is not allowed`},
		{"wrong token", "", "other", 0, exitFailed, `sent: +0 events[^-]*$`, `401 Unauthorized: bad Bearer \*\*\*`},
		{"too many tables", "--influx-version 3", "s3cret-env", 0, exitUsage, `^$`, `tables.*--schema compact`},
		{"forced", "--influx-version 3 --force", "s3cret-env", 2500, exitDone, `stored: +2,500`, `^$`},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Influxdb-Version", "1.8.10")
			count := 1
			switch auth := r.Header.Get("Authorization"); {
			case auth != "Bearer "+c.token:
				http.Error(w, "bad "+auth, http.StatusUnauthorized)
			case r.URL.Path != "/query":
				w.WriteHeader(http.StatusNoContent)
			case c.stored < 0:
				w.WriteHeader(http.StatusForbidden)
			case strings.Contains(r.FormValue("q"), "count(value)"):
				count = c.stored
				fallthrough
			default:
				fmt.Fprintf(w, `{"results":[{"series":[{"columns":["count"],"values":[[%d]]}]}]}`, count)
			}
		}))
		args := []string{"replay", path, "--url", server.URL, "--db", "d"}
		for arg := range strings.FieldsSeq(c.args) {
			args = append(args, strings.Replace(arg, "TOKEN", tokenFile, 1))
		}
		var stdout, stderr strings.Builder
		code := execute(t.Context(), args, nil, &stdout, &stderr)
		server.Close()
		if code != c.code || !regexp.MustCompile(c.stdout).MatchString(stdout.String()) ||
			!regexp.MustCompile(c.stderr).MatchString(stderr.String()) || strings.Contains(stdout.String()+stderr.String(), "s3cret") {
			t.Errorf("%s: exit code %d, want %d\n%s%s", c.name, code, c.code, &stdout, &stderr)
		}
	}
}
