package trace

import (
	"encoding/binary"
	"hash/crc32"
)

// The bytes of a trace file are specified in docs/format.md.
const (
	formatVersion = 2
	fileMagic     = "\x89DFT\r\n\x1a\n"
	preambleSize  = 16 // magic, version, checksum

	chunkMagic = "DFTc"
	headerSize = 100
	maxPayload = 1 << 26
	endSize    = 16 // the payload of the last chunk

	maxSeries = 1 << 24
	maxWidth  = 4 * MaxRank // the coordinates of an event

	// The most that one record holds.
	maxRows, maxRowEvents, maxBlockEvents = 1 << 12, 1 << 12, 1 << 16

	// A group's memo has at most maxMemo bytes, and at most memoPerByte for each byte
	// of values that the group has stored, so a small file cannot claim a large one.
	maxMemo            = 1 << 25
	memoPerByte        = 32
	memoPerByteFormat1 = 8
)

type chunkType uint8

const (
	chunkRun chunkType = iota + 1
	chunkSeries
	chunkEvents
	chunkOperation
	chunkLoss
	chunkTally
	chunkIndex
	chunkEnd

	// chunkOptional and later types may be passed over by a reader that does not know them.
	chunkOptional chunkType = 128
)

// The low bits of a record's first number are its form; the rest is its series.
const (
	formRepeat = 0 // one event, as far from the last as that was from the one before
	formSingle = 1 // one event
	formJob    = 2 // a mark with a job
	formChild  = 3 // a mark with a job and its parent
	formBlock  = 4
	formCoding = 5 // how the values of the series' next single events are stored

	formBits = 3
	formMask = 1<<formBits - 1
)

// Format 1 has only the first two forms, and these.
const (
	formRow    = 2 // several events, with the steps of the series' last row
	formNewRow = 3 // several, with new steps
	rowViaMemo = 4 // added to either
)

// The flags of a block say which fields follow them, and how its values are stored.
const (
	hasMove = 1 << iota
	hasShape
	hasStep
	hasRowStep
	isWide
	usesMemo
	hasMargins

	knownFlags = 1<<iota - 1
)

// A coding is how the value of a single event is stored.
type coding uint8

const (
	codingOwn     coding = iota // in the cell of its type
	codingWide                  // in 64 bits
	codingUnknown               // not at all, since it is unknown
)

var le = binary.LittleEndian

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// A header frames a chunk. The fields from writer on are zero except for events.
type header struct {
	typ      chunkType
	codec    uint8
	revision uint8  // the format's version less one, so that a chunk decodes without the preamble
	file     uint64 // the same throughout a file
	sequence uint64 // counts a file's chunks from 0
	length   uint32 // of the payload
	sum      uint32 // of the payload

	writer uint32
	memo   uint32 // the size of memo that the records need; 0 if they stand alone
	number uint64 // counts a writer's chunks from 0
	group  uint64 // the number of the chunk at which the memo was last cleared
	ticks  TickRange
	counts [numKinds]uint32
	values uint32 // the size of those stored in the payload
}

// unit returns the bytes that memo and values count in.
func (h *header) unit() int64 {
	if h.revision == 0 {
		return wideSize
	}
	return 1
}

func (h *header) memoBytes() int64 { return h.unit() * int64(h.memo) }

func (h *header) valueBytes() int64 { return h.unit() * int64(h.values) }

// earned reports whether a group that has stored so many bytes may have h's memo.
func (h *header) earned(stored int64) bool {
	if h.revision == 0 {
		return h.memoBytes() <= memoPerByteFormat1*stored
	}
	return h.memoBytes() <= memoPerByte*stored
}

func (h *header) version() int { return min(int(h.revision)+1, formatVersion) }

func (h *header) events() uint64 {
	var c EventCounts
	c.add(&h.counts)
	return c.Total()
}

func (h *header) marks() uint64 { return uint64(h.counts[Arrival]) + uint64(h.counts[Completion]) }

// plausible reports whether the header of a chunk of events agrees with itself.
func (h *header) plausible() bool {
	records := int64(h.length) - h.valueBytes()
	return records > 0 && h.events() > 0 && h.events() <= maxBlockEvents*uint64(records) &&
		h.group <= h.number && h.memoBytes() <= maxMemo && h.ticks.First <= h.ticks.Last
}

// follows reports whether h can come after an earlier chunk of its writer.
// Groups never interleave, so no chunk is replayed twice for the memo.
func (h *header) follows(earlier *header) bool {
	return h.number > earlier.number && (h.group == earlier.group || h.group > earlier.number)
}

func (h *header) put(b []byte) {
	b = append(append(b[:0], chunkMagic...), byte(h.typ), h.codec, h.revision, 0)
	b = le.AppendUint64(le.AppendUint64(b, h.file), h.sequence)
	b = le.AppendUint32(le.AppendUint32(b, h.length), h.sum)
	b = le.AppendUint32(le.AppendUint32(b, h.writer), h.memo)
	b = le.AppendUint64(le.AppendUint64(b, h.number), h.group)
	b = le.AppendUint64(le.AppendUint64(b, h.ticks.First), h.ticks.Last)
	for _, n := range h.counts {
		b = le.AppendUint32(b, n)
	}
	b = le.AppendUint32(b, h.values)
	le.PutUint32(b[len(b):headerSize], checksum(b))
}

func parseHeader(b []byte) (h header, ok bool) {
	if len(b) < headerSize || string(b[:4]) != chunkMagic || le.Uint32(b[96:]) != checksum(b[:96]) {
		return header{}, false
	}
	h = header{
		typ: chunkType(b[4]), codec: b[5], revision: b[6],
		file: le.Uint64(b[8:]), sequence: le.Uint64(b[16:]),
		length: le.Uint32(b[24:]), sum: le.Uint32(b[28:]),
		writer: le.Uint32(b[32:]), memo: le.Uint32(b[36:]),
		number: le.Uint64(b[40:]), group: le.Uint64(b[48:]),
		ticks:  TickRange{le.Uint64(b[56:]), le.Uint64(b[64:])},
		values: le.Uint32(b[92:]),
	}
	for i := range h.counts {
		h.counts[i] = le.Uint32(b[72+4*i:])
	}
	return h, h.length <= maxPayload
}

func preamble(version uint32) []byte {
	b := le.AppendUint32([]byte(fileMagic), version)
	return le.AppendUint32(b, checksum(b))
}
