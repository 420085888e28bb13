package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var extendAPI = flag.Bool("extend-api", false, "add what is newly exported to the listings in testdata/api")

const extendCommand = "go test ./cmd/systole -run TestAPI -extend-api"

func TestAPIOfPackages(t *testing.T) {
	checkListing(t, "../../testdata/api/packages.txt", packageFeatures(t))
}

func TestAPIOfCommands(t *testing.T) {
	checkListing(t, "../../testdata/api/commands.txt", commandFeatures(newRoot(newApp(nil, nil, nil))))
}

// checkListing requires a listing to have exactly the features that exist, one
// on each line. With -extend-api it adds the new ones, but it never drops a line.
func checkListing(t *testing.T, path string, features []string) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	features = slices.Compact(slices.Sorted(slices.Values(features)))
	switch gone, added := without(listed, features), without(features, listed); {
	case len(gone) > 0:
		t.Errorf("%s promises these for good, but they were removed or changed:\n%s", path, strings.Join(gone, "\n"))
	case len(added) == 0:
	case *extendAPI:
		if err := os.WriteFile(path, []byte(strings.Join(features, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s lacks these; to promise them for good, run %s\n%s", path, extendCommand, strings.Join(added, "\n"))
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// commandFeatures lists a command, its own flags and its subcommands. Hidden flags are not promised.
func commandFeatures(cmd *cobra.Command) []string {
	path := cmd.CommandPath()
	features := []string{path}
	cmd.InitDefaultVersionFlag()
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		feature := path + " --" + f.Name
		if f.NoOptDefVal == "" {
			feature += " VALUE"
		}
		features = append(features, feature)
		if f.Shorthand != "" {
			features = append(features, fmt.Sprintf("%s, or -%s", feature, f.Shorthand))
		}
	})
	for _, sub := range cmd.Commands() {
		features = append(features, commandFeatures(sub)...)
	}
	return features
}
