package trace

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// A Reader reads a trace. Its methods may be called from several goroutines at
// once, and each pass over the events is independent of the others.
//
// A cut or damaged trace still opens, if its first 16 bytes are there. Every
// method that reads from it gives all that is sound, and an error that wraps
// [ErrTruncated] or [ErrDamaged]. Only [Reader.Verify] looks at every chunk.
type Reader struct {
	src  io.ReaderAt
	size int64
	path string
	file io.Closer

	chunks []chunk
	lanes  []lane // by writer
	series []Series
	info   Info
	faults faults // found on opening
}

// A lane is the event chunks of one writer, in order.
type lane struct {
	chunks []*chunk
	valued bool // whether any of them has a value
}

// Open opens the trace in a file. The caller closes it.
func Open(path string) (*Reader, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: path, Err: errors.New("a trace must be a regular file")}
	} else if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		pathErr.Op = "open"
	}
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{src: f, size: info.Size(), path: path, file: f}
	if err := r.open(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return r, nil
}

// NewReader opens the trace in the first size bytes of src.
func NewReader(src io.ReaderAt, size int64) (*Reader, error) {
	r := &Reader{src: src, size: max(size, 0)}
	if err := r.open(); err != nil {
		return nil, err
	}
	return r, nil
}

// Close closes the file that [Open] opened.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

func (r *Reader) open() error {
	if err := r.checkPreamble(); err != nil {
		return err
	}
	var indexed bool
	r.chunks, indexed = r.listByIndex()
	if !indexed {
		r.chunks = r.listByScan()
	}
	lanes := map[uint32]*lane{}
	defined := map[int]Series{}
	var buffer []uint64
	for i := range r.chunks {
		c := &r.chunks[i]
		var decode func([]byte) bool
		switch {
		case c.typ >= chunkOptional && c.sequence > 0:
		case c.typ == 0 || c.typ > chunkEnd || c.codec != 0:
			return r.fault(c.offset, ErrNewer, "it has a chunk of type %d and codec %d, unknown to this reader", c.typ, c.codec)
		case (c.typ == chunkRun) != (c.sequence == 0):
			r.faults.add(r.fault(c.offset, ErrDamaged, "the run belongs in the first chunk and no other"))
		case c.typ == chunkEvents:
			r.addEvents(lanes, c)
		case c.typ == chunkSeries:
			decode = func(b []byte) bool { return decodeSeries(defined, b) }
		case c.typ == chunkRun:
			decode = r.decodeRun
		case c.typ == chunkLoss:
			decode = r.decodeLoss
		case c.typ == chunkEnd:
			decode = r.decodeEnd
		case c.typ == chunkIndex && !indexed:
			decode = func([]byte) bool { return true } // to report its damage
		}
		if decode != nil {
			r.decodeChunk(c, &buffer, &r.faults, decode)
		}
	}
	for _, writer := range slices.Sorted(maps.Keys(lanes)) {
		r.lanes = append(r.lanes, *lanes[writer])
	}
	r.placeSeries(defined)
	r.info.Format = formatVersion
	r.info.Bytes = r.size
	r.info.Writers = len(r.lanes)
	r.info.settle(r.faults.err())
	return nil
}

func (r *Reader) addEvents(lanes map[uint32]*lane, c *chunk) {
	l := cmp.Or(lanes[c.writer], new(lane))
	if !c.plausible() || len(l.chunks) > 0 && !c.follows(&l.chunks[len(l.chunks)-1].header) {
		r.faults.add(r.fault(c.offset, ErrDamaged, "a chunk's header contradicts itself"))
		return
	}
	lanes[c.writer], l.chunks = l, append(l.chunks, c)
	l.valued = l.valued || c.events() > c.marks()
	r.info.addChunk(&c.header)
}

func (i *Info) addChunk(h *header) {
	if i.Events.Total() == 0 {
		i.Ticks = h.ticks
	}
	i.Ticks = TickRange{min(i.Ticks.First, h.ticks.First), max(i.Ticks.Last, h.ticks.Last)}
	i.Events.add(&h.counts)
}

func (r *Reader) decodeChunk(c *chunk, buffer *[]uint64, found *faults, decode func(payload []byte) bool) {
	if payload, err := r.readPayload(c, buffer); err != nil {
		found.add(err)
	} else if !decode(payload) {
		found.add(r.fault(c.offset, ErrDamaged, "a chunk of type %d is malformed", c.typ))
	}
}

// eachPayload decodes the sound chunks of one type.
func (r *Reader) eachPayload(typ chunkType, decode func(payload []byte) bool) error {
	found := r.openingFaults()
	var buffer []uint64
	for i := range r.chunks {
		if c := &r.chunks[i]; c.typ == typ {
			r.decodeChunk(c, &buffer, found, decode)
		}
	}
	return found.err()
}

func (r *Reader) openingFaults() *faults {
	return &faults{slices.Clone(r.faults.first), r.faults.more}
}

func (r *Reader) decodeRun(payload []byte) bool {
	rec, err := parseRun(payload)
	if err != nil {
		return false
	}
	r.info.Run, r.info.Filter = rec.Run, rec.Filter
	return true
}

func (r *Reader) decodeLoss(payload []byte) bool {
	var l Loss
	if json.Unmarshal(payload, &l) != nil {
		return false
	}
	r.info.Losses = append(r.info.Losses, l)
	r.info.Events.Lost += l.Events
	return true
}

func (r *Reader) decodeEnd(payload []byte) bool {
	if len(payload) != endSize || !statusNames.valid(Status(payload[8])) {
		return false
	}
	r.info.Status = Status(payload[8])
	return true
}

// placeSeries lists the series by id. Where damage took definitions, gaps
// remain, though no more than the file has had room to define.
func (r *Reader) placeSeries(defined map[int]Series) {
	for _, id := range slices.Sorted(maps.Keys(defined)) {
		gap := id - len(r.series)
		if gap > 0 && len(r.faults.first) == 0 {
			r.faults.add(r.fault(r.size, ErrDamaged, "series %d is never defined", len(r.series)))
		}
		if gap > 0 && int64(id) > r.size/minSeriesBytes {
			return
		}
		r.series = append(append(r.series, make([]Series, gap)...), defined[id])
	}
}

func (r *Reader) lookup(id uint64) *Series {
	if id >= uint64(len(r.series)) || r.series[id] == (Series{}) {
		return nil
	}
	return &r.series[id]
}

// Info summarizes the trace from its index, without reading the events.
// [Reader.Verify] also looks for damage inside them.
func (r *Reader) Info() Info { return r.info }

// Series returns every series of the trace; the caller must not change them.
// One whose definition was lost to damage is zero, and has no rows.
func (r *Reader) Series() []Series { return r.series }

// Tally returns the counts stored with the trace, or nil if it has none.
func (r *Reader) Tally() (*Tally, error) {
	var t *Tally
	err := r.eachPayload(chunkTally, func(payload []byte) bool {
		t = cmp.Or(t, new(Tally))
		return decodeTally(t, payload)
	})
	return t, err
}

// Verify reads and checks every byte of the trace. Its Info counts only the
// events that can be read, and is Complete only if the error is nil.
func (r *Reader) Verify() (Info, error) {
	info, found := r.info, r.openingFaults()
	info.Events, info.Ticks = EventCounts{Lost: info.Events.Lost}, TickRange{}
	for i := range r.lanes {
		c := r.newCursor(i, &Filter{}, found)
		for c.loadNext() {
			if c.decoder.skip() == nil {
				info.addChunk(c.decoder.header)
			}
			c.endChunk()
		}
	}
	var buffer []uint64
	var ops operationLog
	for i := range r.chunks {
		switch c := &r.chunks[i]; {
		case c.typ == chunkTally:
			r.decodeChunk(c, &buffer, found, func(b []byte) bool { return decodeTally(new(Tally), b) })
		case c.typ == chunkOperation:
			r.decodeChunk(c, &buffer, found, ops.decode)
		case c.typ >= chunkOptional:
			r.decodeChunk(c, &buffer, found, func([]byte) bool { return true })
		}
	}
	err := found.err()
	info.settle(err)
	return info, err
}
