package number

import (
	"encoding/binary"
	"math"
	"slices"
)

// Pack appends the bits of each word, in [Format.Bytes] little-endian bytes. It
// reports whether every word [Format.Fits]; one that does not is rounded or wrapped.
func (f *Format) Pack(dst []byte, words []uint64) (packed []byte, exact bool) {
	size, start := f.Bytes(), len(dst)
	// Each store is of 8 bytes, whose upper ones the next overwrites.
	dst = slices.Grow(dst, size*len(words)+8)
	room := dst[start:cap(dst)]
	var changed uint64
	switch {
	case f.IsInt() || f.Code == Float64:
		mask := f.Mask()
		for i, word := range words {
			changed |= word ^ f.Wrap(word)
			binary.LittleEndian.PutUint64(room[i*size:], word&mask)
		}
	case f.Kind == Float:
		changed = f.packFloats(room, words)
	default:
		for i, word := range words {
			bits := f.encodePosit(word)
			changed |= word ^ f.decodePosit(bits)
			binary.LittleEndian.PutUint64(room[i*size:], bits)
		}
	}
	return dst[:start+size*len(words)], changed == 0
}

// packFloats returns the bits in which any word differs from what is stored.
func (f *Format) packFloats(room []byte, words []uint64) (changed uint64) {
	size := f.Bytes()
	least := math.Float64bits(f.leastNormal)
	normals := math.Float64bits(f.Largest) - least
	rebias := uint64(exponentBias-f.bias) << fractionBits
	dropped := uint(fractionBits-f.Fraction) & 63
	signAt := uint(f.Bits-1) & 63
	for i, word := range words {
		magnitude := word &^ signBit
		// Zeros are common and come at random, so they take a mask and not the branch.
		unlessZero := uint64(-int64(magnitude) >> 63)
		bits := word>>63<<signAt | (magnitude-rebias)>>dropped&unlessZero
		if (magnitude-least)&unlessZero > normals || word>>dropped<<dropped != word {
			bits = f.encodeFloat(word)
			changed |= word ^ f.decodeFloat(bits)
		}
		binary.LittleEndian.PutUint64(room[i*size:], bits)
	}
	return changed
}

// Unpack fills words from what [Format.Pack] wrote, of which there must be enough.
func (f *Format) Unpack(words []uint64, packed []byte) {
	size, mask, table := f.Bytes(), f.Mask(), f.Table()
	for i := range words {
		var bits uint64
		if rest := packed[i*size:]; len(rest) >= 8 {
			bits = binary.LittleEndian.Uint64(rest)
		} else {
			for j, b := range rest[:size] {
				bits |= uint64(b) << (8 * j)
			}
		}
		if table != nil {
			words[i] = table[bits&mask]
		} else {
			words[i] = f.Decode(bits)
		}
	}
}
