package report

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	os.Unsetenv(variable) // a developer's own setting must not steer the tests
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lines(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if !errors.Is(err, os.ErrNotExist) {
		must(t, err)
	}
	return slices.Collect(strings.Lines(string(text)))
}

func decode[T any](t *testing.T, line string) (v T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(line), &v))
	return v
}

func TestRecords(t *testing.T) {
	path := filepath.Join(t.TempDir(), "runs.jsonl")
	must(t, os.WriteFile(path, []byte(`{"older":"with no newline"}`), 0o666))
	before := float64(time.Now().UnixMilli()) / 1000

	root := Start(Options{Destination: path, Version: "1.2", Type: "check"})
	trial := root.Child("trial")
	run := trial.Child("run")
	run.AddJobs(5, 1)
	time.Sleep(3 * time.Millisecond)
	must(t, run.Finish(2, errors.New("bad\ninput")))
	must(t, trial.Finish(0, nil))
	forgotten := root.Child("run")
	root.AddJobs(1, 0)
	must(t, errors.Join(root.Finish(0, nil), root.Finish(1, nil), forgotten.Finish(0, nil)))

	got := lines(t, path)[1:]
	want := []Record{
		{Type: "run", ExitCode: 2, Error: "bad\ninput", RunID: run.ID(), ParentID: trial.ID(), Jobs: Counts{6, 5, 1}},
		{Type: "trial", RunID: trial.ID(), ParentID: root.ID(), Jobs: Counts{6, 5, 1}, ChildRuns: Counts{1, 0, 1}},
		{Type: "run", ExitCode: 1, Error: "its parent run ended first", RunID: forgotten.ID(), ParentID: root.ID()},
		{Type: "check", RunID: root.ID(), Jobs: Counts{7, 6, 1}, ChildRuns: Counts{2, 1, 1}},
	}
	if len(got) != len(want) {
		t.Fatalf("got %q", got)
	}
	for i, w := range want {
		r := decode[Record](t, got[i])
		if r.Start < before || math.Abs(r.End-r.Start-r.Duration) > 1e-5 || i == 0 && r.Duration < 0.002 {
			t.Errorf("wrong times in %s", got[i])
		}
		w.Client, w.Version, w.RootID, w.Start, w.End, w.Duration = "systole", "1.2", root.ID(), r.Start, r.End, r.Duration
		if r != w {
			t.Errorf("record %d:\n got %+v\nwant %+v", i, r, w)
		}
	}
	keys := strings.Join(slices.Sorted(maps.Keys(decode[map[string]any](t, got[0]))), " ")
	if keys != "child_runs client duration end error exit_code jobs parent_run_id root_run_id run_id start type version" {
		t.Errorf("the keys are %s", keys)
	}
	if !regexp.MustCompile(`"start":\d{10}(\.\d{1,3})?,`).MatchString(got[0]) {
		t.Errorf("the start is not to the millisecond: %s", got[0])
	}
}

func TestDestination(t *testing.T) {
	for _, test := range []struct{ flag, inherited, want string }{
		{"", "", ""}, {"a", "", "a"}, {"", "b", "b"}, {"a", "b", "a"},
		{"a", "off", ""}, {"a", " OFF ", ""}, {"off", "b", ""},
	} {
		t.Chdir(t.TempDir())
		t.Setenv(variable, test.inherited)
		must(t, Start(Options{Destination: test.flag}).Finish(0, nil))
		files, err := filepath.Glob("*")
		must(t, err)
		if got := strings.Join(files, " "); got != test.want {
			t.Errorf("%+v: wrote %q", test, got)
		}
	}
}

func TestConcurrentChildren(t *testing.T) {
	path := filepath.Join(t.TempDir(), "runs.jsonl")
	root := Start(Options{Destination: path})
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			child := root.Child("run")
			child.AddJobs(1, 0)
			if err := child.Finish(0, nil); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	must(t, root.Finish(0, nil))
	if r := decode[Record](t, lines(t, path)[20]); r.ChildRuns != (Counts{20, 20, 0}) || r.Jobs != r.ChildRuns {
		t.Errorf("got %+v", r)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func withSecrets(address string) string {
	return strings.Replace(address, "://", "://secret-user:secret-word@", 1) + "/secret-path?token=secret-token"
}

func finishFamily(destination string, children int) error {
	root := Start(Options{Destination: destination, Type: "trial"})
	for range children {
		_ = root.Child("run").Finish(0, nil)
	}
	return root.Finish(2, errors.New("cannot use "+destination))
}

func TestPost(t *testing.T) {
	bodies := make(chan string, 10)
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" ||
			password != "secret-word" || r.URL.RequestURI() != "/secret-path?token=secret-token" {
			t.Errorf("got %s %s with %v", r.Method, r.URL, r.Header)
		}
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	})
	must(t, finishFamily(withSecrets(server.URL), 2))
	if len(bodies) != 3 {
		t.Fatalf("got %d records, want 3", len(bodies))
	}
	for _, want := range []string{"run", "run", "trial"} {
		if body := <-bodies; decode[Record](t, body).Type != want || strings.Contains(body, "secret") {
			t.Errorf("got %s, want a %s with no secret", body, want)
		}
	}
}

func TestFailuresAreWarningsWithoutSecrets(t *testing.T) {
	refusing := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), http.StatusForbidden) })
	moving := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, refusing.URL, http.StatusFound) })
	dropping := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for destination, want := range map[string]string{
		withSecrets(refusing.URL):                    "3 of 3 run reports were not delivered to " + refusing.URL + ": the collector answered 403",
		withSecrets(moving.URL):                      "answered 302",
		withSecrets(dropping.URL):                    "not delivered to " + dropping.URL,
		withSecrets(refusing.URL + "x"):              "not a valid",
		withSecrets("x" + refusing.URL):              "not a valid",
		filepath.Join(t.TempDir(), "absent", "runs"): "absent",
	} {
		err := finishFamily(destination, 2)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", destination, err, want)
		}
	}
}

func TestSilentCollectorIsGivenUp(t *testing.T) {
	types := make(chan string, 100)
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		var record Record
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &record)
		types <- record.Type
		<-r.Context().Done()
	})
	err := finishFamily(server.URL, 50)
	if !errors.Is(err, errSlow) || !strings.Contains(err.Error(), "51 of 51") {
		t.Errorf("got %v", err)
	}
	// The first child uses up the time of them all, and the root still has its turn.
	if len(types) != 2 || <-types != "run" || <-types != "trial" {
		t.Error("the collector did not see one child and then the root")
	}
}
