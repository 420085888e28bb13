package export

import "io"

// An output is a buffer that encoders append to, in front of a writer.
type output struct {
	w   io.Writer
	b   []byte
	err error // the writer's first
}

// spill empties the buffer if it has grown large.
func (o *output) spill() error {
	if len(o.b) < 1<<16 {
		return o.err
	}
	return o.flush()
}

func (o *output) flush() error {
	if o.err == nil {
		_, o.err = o.w.Write(o.b)
	}
	o.b = o.b[:0]
	return o.err
}
