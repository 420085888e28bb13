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
//
// A Reader from [Follow] holds the trace so far, and takes in more only during
// [Reader.Wait], beside which no other method may run.
type Reader struct {
	src  io.ReaderAt
	size int64
	path string
	file io.Closer

	chunks []*chunk
	events []*chunk // those of the lanes, in the file's order
	lanes  []lane   // in order of writer
	series []Series
	strays map[int]Series // definitions that come after a missing one
	closed map[int]bool   // writers, if the trace lacks its end
	info   Info
	faults faults  // found on opening
	growth *growth // nil unless the trace may still grow
}

// A lane is the event chunks of one writer, in order.
type lane struct {
	writer uint32
	chunks []*chunk
	valued bool // whether any of them has a value
}

// Open opens the trace in a file. The caller closes it.
func Open(path string) (*Reader, error) {
	info, err := statTrace(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("a trace must be a regular file")}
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

// statTrace is os.Stat, with an error that speaks of opening.
func statTrace(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		pathErr.Op = "open"
	}
	return info, err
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
	return r.openFinished()
}

func (r *Reader) openFinished() error {
	chunks, indexed := r.listByIndex()
	if !indexed {
		chunks = newChunkScanner(r).rest()
	}
	err := r.absorb(chunks, indexed)
	r.finish()
	return err
}

// absorb takes in the next chunks of the file.
func (r *Reader) absorb(chunks []chunk, indexed bool) error {
	newLanes := map[uint32]*lane{}
	var buffer []uint64
	var unknown error
	for i := 0; i < len(chunks) && unknown == nil; i++ {
		c := &chunks[i]
		r.chunks = append(r.chunks, c)
		var decode func([]byte) bool
		switch {
		case c.typ == chunkClosed && c.sequence > 0 && !indexed:
			decode = r.decodeClosed
		case c.typ >= chunkOptional && c.sequence > 0:
		case c.typ == 0 || c.typ > chunkEnd || c.codec != 0:
			unknown = r.fault(c.offset, ErrNewer, "it has a chunk of type %d and codec %d, unknown to this reader", c.typ, c.codec)
		case c.revision >= formatVersion:
			unknown = r.fault(c.offset, ErrNewer, "it has a chunk of format version %d, unknown to this reader", int(c.revision)+1)
		case (c.typ == chunkRun) != (c.sequence == 0):
			r.faults.add(r.fault(c.offset, ErrDamaged, "the run belongs in the first chunk and no other"))
		case c.typ == chunkEvents:
			r.addEvents(newLanes, c)
		case c.typ == chunkSeries:
			unknown = r.absorbSeries(c, &buffer)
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
	for _, l := range newLanes {
		r.lanes = append(r.lanes, *l)
	}
	if len(newLanes) > 0 {
		slices.SortFunc(r.lanes, func(a, b lane) int { return cmp.Compare(a.writer, b.writer) })
	}
	r.info.Bytes = r.size
	r.info.Writers = len(r.lanes)
	return unknown
}

// absorbSeries returns an error only if a newer version wrote the chunk.
func (r *Reader) absorbSeries(c *chunk, buffer *[]uint64) (newer error) {
	r.decodeChunk(c, buffer, &r.faults, func(payload []byte) bool {
		if r.decodeSeries(payload) {
			return true
		}
		name, found := unknownName(payload)
		if found {
			newer = r.fault(c.offset, ErrNewer, "%v", name)
		}
		return found
	})
	return newer
}

// finish follows the last chunk that the file will have.
func (r *Reader) finish() {
	r.growth = nil
	r.placeStrays()
	r.info.settle(r.faults.err())
}

// laneOf returns the place of a writer's lane, if it has one.
func (r *Reader) laneOf(writer uint32) (int, bool) {
	return slices.BinarySearchFunc(r.lanes, writer, func(l lane, writer uint32) int { return cmp.Compare(l.writer, writer) })
}

func (r *Reader) addEvents(newLanes map[uint32]*lane, c *chunk) {
	l := newLanes[c.writer]
	if at, ok := r.laneOf(c.writer); ok {
		l = &r.lanes[at]
	}
	if !c.plausible() || l != nil && !c.follows(&l.chunks[len(l.chunks)-1].header) {
		r.faults.add(r.fault(c.offset, ErrDamaged, "a chunk's header contradicts itself"))
		return
	}
	if l == nil {
		l = &lane{writer: c.writer}
		newLanes[c.writer] = l
	}
	l.chunks = append(l.chunks, c)
	l.valued = l.valued || c.events() > c.marks()
	r.events = append(r.events, c)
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
	for _, c := range r.chunks {
		if c.typ == typ {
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

// decodeSeries takes in a chunk of definitions. Those that follow on from the
// series so far join them, and any others wait among the strays.
func (r *Reader) decodeSeries(payload []byte) bool {
	defined := map[int]Series{}
	sound := decodeSeries(defined, payload)
	for _, id := range slices.Sorted(maps.Keys(defined)) {
		if !r.define(id, defined[id]) {
			return false
		}
	}
	return sound
}

// define reports whether a definition agrees with any earlier one.
func (r *Reader) define(id int, s Series) bool {
	if id < len(r.series) {
		return r.series[id] == s
	}
	if stray, ok := r.strays[id]; ok && stray != s {
		return false
	}
	switch {
	case id == len(r.series):
		r.series = append(r.series, s)
		delete(r.strays, id)
	case r.strays == nil:
		r.strays = map[int]Series{id: s}
	default:
		r.strays[id] = s
	}
	return true
}

// placeStrays lists the remaining series by id. Where damage took definitions,
// gaps remain, though no more than the file has had room to define.
func (r *Reader) placeStrays() {
	for _, id := range slices.Sorted(maps.Keys(r.strays)) {
		gap := id - len(r.series)
		if gap > 0 && len(r.faults.first) == 0 {
			r.faults.add(r.fault(r.size, ErrDamaged, "series %d is never defined", len(r.series)))
		}
		if gap > 0 && int64(id) > r.size/minSeriesBytes {
			break
		}
		r.series = append(append(r.series, make([]Series, gap)...), r.strays[id])
	}
	r.strays = nil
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
	for _, m := range r.info.Run.Mappings {
		if t != nil && m.ShareArray {
			t.SharedBy = append(t.SharedBy, m.Domain)
		}
	}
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
	for _, c := range r.chunks {
		switch {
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
	info.Complete = info.Complete && !r.Growing()
	return info, err
}
