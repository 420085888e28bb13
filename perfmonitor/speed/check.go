package speed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"

	"github.com/systole/systole/internal/terminal"
)

// Options configure [Gate] and [Check]. The zero Options are sound.
type Options struct {
	// Reference, if set, is timed in turn with the workload, and the gate holds the
	// ratio of the two. The baseline then survives a busier or a different machine.
	// It should be work of a like kind that never changes, such as [Standard].
	Reference func()
	// Time and Allocations are the shares by which a run may be worse; if zero, 0.2
	// and 0.05.
	Time, Allocations float64
	// Samples is how many timings to take, at least 8; if zero, 20.
	Samples int
	// Name, if set, says what is run. The baseline of another name is refused.
	Name string
	// Update writes the baseline instead of comparing with it.
	Update bool
}

const (
	defaultTime        = 0.2
	defaultAllocations = 0.05
	defaultSamples     = 20
	fewestSamples      = 8 // fewer could hardly be told apart from noise
	// attempts is how often in a row a run must be worse. Samples taken together
	// share their noise, which no test on them alone can see.
	attempts = 3
)

func (o Options) withDefaults() (Options, error) {
	o.Time = cmp.Or(o.Time, defaultTime)
	o.Allocations = cmp.Or(o.Allocations, defaultAllocations)
	o.Samples = cmp.Or(o.Samples, defaultSamples)
	for _, share := range []float64{o.Time, o.Allocations} {
		if !(share > 0) || math.IsInf(share, 0) {
			return o, fmt.Errorf("a tolerance must be a finite number and not negative, but one is %v", share)
		}
	}
	if o.Samples < fewestSamples {
		return o, fmt.Errorf("%d samples are too few to tell a change from noise; take at least %d", o.Samples, fewestSamples)
	}
	return o, nil
}

// An Outcome says how a run compares with its baseline.
type Outcome struct {
	Failed  bool `json:"failed"`
	Updated bool `json:"updated"`
	// Changes has an entry for each quantity, unless the baseline was updated.
	Changes []Change `json:"changes,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Figures Figures  `json:"figures,omitempty"` // of the workload's last run

	// After a failure, Profile is the path of a CPU profile of the workload, and
	// Hottest are the functions that it spent most time in.
	Profile string     `json:"profile,omitempty"`
	Hottest []Function `json:"hottest,omitempty"`
}

// String describes o in a few lines.
func (o *Outcome) String() string {
	var lines []string
	for _, c := range o.Changes {
		lines = append(lines, c.String())
	}
	for _, note := range o.Notes {
		lines = append(lines, "note: "+note)
	}
	if len(o.Hottest) > 0 {
		lines = append(lines, "the hottest functions:")
	}
	for _, f := range o.Hottest {
		lines = append(lines, fmt.Sprintf("%6.1f%%  %s", 100*f.Share, f.Name))
	}
	if o.Profile != "" {
		lines = append(lines, "for more: go tool pprof "+o.Profile)
	}
	return terminal.EscapeLines(strings.Join(lines, "\n"))
}

// Check times work and compares it with the baseline at path. Nothing else in the
// process should be running, since its allocations would count.
//
// A run fails if a quantity is worse than the baseline by more than its tolerance,
// beyond what noise explains, in each of three attempts. Check then keeps a CPU
// profile in a new folder under $SYSTOLE_KEEP, or else under the system's
// temporary folder.
func Check(ctx context.Context, path string, opts Options, work Workload) (*Outcome, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	if work == nil {
		return nil, errors.New("there is no workload to run")
	}
	// An update reads the file too, so as not to replace one of another kind.
	want, err := read(path)
	if opts.Update && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return update(ctx, path, opts, work)
	}
	if err != nil {
		return nil, err
	}
	if err := want.fits(opts); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	outcome, err := decide(want, opts, func() (*record, error) { return measure(ctx, opts, work, want.Runs) })
	if err != nil || !outcome.Failed {
		return outcome, err
	}
	if err := outcome.profile(ctx, work); err != nil {
		outcome.Notes = append(outcome.Notes, "there is no profile: "+err.Error())
	}
	return outcome, ctx.Err()
}

func update(ctx context.Context, path string, opts Options, work Workload) (*Outcome, error) {
	opts.Samples *= attempts // every later run is held to these
	got, err := measure(ctx, opts, work, 0)
	if err == nil {
		err = got.write(path)
	}
	if err != nil {
		return nil, err
	}
	return &Outcome{Updated: true, Figures: got.Figures}, nil
}
