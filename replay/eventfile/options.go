package eventfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// ImportOptions configure the import of what RTL wrote: a waveform, or a test bench's log.
//
// Recurrences are named as c, as layer1.c in a pipeline, or as c:inject and
// c:eject for events that are not computations. In the pattern of a signal's
// name, {0} and {1} stand for a PE's coordinates less the model's least.
type ImportOptions struct {
	// Model is a trace of what the RTL should compute. It gives samples their
	// lattice points and number types, and the trace its program. A waveform needs one.
	Model *trace.Reader
	// Period is the time from one tick to the next where there is no clock, such
	// as "10 ns", or a bare number in the unit of the file's own bare times.
	Period string

	// Clock is the signal just before whose rising edges the others are sampled,
	// or its falling edges if it follows "!". Without it each time step is a tick.
	Clock string
	// Reset is a signal, perhaps after "!", under which no sample is valid.
	Reset string
	// Signals has the pattern of each recurrence that is sampled.
	Signals map[string]string
	// Valids has the condition under which a recurrence's signal holds its next
	// value: patterns of single bits, each perhaps after "!", joined by "&".
	Valids map[string]string
	// Offsets has, for a recurrence with no valid, how many edges after the model's
	// tick its value is sampled. Without either, the best offset is looked for.
	Offsets map[string]int64
}

var optionNames = []string{"clock", "reset", "period", "signal", "valid", "offset"}

// Set sets an option from the name and the text of its flag, such as "signal"
// and "c=tb.pe[{0}].c". It refuses to set one twice.
func (o *ImportOptions) Set(name, text string) error {
	text = strings.TrimSpace(text)
	re, value, _ := strings.Cut(text, "=")
	re = strings.TrimSpace(re)
	value = strings.TrimSpace(value)
	if (name == "signal" || name == "valid" || name == "offset") && (re == "" || value == "") {
		example := map[string]string{"signal": "tb.pe[{0}].c", "valid": "tb.pe[{0}].valid", "offset": "2"}[name]
		return fmt.Errorf("want a recurrence, = and its %s, as in c=%s", name, example)
	}
	switch name {
	case "clock":
		return setOnce(&o.Clock, text)
	case "reset":
		return setOnce(&o.Reset, text)
	case "period":
		if _, err := parsePeriod(text); err != nil {
			return err
		}
		return setOnce(&o.Period, text)
	case "signal":
		return putOnce(&o.Signals, re, value)
	case "valid":
		return putOnce(&o.Valids, re, value)
	case "offset":
		edges, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			return fmt.Errorf("the offset %s is not a whole number of edges", sheet.Quote(value))
		}
		return putOnce(&o.Offsets, re, edges)
	}
	return fmt.Errorf("there is no option %s%s", sheet.Quote(name), suggest.Alternatives(name, optionNames))
}

func setOnce(option *string, text string) error {
	if *option != "" {
		return errors.New("given twice")
	}
	*option = text
	return nil
}

func putOnce[T any](m *map[string]T, re string, value T) error {
	if _, twice := (*m)[re]; twice {
		return fmt.Errorf("given twice for %s", sheet.Quote(re))
	}
	if *m == nil {
		*m = map[string]T{}
	}
	(*m)[re] = value
	return nil
}

// ReadMap sets options from a file with a line for each: the name of a flag and
// its text, as in "clock tb.clk". A # or // begins a comment. What o has already
// stays as it is. Errors begin with name and the line.
func (o *ImportOptions) ReadMap(r io.Reader, name string) error {
	file, err := readMap(r)
	if err != nil {
		return sheet.Locate(name, err)
	}
	o.Clock = cmp.Or(o.Clock, file.Clock)
	o.Reset = cmp.Or(o.Reset, file.Reset)
	o.Period = cmp.Or(o.Period, file.Period)
	o.Signals = overlay(file.Signals, o.Signals)
	o.Valids = overlay(file.Valids, o.Valids)
	o.Offsets = overlay(file.Offsets, o.Offsets)
	return nil
}

func overlay[T any](under, over map[string]T) map[string]T {
	if under == nil {
		return over
	}
	maps.Copy(under, over)
	return under
}

func readMap(r io.Reader) (o ImportOptions, err error) {
	text, err := sheet.Decode(r)
	if err != nil {
		return o, err
	}
	lines := sheet.NewScanner(text, maxLine)
	for lines.Scan() {
		option, value := splitMapLine(lines.Text())
		if option == "" && value == "" {
			continue
		}
		if value == "" {
			return o, lines.Pos().Errorf("%s is not an option and its value, such as: clock tb.clk", sheet.Quote(lines.Text()))
		}
		if err := o.Set(option, value); err != nil {
			return o, lines.Pos().Errorf("%s: %w", sheet.Quote(option), err)
		}
	}
	return o, lines.Err()
}

// splitMapLine also takes a flag as it was typed for a shell, with its dashes and quotes.
func splitMapLine(line string) (option, value string) {
	line = " " + strings.Join(strings.Fields(line), " ")
	for _, comment := range []string{" #", " //"} {
		line, _, _ = strings.Cut(line, comment)
	}
	line = strings.TrimLeft(strings.TrimSuffix(line, ` \`), " -")
	end := strings.IndexAny(line+" ", " =:")
	return strings.ToLower(line[:end]), strings.Trim(strings.TrimLeft(line[end:], " =:"), `'"`)
}

// isForWaveform reports whether any option is set that only a waveform can use.
func (o *ImportOptions) isForWaveform() bool {
	return cmp.Or(o.Clock, o.Reset) != "" || len(o.Signals)+len(o.Valids)+len(o.Offsets) > 0
}

// parsePeriod reads [ImportOptions.Period], and no text as zero.
func parsePeriod(text string) (moment, error) {
	if text == "" {
		return moment{}, nil
	}
	period, err := parseMoment(text, 0)
	if err != nil || period.count == 0 {
		return moment{}, errors.New("the period is not a time above zero, such as 10ns")
	}
	return period, nil
}
