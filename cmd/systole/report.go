package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/version"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/perfmonitor/report"
)

// reportFlag adds --report. The command then emits a record however it exits,
// usage errors included. It adds its jobs and child runs through [app.startReport].
func reportFlag(cmd *cobra.Command) {
	cmd.Flags().String("report", "", "append a JSON record of this run to a file, or post it to a URL: `FILE|URL` (or set SYSTOLE_REPORT)")
}

// startReport begins the record of a command with [reportFlag], which must not finish it.
func (a *app) startReport(cmd *cobra.Command, files ...namedFile) (*report.Run, error) {
	err := a.openReport(cmd, cmd.Flag("report").Value.String(), files)
	return a.report, err
}

// openReport sets a.report, to a record that goes nowhere if its destination is refused.
func (a *app) openReport(cmd *cobra.Command, flag string, files []namedFile) error {
	env := os.Getenv("SYSTOLE_REPORT")
	destination := cmp.Or(flag, env, "off")
	if env == "off" {
		destination = env
	}
	err := checkReport(destination, files)
	if err != nil {
		destination = "off"
	}
	a.report = report.Start(report.Options{Destination: destination, Version: version.String(), Type: cmd.Name()})
	a.reporting = destination != "off"
	return err
}

// checkReport refuses to append a record to one of the command's own files, or to
// an argument that --report has swallowed, as in "check --report *.json".
func checkReport(destination string, files []namedFile) error {
	if destination == "off" || strings.Contains(destination, "://") {
		return nil
	}
	for _, f := range files {
		if f.path != "" && atomicfile.SameTarget(destination, f.path) {
			return fmt.Errorf("the run report would be appended to %s, which is also %s", f.path, f.role)
		}
	}
	if what := argumentKind(destination); what != "" {
		return fmt.Errorf("the run report would be appended to %s, which is %s; --report takes a file or URL of its own", destination, what)
	}
	return nil
}

// argumentKind says what a path is if commands take it as an argument, and is otherwise empty.
func argumentKind(path string) string {
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case ext == ".dfa", ext == ".sure",
		slices.ContainsFunc(domainflow.Kernels(), func(k domainflow.Kernel) bool { return k.Name == path }):
		return "a program"
	case ext == ".dft":
		return "a trace"
	case isFile(path):
		if _, err := baseline.Read(path); err == nil {
			return "a baseline"
		}
	}
	return ""
}

// addJobs counts what the PEs of a run completed. That walks every PE, so it is done only for a report.
func (a *app) addJobs(record *report.Run, result *domainflow.Result) {
	if !a.reporting || result == nil {
		return
	}
	var jobs uint64
	for _, c := range result.Tally().Counts {
		if c.Resource.Kind == "pe" {
			jobs += c.Completions
		}
	}
	record.AddJobs(jobs, 0)
}

// finishReport emits the record of the command line args, if it has one.
func (a *app) finishReport(root *cobra.Command, args []string, err error) {
	if a.report == nil {
		cmd, _, _ := root.Find(args)
		if err == nil || cmd.Flag("report") == nil {
			return
		}
		if refusal := a.openReport(cmd, findReportFlag(args), nil); refusal != nil {
			a.printError(refusal)
		}
	}
	code := exitCode(err)
	if err != nil {
		err = errors.New(describeError(err))
	}
	if warning := a.report.Finish(code, err); warning != nil {
		a.warnf("%v", warning)
	}
}

// findReportFlag returns the value of --report in a command line that could not be parsed.
func findReportFlag(args []string) (destination string) {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--report="); ok {
			destination = value
		} else if arg == "--report" && i+1 < len(args) {
			destination = args[i+1]
		} else if arg == "--" {
			break
		}
	}
	return destination
}
