package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/systole/systole/internal/suggest"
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
		return fmt.Errorf("want %s", joinWords(c.choices, "or"))
	}
	*c.value = text
	return nil
}

// sizeFlag adds a flag that takes a number of bytes, such as 64M.
func sizeFlag(cmd *cobra.Command, bytes *int64, name, usage string) {
	funcFlag(cmd, name, usage, func(text string) (err error) {
		*bytes, err = parseSize(text)
		return err
	})
}

// parseSize reads a positive number of bytes. As in GNU tools, M and MiB are 2²⁰ and MB is 10⁶.
func parseSize(text string) (int64, error) {
	units := map[string]float64{
		"": 1, "b": 1,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	}
	text = strings.TrimSpace(text)
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit, known := units[strings.ToLower(text[len(number):])]
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	n *= unit
	switch {
	case err != nil || !known || math.IsNaN(n):
		return 0, errors.New("want a size such as 4096, 64M or 1GiB")
	case n < 1:
		return 0, errors.New("a size must be at least 1 byte")
	case n >= math.MaxInt64:
		return 0, errors.New("the size is too large")
	}
	return int64(n), nil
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
