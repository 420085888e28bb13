// Package specreader is a second reader of traces, for tests. It follows
// docs/format.md and imports nothing of the project, so that the page is known to
// be right and to be enough. It reads complete files, and panics at anything else.
package specreader

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"slices"
)

// A Series is an entry of a series chunk.
type Series struct {
	Kind, Type, Domain, Re, Element, To string

	PERank      int `json:"pe_rank"`
	PointRank   int `json:"point_rank"`
	ElementRank int `json:"element_rank"`
	ToRank      int `json:"to_rank"`
	Resource    Resource
	Servers     int32
}

// A Resource is what marks and counts belong to.
type Resource struct {
	Domain, Kind, Name string
	PE                 []int32
}

// An Event has its coordinates in one list.
type Event struct {
	Series Series
	Writer uint32
	Tick   uint64
	Coords []int32
	// Value is the bits of a float64, or a 64-bit two's complement integer.
	Value   uint64
	Unknown bool
	IDs     []uint64 // of a mark: its job, and then its parent
}

// Counts are one entry of a tally.
type Counts struct {
	Resource    Resource
	Figures     [6]uint64
	Servers     int64
	ServerTicks uint64
	Jobs        *Jobs
}

// Jobs are what a tally has of the jobs with ids.
type Jobs struct {
	Least, Greatest, SumLow, SumHigh uint64
	Buckets                          map[uint64]uint64
	Slowest, Oldest                  [][3]uint64
	Open                             uint64
}

// An Operation is the payload of an operation chunk.
type Operation struct {
	Event, Name, Status, Time string
	ID, Parent, Tick          uint64
	Tags                      map[string]string
	Payload                   []byte
}

// A Loss is the payload of a loss chunk.
type Loss struct {
	Cause  string
	Writer int
	Events uint64
	Ticks  struct{ First, Last uint64 }
}

// A File is all that a trace holds.
type File struct {
	Head       struct{ Run struct{ ID string } }
	series     map[uint64]Series
	Events     []Event // by writer, then as stored
	Operations []Operation
	Losses     []Loss
	Window     [3]uint64
	Tally      []Counts
	Status     byte
	Closed     []uint64 // writers

	writers map[uint32]*writer
	Forms   [8]int // how often each form of record was met
	Flags   [7]int // and each flag of a block
	Groups  int
}

type writer struct {
	group, stored uint64
	memo          []byte
}

type header struct {
	Magic                      [4]byte
	Type, Codec, Revision, _   uint8
	File, Sequence             uint64
	Length, Sum, Writer, Memo  uint32
	Number, Group, First, Last uint64
	Counts                     [5]uint32
	Values, HeaderSum          uint32
}

var le = binary.LittleEndian

func need(holds bool, rule string) {
	if !holds {
		panic("the file breaks the rule for " + rule)
	}
}

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

func parse[T any](payload []byte) (v T) {
	need(json.Unmarshal(payload, &v) == nil, "JSON")
	return v
}

func uvarint(in *bytes.Buffer) uint64 {
	u, err := binary.ReadUvarint(in)
	need(err == nil, "uvarint")
	return u
}

func varint(in *bytes.Buffer) int64 {
	u := uvarint(in)
	return int64(u>>1) ^ -int64(u&1)
}

// Read decodes a file.
func Read(data []byte) *File {
	need(string(data[:8]) == "\x89\x44\x46\x54\x0D\x0A\x1A\x0A" && (data[8] == 1 || data[8] == 2) && le.Uint32(data[12:]) == checksum(data[:12]), "the preamble")
	f := &File{series: map[uint64]Series{}, writers: map[uint32]*writer{}}
	var headers []byte
	var h header
	for at, indexAt, sequence := 16, 0, uint64(0); h.Type != 8; sequence++ {
		_, err := binary.Decode(data[at:], le, &h)
		need(err == nil && string(h.Magic[:]) == "DFTc" && h.HeaderSum == checksum(data[at:at+96]), "headers")
		payload := data[at+100:][:h.Length]
		need(h.Sum == checksum(payload) && h.Codec == 0 && uint32(h.Revision)+1 == le.Uint32(data[8:]) && h.Sequence == sequence && h.File == le.Uint64(data[16+8:]), "chunks")
		need((h.Type == 1) == (sequence == 0), "the run")
		switch h.Type {
		case 1:
			need(json.Unmarshal(payload, &f.Head) == nil, "the run")
		case 2:
			f.readSeries(payload)
		case 3:
			f.readEvents(&h, payload)
		case 4:
			f.Operations = append(f.Operations, parse[Operation](payload))
		case 5:
			f.Losses = append(f.Losses, parse[Loss](payload))
		case 6:
			f.readTally(bytes.NewBuffer(payload))
		case 7:
			need(bytes.Equal(payload, headers), "the index")
			indexAt = at
		case 8:
			need(at == len(data)-116 && le.Uint64(payload) == uint64(indexAt), "the end")
			f.Status = payload[8]
		case 128:
			for in := bytes.NewBuffer(payload); in.Len() > 0; {
				f.Closed = append(f.Closed, uvarint(in))
			}
		default:
			need(h.Type >= 128, "types")
		}
		headers, at = append(headers, data[at:at+100]...), at+100+len(payload)
	}
	slices.SortStableFunc(f.Events, func(a, b Event) int { return cmp.Compare(a.Writer, b.Writer) })
	return f
}

func (f *File) readSeries(payload []byte) {
	record := parse[struct {
		First  uint64
		Series []Series
	}](payload)
	for i, s := range record.Series {
		f.series[record.First+uint64(i)] = s
	}
}

func (f *File) readTally(in *bytes.Buffer) {
	f.Window = [3]uint64{uvarint(in), uvarint(in), uvarint(in)}
	name := func() string { return string(in.Next(int(uvarint(in)))) }
	for c := (Counts{}); in.Len() > 0; f.Tally = append(f.Tally, c) {
		head, r := uvarint(in), &c.Resource
		if head&1 != 0 {
			r.Domain, r.Kind, r.Name = name(), name(), name()
		}
		pe := make([]int32, head>>1&15)
		copy(pe, r.PE)
		for i := range pe {
			pe[i] += int32(varint(in))
		}
		r.PE = pe
		for i := range c.Figures {
			c.Figures[i] = uvarint(in)
		}
		c.Servers, c.ServerTicks, c.Jobs = 0, 0, nil
		if head&32 != 0 {
			c.Servers, c.ServerTicks = varint(in), uvarint(in)
		}
		if head&64 != 0 {
			c.Jobs = readJobs(in)
		}
	}
}

func readJobs(in *bytes.Buffer) *Jobs {
	j := &Jobs{Least: uvarint(in), Greatest: uvarint(in), SumLow: uvarint(in), SumHigh: uvarint(in), Buckets: map[uint64]uint64{}}
	var bucket uint64
	for range uvarint(in) {
		bucket += uvarint(in)
		j.Buckets[bucket] = uvarint(in)
	}
	stays := func() (list [][3]uint64) {
		for range uvarint(in) {
			list = append(list, [3]uint64{uvarint(in), uvarint(in), uvarint(in)})
		}
		return list
	}
	j.Slowest = stays()
	j.Open = uvarint(in)
	j.Oldest = stays()
	return j
}
