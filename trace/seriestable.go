package trace

import (
	"encoding/binary"
	"fmt"
)

// A seriesTable numbers a recorder's series. A trace may have millions, and a
// Series takes 200 bytes, so it keeps each packed into a short string.
type seriesTable struct {
	list seriesList // only appended to
	ids  map[string]uint32
	key  []byte
}

// A seriesList holds packed series by id: a byte for each of kind, type and the
// five ranks, then the resource's place, then each name after its length.
type seriesList []string

func (s *Series) ranks() [4]*int {
	return [...]*int{&s.PERank, &s.PointRank, &s.ElementRank, &s.ToRank}
}

func (s *Series) texts() [7]*string {
	return [...]*string{&s.Domain, &s.Re, &s.Element, &s.To, &s.Resource.Domain, &s.Resource.Kind, &s.Resource.Name}
}

// intern returns the id of a valid series.
func (t *seriesTable) intern(s *Series) (uint64, error) {
	t.key = packSeries(t.key[:0], s)
	if id, ok := t.ids[string(t.key)]; ok {
		return uint64(id), nil
	}
	id := len(t.list)
	if id == maxSeries {
		return 0, fmt.Errorf("a trace has at most %d series", maxSeries)
	}
	if t.ids == nil {
		t.ids = map[string]uint32{}
	}
	t.list = append(t.list, string(t.key))
	t.ids[t.list[id]] = uint32(id)
	return uint64(id), nil
}

func packSeries(b []byte, s *Series) []byte {
	b = append(b, byte(s.Kind), byte(s.Type))
	for _, rank := range s.ranks() {
		b = append(b, byte(*rank))
	}
	b = le.AppendUint32(b, uint32(s.Servers))
	b = append(b, byte(s.Resource.PE.rank))
	for _, x := range s.Resource.PE.Slice() {
		b = le.AppendUint32(b, uint32(x))
	}
	for _, text := range s.texts() {
		b = append(binary.AppendUvarint(b, uint64(len(*text))), *text...)
	}
	return b
}

func (l seriesList) at(id int) Series { return unpackSeries(l[id]) }

func unpackSeries(rest string) Series {
	take := func(n int) string {
		taken := rest[:n]
		rest = rest[n:]
		return taken
	}
	s := Series{Kind: Kind(take(1)[0]), Type: Type(take(1)[0])}
	for _, rank := range s.ranks() {
		*rank = int(take(1)[0])
	}
	s.Servers = Servers(le.Uint32([]byte(take(4))))
	pe := &s.Resource.PE
	pe.rank = int32(take(1)[0])
	for i := range pe.Slice() {
		pe.at[i] = int32(le.Uint32([]byte(take(4))))
	}
	for _, text := range s.texts() {
		length, n := binary.Uvarint([]byte(rest[:min(len(rest), binary.MaxVarintLen32)]))
		*text = take(n + int(length))[n:]
	}
	return s
}
