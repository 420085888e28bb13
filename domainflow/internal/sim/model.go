package sim

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
)

// A Model is one domain of a program with everything about it planned.
type Model struct {
	*mapping.Itinerary
	File     *source.File
	Engine   Engine
	Elements *Elements
	Faults   []Fault
}

// A Fault changes one value as soon as it exists.
type Fault struct {
	Rec    *ir.Recurrence
	At     poly.Point
	Change func(word uint64) uint64
}
