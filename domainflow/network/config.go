package network

import (
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/suggest"
)

// configKeys are the keys of a configuration that mean something here.
var configKeys = []string{
	"ArrayHeight", "ArrayWidth", "Dataflow", "IfmapSramSzkB", "FilterSramSzkB", "OfmapSramSzkB",
	"Bandwidth", "InterfaceBandwidth", "SparsitySupport",
}

// ReadDesign reads one of SCALE-Sim's configuration files. What the file leaves
// out is zero in the design. Errors and warnings begin with name and the line.
func ReadDesign(name string, r io.Reader) (d Design, warnings []string, err error) {
	c := configReader{values: map[string]sheet.Cell{}, notes: sheet.Notes{File: name}}
	err = c.scan(r)
	if err == nil {
		d, err = c.design()
	}
	if err != nil {
		return Design{}, nil, sheet.Locate(name, err)
	}
	return d, c.notes.List, nil
}

type configReader struct {
	values map[string]sheet.Cell // by one of configKeys
	notes  sheet.Notes
}

// scan gathers the values of the file, whatever sections they are in.
func (c *configReader) scan(r io.Reader) error {
	text, err := sheet.Decode(r)
	if err != nil {
		return err
	}
	lines := sheet.NewScanner(text, maxLineBytes)
	for lines.Scan() {
		line := lines.Text()
		if comment := strings.IndexAny(line, "#;"); comment >= 0 {
			line = line[:comment]
		}
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '[' || sheet.IsComment(line) {
			continue
		}
		at := strings.IndexAny(line, ":=")
		if at < 0 {
			return lines.Pos().Errorf("want a setting such as ArrayHeight: 32, not %s", sheet.Quote(line))
		}
		value := sheet.Cell{Text: strings.Trim(strings.TrimSpace(line[at+1:]), `"'`), Pos: lines.Pos()}
		if err := c.set(strings.TrimSpace(line[:at]), value); err != nil {
			return err
		}
	}
	if lines.Err() == nil && len(c.values) == 0 {
		return errors.New("this is not a configuration: it sets none of ArrayHeight, ArrayWidth, Dataflow and the buffers' sizes")
	}
	return lines.Err()
}

func (c *configReader) set(key string, value sheet.Cell) error {
	// The first version of SCALE-Sim had the same units, and no kB in its keys.
	known := slices.IndexFunc(configKeys, func(k string) bool { return strings.EqualFold(k, key) || strings.EqualFold(k, key+"kB") })
	if known < 0 {
		if hint := suggest.Hint(key, configKeys); hint != "" {
			c.notes.Addf(value.Pos, "skipped the key %s%s", sheet.Quote(key), hint)
		}
		return nil
	}
	key = configKeys[known]
	if earlier, ok := c.values[key]; ok && earlier.Text != value.Text {
		return value.Errorf("%s is %s here, but %s on line %d", key, sheet.Quote(value.Text), sheet.Quote(earlier.Text), earlier.Line)
	}
	c.values[key] = value
	return nil
}

func (c *configReader) design() (d Design, err error) {
	for i, key := range []string{"ArrayHeight", "ArrayWidth"} {
		d.Array[i], err = c.size(key)
		if err != nil {
			return d, err
		}
	}
	d.Buffers, err = c.buffers()
	if err != nil {
		return d, err
	}
	if value, ok := c.values["Dataflow"]; ok {
		d.Dataflow, err = ParseDataflow(value.Text)
		if err != nil {
			return d, value.Errorf("%w", err)
		}
	}
	if value := c.values["SparsitySupport"]; strings.EqualFold(value.Text, "true") {
		c.notes.Addf(value.Pos, "sparsity is not modelled, so every layer runs dense")
	}
	d.Bandwidth, err = c.bandwidth()
	return d, err
}

// size returns 0 for a key that is not set.
func (c *configReader) size(key string) (int, error) {
	value, ok := c.values[key]
	if !ok {
		return 0, nil
	}
	return wholeNumber(value, key, 1)
}

func (c *configReader) buffers() (map[string]int64, error) {
	buffers := map[string]int64{}
	for i, key := range []string{"IfmapSramSzkB", "FilterSramSzkB", "OfmapSramSzkB"} {
		kibibytes, err := c.size(key)
		if err != nil {
			return nil, err
		}
		if kibibytes > 0 {
			buffers[Operands()[i]] = int64(kibibytes) << 10
		}
	}
	return buffers, nil
}

// bandwidth is unlimited unless the mode is USER: under CALC, SCALE-Sim works out what would never stall.
func (c *configReader) bandwidth() (float64, error) {
	mode, ok := c.values["InterfaceBandwidth"]
	if !ok || strings.EqualFold(mode.Text, "CALC") {
		return 0, nil
	}
	if !strings.EqualFold(mode.Text, "USER") {
		return 0, mode.Errorf("InterfaceBandwidth is %s, but must be USER or CALC", sheet.Quote(mode.Text))
	}
	value, ok := c.values["Bandwidth"]
	if !ok {
		return 0, mode.Errorf("InterfaceBandwidth is USER, but no Bandwidth is set")
	}
	bandwidth, err := strconv.ParseFloat(value.Text, 64)
	if err != nil || !(bandwidth > 0) || math.IsInf(bandwidth, 0) {
		return 0, value.Errorf("Bandwidth is %s, but must be one positive number of bytes a cycle", sheet.Quote(value.Text))
	}
	return bandwidth, nil
}
