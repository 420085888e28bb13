// Package network runs the layers of a neural network, one after another, on one
// fixed array with int8 operands and int32 sums.
//
// A [Network] is built in, or comes from one of SCALE-Sim's topology files. A
// [Design] is the array, its dataflow and its memory. On a design each [Layer] is
// an ordinary program of package domainflow, and every figure here is that
// program's: [Network.Estimate] asks the planner, and [Network.Verify] simulates
// every value.
package network
