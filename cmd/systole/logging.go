package main

import (
	"flag"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/atomicfile"
)

// addLogFlags offers the flags that glog registers, and shows the two that users need.
func addLogFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	add := func(name, usage string) {
		flags.AddGoFlag(flag.Lookup(name))
		f := flags.Lookup(name)
		f.Usage = usage
		f.Hidden = usage == ""
	}
	add("v", "log what systole does, in more detail at a higher `level` (1 or 2)")
	add("log_dir", "write the log to files in this `folder`, not to stderr")
	for _, name := range []string{"vmodule", "log_backtrace_at", "log_link", "logbuflevel", "alsologtostderr", "stderrthreshold", "logtostderr"} {
		add(name, "")
	}
	_ = root.MarkPersistentFlagDirname("log_dir") // fails only for an unknown flag
	_ = flag.Set("logtostderr", "true")
}

// startLogging sends the log to the folder that was asked for, if any.
// It tries the folder first, because glog aborts when it cannot write.
func startLogging() error {
	dir := flag.Lookup("log_dir").Value.String()
	if dir == "" {
		return nil
	}
	if err := atomicfile.Check(filepath.Join(dir, "systole.INFO")); err != nil {
		return fmt.Errorf("--log_dir %s: %w", dir, withoutPath(err))
	}
	return flag.Set("logtostderr", "false")
}

func loggingToFiles() bool {
	toStderr, _ := strconv.ParseBool(flag.Lookup("logtostderr").Value.String())
	return !toStderr
}
