//go:build !purego

package lanes

import (
	"maps"

	"golang.org/x/sys/cpu"

	"github.com/systole/systole/domainflow/internal/ir"
)

// The AVX2 passes give the same bits as the portable ones, and need adjacent lanes.
var (
	// vectorCasts are by the kinds of the result and of the operand.
	vectorCasts = ifVectors(map[[2]Kind]kernel{
		{Int8, Int8}: copy8, {Int16, Int16}: copy16, {Int32, Int32}: copy32, {Int64, Int64}: copy64,
		{Uint8, Uint8}: copy8, {Uint16, Uint16}: copy16, {Uint32, Uint32}: copy32, {Uint64, Uint64}: copy64,
		{Float32, Float32}: copy32, {Float64, Float64}: copy64,
		{Int32, Int8}: widenInt8, {Int32, Int16}: widenInt16, {Int32, Uint8}: widenUint8,
		{Int64, Int8}: int64FromInt8, {Int64, Int16}: int64FromInt16, {Int64, Int32}: int64FromInt32,
		{Int8, Int32}: int8FromInt32, {Uint8, Int32}: int8FromInt32, {Int16, Int32}: int16FromInt32, {Uint16, Int32}: int16FromInt32,
		{Int32, Int64}: int32FromInt64, {Uint32, Int64}: int32FromInt64,
		{Float64, Float32}: float64FromFloat32, {Float32, Float64}: float32FromFloat64,
	})
	// vectorProducts are multiply-adds in 32 bits, by the kinds of the factors.
	vectorProducts = ifVectors(map[[2]Kind]kernel{
		{Int8, Int8}: mulAddInt8, {Int16, Int16}: mulAddInt16,
		{Uint8, Uint8}: mulAddUint8, {Uint8, Int8}: mulAddUint8Int8,
	})
	vectorScans = ifVectors(map[Kind]kernel{Float32: scanFloat32, Float64: scanFloat64})
)

func ifVectors[K comparable](passes map[K]kernel) map[K]kernel {
	if !cpu.X86.HasAVX2 {
		return nil
	}
	return passes
}

// vectorized replaces the passes that have a form in AVX2.
func vectorized(sets map[Kind]*opSet) map[Kind]*opSet {
	if !cpu.X86.HasAVX2 {
		return sets
	}
	maps.Copy(sets[Float32].ops, map[ir.Op]kernel{
		ir.OpAdd: addFloat32, ir.OpSub: subFloat32, ir.OpMul: mulFloat32, ir.OpDiv: divFloat32,
		ir.OpMin: minFloat32, ir.OpMax: maxFloat32,
	})
	maps.Copy(sets[Float64].ops, map[ir.Op]kernel{
		ir.OpAdd: addFloat64, ir.OpSub: subFloat64, ir.OpMul: mulFloat64, ir.OpDiv: divFloat64,
		ir.OpMin: minFloat64, ir.OpMax: maxFloat64,
	})
	maps.Copy(sets[Int32].ops, map[ir.Op]kernel{
		ir.OpAdd: addInt32, ir.OpSub: subInt32, ir.OpMin: minInt32, ir.OpMax: maxInt32, ir.OpMul: mulInt32,
		ir.OpEq: equalInt32, ir.OpNotEq: notEqualInt32, ir.OpLess: lessInt32, ir.OpSelect: chooseInt32,
	})
	maps.Copy(sets[Int64].ops, map[ir.Op]kernel{
		ir.OpAdd: addInt64, ir.OpSub: subInt64, ir.OpMin: minInt64, ir.OpMax: maxInt64, ir.OpMul: mulInt64,
		ir.OpEq: equalInt64, ir.OpNotEq: notEqualInt64, ir.OpLess: lessInt64, ir.OpSelect: chooseInt64,
	})
	sets[Float32].mulAdd = mulAddFloat32
	sets[Float64].mulAdd = mulAddFloat64
	sets[Float32].checksFinite = true
	sets[Float64].checksFinite = true
	sets[Int32].mulAdd = mulAddInt32
	sets[Int64].mulAdd = mulAddInt64
	return sets
}

func copy8(s *pass)
func copy16(s *pass)
func copy32(s *pass)
func copy64(s *pass)
func addFloat32(s *pass)
func subFloat32(s *pass)
func mulFloat32(s *pass)
func divFloat32(s *pass)
func minFloat32(s *pass)
func maxFloat32(s *pass)
func mulAddFloat32(s *pass)
func addFloat64(s *pass)
func subFloat64(s *pass)
func mulFloat64(s *pass)
func divFloat64(s *pass)
func minFloat64(s *pass)
func maxFloat64(s *pass)
func mulAddFloat64(s *pass)
func addInt32(s *pass)
func subInt32(s *pass)
func mulInt32(s *pass)
func mulAddInt32(s *pass)
func minInt32(s *pass)
func maxInt32(s *pass)
func equalInt32(s *pass)
func notEqualInt32(s *pass)
func lessInt32(s *pass)
func chooseInt32(s *pass)
func addInt64(s *pass)
func subInt64(s *pass)
func minInt64(s *pass)
func maxInt64(s *pass)
func equalInt64(s *pass)
func notEqualInt64(s *pass)
func lessInt64(s *pass)
func chooseInt64(s *pass)
func widenInt8(s *pass)
func widenInt16(s *pass)
func widenUint8(s *pass)
func int64FromInt8(s *pass)
func int64FromInt16(s *pass)
func int64FromInt32(s *pass)
func int8FromInt32(s *pass)
func int16FromInt32(s *pass)
func int32FromInt64(s *pass)
func float64FromFloat32(s *pass)
func float32FromFloat64(s *pass)
func mulInt64(s *pass)
func mulAddInt64(s *pass)
func mulAddUint8(s *pass)
func mulAddUint8Int8(s *pass)
func mulAddInt8(s *pass)
func mulAddInt16(s *pass)
func scanFloat32(s *pass)
func scanFloat64(s *pass)
