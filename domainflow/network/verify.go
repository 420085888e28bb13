package network

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/internal/words"
)

const (
	defaultMemoryLimit = 8 << 30
	// sharedBytes is for the tensors of layers that run at once. A layer that needs more runs alone.
	sharedBytes = 384 << 20
	// maxWorkers is what one run can take.
	maxWorkers = 256
)

// VerifyOptions are the options of [Network.Verify]. The zero value works.
type VerifyOptions struct {
	Seed uint64 // of the data, as in [domainflow.Config]
	// MemoryLimit refuses a layer that needs more bytes than this. The default is 8 GiB.
	MemoryLimit int64
	// Progress, if set, is called now and then, by one goroutine at a time, with the products done and in all.
	Progress func(done, total int64)
}

// A MismatchError is an output of a simulation that differs from the direct computation.
type MismatchError struct {
	Image, Y, X, Filter int
	Got, Want           int64
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("filter %d at pixel (%d,%d) of image %d is %d in the simulation, but %d by direct computation",
		e.Filter, e.Y, e.X, e.Image, e.Got, e.Want)
}

// Verify is [Network.Estimate] that also simulates every value of every layer,
// on all cores. Each layer has random inputs of its own. Its outputs must be those
// of a direct computation, or the error wraps a [*MismatchError].
func (n *Network) Verify(ctx context.Context, d Design, opts VerifyOptions) (*Report, error) {
	r, err := n.Estimate(ctx, d)
	if err != nil {
		return nil, err
	}
	opts.MemoryLimit = cmp.Or(opts.MemoryLimit, defaultMemoryLimit)
	for _, l := range n.Layers {
		if bytes := l.tensorBytes(); bytes > float64(opts.MemoryLimit) {
			return nil, n.blame(l, fmt.Errorf("its values take %s, and the memory limit is %s", words.Size(bytes), words.Size(opts.MemoryLimit)))
		}
	}

	v := &verification{VerifyOptions: opts, design: r.Design, total: r.MACs}
	cores := min(runtime.GOMAXPROCS(0), maxWorkers)
	free := semaphore.NewWeighted(int64(cores))
	group, running := errgroup.WithContext(ctx)
	for _, i := range longestFirst(r.Layers) {
		l := n.Layers[i]
		expected := r.Layers[i].Figures
		workers := v.coresFor(l, expected.MACs, cores)
		if free.Acquire(running, int64(workers)) != nil {
			break
		}
		group.Go(task.Guard(func() error {
			defer free.Release(int64(workers))
			return n.blame(l, v.simulate(running, l, expected, workers))
		}))
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return r, nil
}

// longestFirst orders layers so that no core is left alone with a long one at the end.
func longestFirst(layers []LayerReport) []int {
	order := make([]int, len(layers))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(layers[j].MACs, layers[i].MACs) })
	return order
}

// tensorBytes is about what a simulation of the layer keeps of its inputs and outputs.
func (l Layer) tensorBytes() float64 {
	const (
		inputBytes  = 8 + 1     // the run's, and the direct computation's
		outputBytes = 8 + 1 + 8 // the value, whether it is written, and when
	)
	l = l.withDefaults()
	inputs := volume(l.Batch, l.Height, l.Width, l.Channels) + volume(l.FilterHeight, l.FilterWidth, l.groupChannels(), l.Filters)
	return inputs*inputBytes + volume(l.Batch, l.outputHeight(), l.outputWidth(), l.Filters)*outputBytes
}

// A verification is the state that the layers of one call of Verify share.
type verification struct {
	VerifyOptions
	design Design
	total  int64 // products

	mu   sync.Mutex
	done int64
}

// coresFor gives a layer its share of the cores by its work or its memory. Most
// get one, since layers side by side never wait for each other as workers do.
func (v *verification) coresFor(l Layer, macs int64, cores int) int {
	byWork := math.Floor(float64(cores) * (float64(macs) / float64(v.total)))
	byMemory := math.Ceil(float64(cores) * l.tensorBytes() / sharedBytes)
	return int(min(max(byWork, byMemory), float64(cores)))
}

func (v *verification) simulate(ctx context.Context, l Layer, expected Figures, workers int) error {
	program, err := l.Program(v.design)
	if err != nil {
		return err
	}
	config := v.design.Config()
	config.Seed = v.Seed
	config.MemoryLimit = v.MemoryLimit
	config.Workers = workers
	config.Progress = v.progressOf(expected.MACs)
	plan, err := program.Plan(config)
	if err != nil {
		return err
	}
	result, err := plan.Run(ctx, nil)
	if err != nil {
		return err
	}
	if result.Cycles != expected.Cycles {
		return fmt.Errorf("a bug in systole: the simulation took %d cycles, and the estimate is %d", result.Cycles, expected.Cycles)
	}
	return l.compare(ctx, plan, result)
}

// progressOf returns what adds one layer's progress to that of the whole.
func (v *verification) progressOf(macs int64) func(done, total int64) {
	if v.Progress == nil {
		return nil
	}
	var counted int64
	return func(done, total int64) {
		v.mu.Lock()
		defer v.mu.Unlock()
		now := int64(float64(macs) * (float64(done) / float64(total)))
		v.done += now - counted
		counted = now
		v.Progress(v.done, v.total)
	}
}

// compare holds the outputs of a run of the layer's program to a direct computation on the plan's inputs.
func (l Layer) compare(ctx context.Context, plan *domainflow.Plan, result *domainflow.Result) error {
	c := convolution{l.withDefaults(), narrow(plan.Input("ifmap")), narrow(plan.Input("filter"))}
	return c.compare(result.Outputs["result"].Ints, ctx.Err)
}

// narrow returns the elements of a random input, which are floats that an int8 holds.
func narrow(t *tensor.Tensor) []int8 {
	elements := make([]int8, len(t.Floats))
	for i, x := range t.Floats {
		elements[i] = int8(x)
	}
	return elements
}
