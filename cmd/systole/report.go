package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/version"
	"github.com/systole/systole/perfmonitor/report"
)

// reportFlag adds --report. The command then emits a record however it exits,
// usage errors included. It adds its jobs and child runs through [app.startReport].
func reportFlag(cmd *cobra.Command) {
	cmd.Flags().String("report", "", "append a JSON record of this run to a file, or post it to a URL: `FILE|URL` (or set SYSTOLE_REPORT)")
}

// startReport begins the record of a command with [reportFlag], which must not
// finish it. It refuses to append the record to one of the command's own files.
func (a *app) startReport(cmd *cobra.Command, files ...namedFile) (*report.Run, error) {
	destination := cmp.Or(cmd.Flag("report").Value.String(), os.Getenv("SYSTOLE_REPORT"))
	var err error
	for _, f := range files {
		if f.path != "" && destination != "" && sameFile(destination, f.path) {
			destination, err = "off", fmt.Errorf("the run report would be appended to %s, which is also %s", f.path, f.role)
		}
	}
	a.report, a.reporting = newReport(cmd, destination), destination != ""
	return a.report, err
}

func newReport(cmd *cobra.Command, destination string) *report.Run {
	return report.Start(report.Options{Destination: destination, Version: version.String(), Type: cmd.Name()})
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
		a.report = newReport(cmd, findReportFlag(args))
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
