package trace_test

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// Tests take files apart and forge them with the figures of docs/format.md.
const (
	preambleSize, headerSize = 16, 100

	typeRun, typeSeries, typeEvents, typeOperation = 1, 2, 3, 4
	typeLoss, typeTally, typeIndex, typeEnd        = 5, 6, 7, 8
)

var le = binary.LittleEndian

func crc(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// A piece is a chunk. Its fields are those of the header, in order.
type piece struct {
	head
	payload []byte
	offset  int
}

type head struct {
	Magic                      [4]byte
	Type, Codec, Revision      uint8
	Reserved                   uint8
	File, Sequence             uint64
	Length, Sum, Writer, Memo  uint32
	Number, Group, First, Last uint64
	Counts                     [5]uint32
	Values                     uint32
}

func (h head) bytes() []byte {
	h.Magic = [4]byte([]byte("DFTc"))
	b, _ := binary.Append(nil, le, h) // it has a fixed size
	return le.AppendUint32(b, crc(b))
}

func (p *piece) end() int { return p.offset + headerSize + len(p.payload) }

func (p *piece) events() (n uint64) {
	for _, count := range p.Counts {
		n += uint64(count)
	}
	return n
}

// split cuts a file into chunks by their lengths, checking nothing.
func split(data []byte) (pieces []piece) {
	for at := preambleSize; at+headerSize <= len(data); {
		p := piece{offset: at}
		_, _ = binary.Decode(data[at:], le, &p.head) // there are enough bytes
		rest := data[at+headerSize:]
		p.payload = slices.Clone(rest[:min(uint64(p.Length), uint64(len(rest)))])
		pieces, at = append(pieces, p), p.end()
	}
	return pieces
}

func preamble(version uint32) []byte {
	b := le.AppendUint32([]byte("\x89DFT\r\n\x1a\n"), version)
	return le.AppendUint32(b, crc(b))
}

// join makes a file of chunks, with their numbering, lengths, checksums and index put right.
func join(pieces ...piece) []byte {
	data, index, indexAt := preamble(2), []byte(nil), 0
	for i, p := range pieces {
		if p.Type == typeIndex {
			p.payload, indexAt = index, len(data)
		} else if p.Type == typeEnd && len(p.payload) >= 8 {
			p.payload = append(le.AppendUint64(nil, uint64(indexAt)), p.payload[8:]...)
		}
		p.File, p.Sequence, p.Length, p.Sum = 7, uint64(i), uint32(len(p.payload)), crc(p.payload)
		header := p.bytes()
		data, index = append(append(data, header...), p.payload...), append(index, header...)
	}
	return data
}

func text(typ uint8, payload string) piece {
	return piece{head: head{Type: typ}, payload: []byte(payload)}
}

// forge makes a closed file with the given chunks after its run.
func forge(pieces ...piece) []byte {
	return join(slices.Concat([]piece{text(typeRun, "{}")}, pieces, []piece{text(typeEnd, string(make([]byte, 16)))})...)
}
