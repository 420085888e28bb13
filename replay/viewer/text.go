package viewer

import (
	"io"

	"github.com/systole/systole/internal/floorplan"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// TextOptions say what a terminal can show. The zero TextOptions give plain text.
type TextOptions struct {
	Color bool // use ANSI colours
	Width int  // the columns to stay within; 160 if zero
}

// WriteHeatMap draws the utilization of the PEs in s, a map for each domain: in
// per cent where that fits, and else in shades. The mappings, which may be nil,
// say which arrays are hexagonal. If s has no PEs it writes nothing.
func WriteHeatMap(w io.Writer, s *perfmonitor.Snapshot, mappings []trace.Mapping, opts TextOptions) error {
	return floorplan.WriteHeatMap(w, s.Tally(), mappings, floorplan.Options(opts))
}
