// Package debug leads from a wrong result to its cause, using only trace files.
//
// [Diff] finds the first event at which two runs part. [Why] walks from a value
// back through its equations to the inputs, or forward to all that it affects.
// [Follow] lists the journey of one element, and [JobTree] the visits of one
// request. For a viewer, a [Graph] gives the operands of any events, and an
// [Overlay] the values that another run has for them.
//
// A trace from the simulator holds its program's text, which gives the equations
// and says what each one reads. Values come from the trace; only a [Check] of an
// imported one computes them again. Each call first works out which events it
// wants and then passes over the rest, so its memory does not grow with the trace.
//
// From a cut or damaged trace each call returns what the sound part shows,
// together with the reader's error.
package debug
