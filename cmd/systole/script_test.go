package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var updateScripts = flag.Bool("update-scripts", false, "rewrite the files that scripts compare with")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"systole": main})
}

// TestScripts runs testdata/*.txtar. Besides testscript's own commands a script has
//
//	exits CODE systole ARGS...   run, and require that exit code
//	json PATH VALUE              require a value in the JSON on stdout: json events.lost 0
//	cut FILE SIZE                keep SIZE bytes of a file, or drop that many if it is negative
//	flip FILE OFFSET             invert a byte, counted from the end if OFFSET is negative
//
// A SIZE or OFFSET may be a percentage. $TESTDATA is the module's testdata folder.
func TestScripts(t *testing.T) {
	testdata, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *updateScripts,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", testdata)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits,
			"json":  scriptJSON,
			"cut":   scriptEdit(func(data []byte, at int) []byte { return data[:at] }),
			"flip":  scriptEdit(func(data []byte, at int) []byte { data[at] ^= 0xff; return data }),
		},
	})
}

func scriptExits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARGS...")
	}
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
	if stderr := ts.ReadFile("stderr"); strings.Contains(stderr, "internal error") || strings.Contains(stderr, "goroutine ") {
		ts.Fatalf("the command crashed")
	}
}

// scriptJSON compares the compact text of a value. A step of the path is a
// key, an index, or "length" for the number of items in an array.
func scriptJSON(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: json PATH VALUE")
	}
	value := json.RawMessage(ts.ReadFile("stdout"))
	for step := range strings.SplitSeq(args[0], ".") {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil {
			var items []json.RawMessage
			ts.Check(json.Unmarshal(value, &items))
			object = map[string]json.RawMessage{"length": json.RawMessage(strconv.Itoa(len(items)))}
			for i, item := range items {
				object[strconv.Itoa(i)] = item
			}
		}
		value = object[step]
		if value == nil {
			ts.Fatalf("%s: there is no %q", args[0], step)
		}
	}
	var got bytes.Buffer
	ts.Check(json.Compact(&got, value))
	if equal := got.String() == args[1] || got.String() == strconv.Quote(args[1]); equal == negated {
		ts.Fatalf("%s is %s", args[0], &got)
	}
}

func scriptEdit(edit func(data []byte, at int) []byte) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) != 2 {
			ts.Fatalf("want a file and an offset")
		}
		data := []byte(ts.ReadFile(args[0]))
		number, percent := strings.CutSuffix(args[1], "%")
		at, err := strconv.Atoi(number)
		ts.Check(err)
		if percent {
			at = at * len(data) / 100
		}
		if at < 0 {
			at += len(data)
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), edit(data, at), 0o666))
	}
}

// execute runs a command line in this process.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return newApp(stdin, stdout, stderr).execute(ctx, args)
}
