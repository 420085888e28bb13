package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/internal/words"
)

// jsonFlag adds --json.
func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

// formatFlag adds --format, and --json as a short way to choose jsonName.
func formatFlag(cmd *cobra.Command, format *string, jsonName string, choices ...string) {
	choiceFlag(cmd, format, "format", "how to print", choices...)
	cmd.Flags().BoolFunc("json", "the same as --format "+jsonName, func(text string) error {
		on, err := strconv.ParseBool(text)
		if on {
			*format = jsonName
		}
		return err
	})
}

// funcFlag adds a flag whose values go to set, and completes them from choices.
// A word of usage in backquotes names the value.
func funcFlag(cmd *cobra.Command, name, usage string, set func(string) error, choices ...string) {
	cmd.Flags().Func(name, usage, set)
	completeFlag(cmd, name, choices...)
}

// completeFlag makes the shell offer choices for a flag, and no files.
func completeFlag(cmd *cobra.Command, name string, choices ...string) {
	// This fails only for an unknown flag.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// choiceFlag adds a flag that takes one of a few words. The default is what value holds.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, choices ...string) {
	cmd.Flags().Var(&choice{value, choices}, name, usage)
	completeFlag(cmd, name, choices...)
}

type choice struct {
	value   *string
	choices []string
}

func (c *choice) String() string { return *c.value }
func (c *choice) Type() string   { return strings.Join(c.choices, "|") }

func (c *choice) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains(c.choices, text) {
		return fmt.Errorf("want %s", words.List(c.choices, "or"))
	}
	*c.value = text
	return nil
}

// listFlag adds a flag that takes items between commas, and may be repeated.
func listFlag[T any](cmd *cobra.Command, list *[]T, parse func(string) (T, error), name, usage string) {
	funcFlag(cmd, name, usage, func(text string) error { return words.AddItems(list, text, parse) })
}

// sizeFlag adds a flag that takes a number of bytes, such as 64M.
func sizeFlag(cmd *cobra.Command, bytes *int64, name, usage string) {
	funcFlag(cmd, name, usage, func(text string) (err error) {
		*bytes, err = words.ParseSize(text)
		return err
	})
}

// explainFlagError puts a mistake in the flags into one line that says what to do.
func explainFlagError(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		name := "--" + bad.GetFlag().Name
		if short := bad.GetFlag().Shorthand; short != "" {
			name = "-" + short
		}
		cause := bad.Unwrap()
		if number, ok := cause.(*strconv.NumError); ok { //nolint:errorlint // a wrapped one has been explained
			cause = explainNumber(number)
		}
		if strings.Contains(cause.Error(), strconv.Quote(bad.GetValue())) {
			return fmt.Errorf("%s: %w", name, cause)
		}
		return fmt.Errorf("%s %q: %w", name, bad.GetValue(), cause)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				names = append(names, f.Name)
			}
		})
		typed := unknown.GetSpecifiedName()
		if group := unknown.GetSpecifiedShortnames(); group != "" {
			typed = group // a long name after one dash
		}
		if name, ok := suggest.Nearest(typed, names); ok {
			return fmt.Errorf("%w; did you mean --%s?", err, name)
		}
	}
	return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
}

func explainNumber(err *strconv.NumError) error {
	switch {
	case errors.Is(err, strconv.ErrRange):
		return errors.New("the number is out of range")
	case err.Func == "ParseBool":
		return errors.New("want true or false")
	case err.Func == "ParseFloat":
		return errors.New("want a number")
	case err.Func == "ParseUint":
		return errors.New("want a whole number, 0 or more")
	}
	return errors.New("want a whole number")
}
