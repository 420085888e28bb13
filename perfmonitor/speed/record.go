package speed

import (
	"errors"
	"fmt"
	"slices"

	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/perfmonitor/internal/jsonfile"
)

const fileVersion = 1

var fileKind = jsonfile.Kind{
	Key: "systole_speed", Noun: "speed baseline", Version: fileVersion,
	ErrOther: errors.New("not a systole speed baseline"), ErrNewer: baseline.ErrNewer,
}

// A record is the samples of one attempt, and the contents of a baseline's file.
// Each sample is for one run of the workload.
type record struct {
	Version     int       `json:"systole_speed"`
	Name        string    `json:"name,omitempty"`
	Machine     string    `json:"machine"`
	Figures     Figures   `json:"figures,omitempty"`
	Runs        int       `json:"runs_per_timing,omitempty"`
	Nanoseconds []float64 `json:"ns"`
	Reference   []float64 `json:"reference_ns,omitempty"` // each taken just after its sample
	Allocations []float64 `json:"allocations"`
	Bytes       []float64 `json:"bytes"`
}

func (r *record) isRelative() bool { return len(r.Reference) > 0 }

// times returns the samples of time, in runs of the reference if there is one.
func (r *record) times() []float64 {
	times := slices.Clone(r.Nanoseconds)
	for i, reference := range r.Reference {
		times[i] /= reference
	}
	return times
}

func (r *record) validate() error {
	n := len(r.Nanoseconds)
	switch {
	case n < fewestSamples:
		return fmt.Errorf("it has %d samples, and needs at least %d", n, fewestSamples)
	case len(r.Allocations) != n || len(r.Bytes) != n || r.isRelative() && len(r.Reference) != n:
		return errors.New("its lists of samples differ in length")
	case slices.Min(slices.Concat(r.Nanoseconds, r.Reference)) <= 0 || slices.Min(slices.Concat(r.Allocations, r.Bytes)) < 0:
		return errors.New("it has a negative sample, or a time of 0")
	}
	return nil
}

// fits refuses a run that cannot be compared with r.
func (r *record) fits(opts Options) error {
	switch {
	case r.Name != "" && opts.Name != "" && r.Name != opts.Name:
		return fmt.Errorf("the baseline is of %s, and this is %s", r.Name, opts.Name)
	case r.isRelative() && opts.Reference == nil:
		return errors.New("the baseline is relative to a reference, and this run is not")
	case !r.isRelative() && opts.Reference != nil:
		return errors.New("this run is relative to a reference, and the baseline is not")
	}
	return nil
}

func read(path string) (*record, error) {
	data, err := fileKind.Read(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

func parse(name string, data []byte) (*record, error) {
	r := new(record)
	if err := fileKind.Parse(name, data, r); err != nil {
		return nil, err
	}
	if err := r.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func (r *record) write(path string) error {
	data, err := jsonfile.Encode(r)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return jsonfile.Write(path, data)
}
