package replay

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/systole/systole/trace"
)

// A batch is some consecutive points. One goroutine fills it with numbers, and
// then any other can turn those into text.
type batch struct {
	points   Points
	maxBytes int    // of its text
	text     []byte // the lines of the summary at first, and all once encoded
	groups   []lineGroup
	coords   []int32 // the start and the step of each lineGroup
	values   []uint64

	packed bytes.Buffer // the text under gzip
	ready  chan error   // says that a worker is done with it
}

// A lineGroup is a segment whose numbers have been copied into a batch.
type lineGroup struct {
	template *template
	tick     uint64
	repeat   int64 // the tag that keeps it apart from others of its tick
	offset   int64 // the nanoseconds from its tick to its first event
	events   int32
	payload  payload
}

func (b *batch) reset() {
	*b = batch{
		text: b.text[:0], groups: b.groups[:0], coords: b.coords[:0], values: b.values[:0],
		packed: b.packed, ready: b.ready,
	}
}

// A batcher cuts a plan's points into batches, which it takes from a fixed set
// so that memory stays constant.
type batcher struct {
	ctx                context.Context
	maxLines, maxBytes int
	free               chan *batch // to which the consumer returns them
	full               func(*batch) error
	current            *batch
	scratch            [maxWidth]int32
}

func newBatcher(ctx context.Context, batches, maxLines, maxBytes int, full func(*batch) error) *batcher {
	c := &batcher{ctx: ctx, maxLines: maxLines, maxBytes: maxBytes, free: make(chan *batch, batches), full: full}
	for range batches {
		c.free <- &batch{ready: make(chan error, 1)}
	}
	return c
}

// run passes on all the points of a plan.
func (c *batcher) run(p *plan) error {
	if p.following {
		return follow(c, p)
	}
	if err := p.summarize(c.addLine); err != nil {
		return err
	}
	if err := p.eachInterval(c.ctx, &summarizer{plan: p, emit: c.addLine}); err != nil {
		return err
	}
	fault, err := p.walk(c.ctx, true, func(s *segment) error { return c.addEvents(p, s) })
	if err == nil {
		err = c.flush()
	}
	p.fault = cmp.Or(p.fault, fault) // the file may have changed since the survey
	return err
}

func (c *batcher) addEvents(p *plan, s *segment) error {
	for lo := 0; lo < len(s.values); {
		n, err := c.room(s.template.maxBytes)
		if err != nil {
			return err
		}
		lane, offset, fit := p.position(s, lo)
		part := s.slice(lo, lo+min(n, fit), &c.scratch)
		c.current.add(&part, lane, offset)
		lo += len(part.values)
	}
	return nil
}

// room returns how many lines of a size fit in the current batch, at least one.
func (c *batcher) room(size int) (int, error) {
	if b := c.current; b != nil {
		if n := min(c.maxLines-int(b.points.Total()), (c.maxBytes-b.maxBytes)/size); n > 0 {
			return n, nil
		}
		if err := c.flush(); err != nil {
			return 0, err
		}
	}
	select {
	case c.current = <-c.free:
		c.current.reset()
		return max(min(c.maxLines, c.maxBytes/size), 1), nil
	case <-c.ctx.Done():
		return 0, context.Cause(c.ctx)
	}
}

func (c *batcher) flush() error {
	b := c.current
	c.current = nil
	if b == nil {
		return nil
	}
	return c.full(b)
}

func (c *batcher) addLine(line []byte) error {
	if _, err := c.room(len(line)); err != nil {
		return err
	}
	b := c.current
	b.text = append(b.text, line...)
	b.points.Summary++
	b.maxBytes += len(line)
	return nil
}

func (b *batch) add(s *segment, repeat, offset int64) {
	b.groups = append(b.groups, lineGroup{s.template, s.tick, repeat, offset, int32(len(s.values)), s.payload})
	b.coords = append(append(b.coords, s.start...), s.step...)
	b.values = append(b.values, s.values...)
	b.points.Events += int64(len(s.values))
	b.maxBytes += len(s.values) * s.template.maxBytes
}

// encode appends the lines of the batch's events to its text.
func (b *batch) encode(p *plan) {
	text, coords, values := slices.Grow(b.text, b.maxBytes-len(b.text)), b.coords, b.values
	for i := range b.groups {
		c := &b.groups[i]
		width := c.template.width()
		text = c.appendLines(text, p, coords[:width], coords[width:2*width], values[:c.events])
		coords, values = coords[2*width:], values[c.events:]
	}
	b.text = text
}

// appendLines is the event path. It uses up the coordinates in at.
func (c *lineGroup) appendLines(text []byte, p *plan, at, step []int32, values []uint64) []byte {
	t := c.template
	time, sub := p.place(c.tick)
	time += c.offset
	var timeStep int64
	if p.Schema == Compact {
		timeStep = 1
	}
	for _, bits := range values {
		for i := range t.holes {
			h := &t.holes[i]
			text = append(text, h.before...)
			switch {
			case h.fill >= 0:
				text = appendInt(text, int64(at[h.fill]))
			case h.fill == fillTick:
				text = appendInt(text, int64(c.tick))
			case h.fill == fillRepeat && c.repeat > 0:
				text = appendTag(text, t.repeatKey, c.repeat)
			case h.fill == fillSub && sub > 0:
				text = appendTag(text, keySub, sub)
			}
		}
		text = append(text, t.rest...)
		switch {
		case !t.shape.Kind.HasValue():
			text = c.payload.appendIDs(text)
		case c.payload.unknown:
			text = appendValue(text, trace.Unknown())
		default:
			text = appendValue(text, c.payload.valueType.Value(bits))
		}
		text = append(appendInt(append(text, ' '), time), '\n')
		time += timeStep
		advance(at, step)
	}
	return text
}

func appendTag(text []byte, key string, n int64) []byte {
	text = append(append(text, ','), key...)
	return appendInt(append(text, '='), n)
}

// appendInt is strconv.AppendInt, but quicker for the small numbers that most coordinates are.
func appendInt(text []byte, x int64) []byte {
	switch u := uint64(x); {
	case u < 10:
		return append(text, '0'+byte(u))
	case u < 100:
		return append(text, '0'+byte(u/10), '0'+byte(u%10))
	case u < 1000:
		return append(text, '0'+byte(u/100), '0'+byte(u/10%10), '0'+byte(u%10))
	}
	return strconv.AppendInt(text, x, 10)
}

// appendIDs appends a mark's ids, as strings since they may pass int64.
func (p *payload) appendIDs(text []byte) []byte {
	if p.hasJob {
		text = append(strconv.AppendUint(append(text, ","+keyJob+`="`...), p.job, 10), '"')
	}
	if p.hasParent {
		text = append(strconv.AppendUint(append(text, ","+keyParent+`="`...), p.parent, 10), '"')
	}
	return text
}

// appendValue appends the field for a value. Each field has one type for good,
// since a server refuses a second. InfluxDB 1 has no unsigned type.
func appendValue(text []byte, v trace.Value) []byte {
	switch {
	case v.Type() == trace.Uint64:
		return append(v.Append(append(text, keyUint+`="`...)), '"')
	case v.IsInt():
		return append(appendInt(append(text, keyInt+"="...), int64(v.Bits())), 'i')
	case v.IsFinite():
		return v.Append(append(text, keyValue+"="...))
	}
	return append(v.Append(append(text, keyNonFinite+`="`...)), '"')
}
