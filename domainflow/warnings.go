package domainflow

import (
	"fmt"
	"slices"

	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// Warnings returns what a designer should know of the run: links between PEs
// that are not neighbours, and the first value that is not finite. An estimate
// has no [Plan], so it gives the warnings about its mapping here too.
func (r *Result) Warnings() []string {
	warnings := slices.Clone(r.warnings)
	for _, d := range r.Domains {
		for _, f := range d.Flows {
			warning := fmt.Sprintf("%s moves by [%s], on links between PEs that are not neighbours", f.Re, words.JoinInts(f.Direction, ","))
			if d.Name != "" {
				warning = d.Name + ": " + warning
			}
			if !f.Neighbours() && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	if e := r.NonFinite; e != nil {
		name := e.Name().String()
		if e.Kind == trace.Eject {
			name = e.To.String()
		} else if e.Domain != "" {
			name = e.Domain + "." + name
		}
		warnings = append(warnings, fmt.Sprintf("the first value that is not finite is %s = %v, at tick %d on PE %s", name, e.Value, e.Tick, e.PE.PEString()))
	}
	return warnings
}
