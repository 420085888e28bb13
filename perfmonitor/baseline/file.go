package baseline

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/systole/systole/perfmonitor/internal/jsonfile"
)

const fileVersion = 1

// The faults of a file, for [errors.Is].
var (
	ErrNotBaseline = errors.New("not a systole baseline")
	ErrNewer       = errors.New("written by a newer version of systole")
)

var fileKind = jsonfile.Kind{Key: "systole_baseline", Noun: "baseline", Version: fileVersion, ErrOther: ErrNotBaseline, ErrNewer: ErrNewer}

// file is the JSON document. A later release may add keys without a new version
// only if ignoring them is safe.
type file struct {
	Version int `json:"systole_baseline"`
	*Baseline
	// SimulatedTime is absent from a file in which every metric counts as such, and
	// otherwise present even if empty.
	SimulatedTime []string `json:"simulated_time,omitzero"`
}

// Read reads a baseline from a file.
func Read(path string) (*Baseline, error) {
	data, err := fileKind.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads a baseline from the contents of a file, whose name begins any error.
func Parse(name string, data []byte) (*Baseline, error) {
	b := new(Baseline)
	read := file{Baseline: b}
	if err := fileKind.Parse(name, data, &read); err != nil {
		return nil, err
	}
	b.fillIn()
	b.SimulatedTime = read.SimulatedTime
	b.allSimulated = read.SimulatedTime == nil
	if err := b.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return b, nil
}

func (b *Baseline) validate() error {
	if b.misuse != nil {
		return b.misuse
	}
	if len(b.Metrics)+len(b.Resources)+len(b.Outputs)+len(b.Events) == 0 {
		return errors.New("the baseline has no metrics, outputs or events, so no run could fail it")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Metrics)) {
		if x := b.Metrics[name]; math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("metric %s is %v, and must be finite", name, x)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Outputs)) {
		if err := b.Outputs[name].validate(); err != nil {
			return fmt.Errorf("output %s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Resources)) {
		if err := b.Resources[name].validate(); err != nil {
			return fmt.Errorf("resource %s: %w", name, err)
		}
	}
	return b.Tolerance.Validate()
}

// Encode returns the contents of b's file. With a tolerance for values it holds
// every value of every output, and otherwise at most 64 of each.
func (b *Baseline) Encode() ([]byte, error) {
	if err := b.validate(); err != nil {
		return nil, err
	}
	stored := *b
	stored.fillIn()
	if b.Tolerance.Values != (Margin{}) {
		stored.Outputs = map[string]*Output{}
		for name, o := range b.Outputs {
			stored.Outputs[name] = o.whole()
		}
	}
	document := file{Version: fileVersion, Baseline: &stored}
	if !b.allSimulated {
		document.SimulatedTime = append([]string{}, b.SimulatedTime...)
	}
	data, err := jsonfile.Encode(document)
	if len(data) > jsonfile.MaxBytes {
		return nil, fmt.Errorf("the baseline would be larger than %d MiB; save it without a tolerance for values, and give that when checking", jsonfile.MaxBytes>>20)
	}
	return data, err
}

// Write writes b's file whole or not at all, making its folder if need be.
func (b *Baseline) Write(path string) error {
	data, err := b.Encode()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return jsonfile.Write(path, data)
}
