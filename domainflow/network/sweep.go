package network

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/words"
)

const maxDesigns = 4096

// A Sweep is every combination of some settings.
type Sweep struct {
	Base Design // has the settings whose lists are empty

	Arrays    [][2]int
	Dataflows []Dataflow
	// Buffers each replace the Base's sizes of the operands that they name.
	Buffers []map[string]int64
	// OperandBuffers lists sizes for single operands, which win over Buffers.
	OperandBuffers map[string][]int64
	Bandwidths     []float64
}

// Designs returns the combinations, with later fields of the sweep varying faster.
func (s Sweep) Designs() ([]Design, error) {
	count := volume(max(len(s.Arrays), 1), max(len(s.Dataflows), 1), max(len(s.Buffers), 1), max(len(s.Bandwidths), 1))
	for _, sizes := range s.OperandBuffers {
		count *= float64(max(len(sizes), 1))
	}
	if count > maxDesigns {
		return nil, fmt.Errorf("the sweep has %.0f designs, and the limit is %d", count, maxDesigns)
	}
	designs := []Design{s.Base}
	designs = vary(designs, s.Arrays, func(d *Design, array [2]int) { d.Array = array })
	designs = vary(designs, s.Dataflows, func(d *Design, dataflow Dataflow) { d.Dataflow = dataflow })
	designs = vary(designs, s.Buffers, (*Design).setBuffers)
	for _, name := range slices.Sorted(maps.Keys(s.OperandBuffers)) {
		designs = vary(designs, s.OperandBuffers[name], func(d *Design, bytes int64) { d.setBuffers(map[string]int64{name: bytes}) })
	}
	designs = vary(designs, s.Bandwidths, func(d *Design, bandwidth float64) { d.Bandwidth = bandwidth })
	for i := range designs {
		designs[i] = designs[i].withDefaults()
		if err := designs[i].check(); err != nil {
			return nil, err
		}
	}
	return designs, nil
}

// setBuffers replaces some sizes, in a map that no other design has.
func (d *Design) setBuffers(sizes map[string]int64) {
	buffers := map[string]int64{}
	maps.Copy(buffers, d.Buffers)
	maps.Copy(buffers, sizes)
	d.Buffers = buffers
}

// vary returns each design with each of the values, or as it is if there are none.
func vary[T any](designs []Design, values []T, set func(*Design, T)) []Design {
	if len(values) == 0 {
		return designs
	}
	var varied []Design
	for _, d := range designs {
		for _, value := range values {
			variant := d
			set(&variant, value)
			varied = append(varied, variant)
		}
	}
	return varied
}

// String describes the design, as in "32x32, ws, 64K buffers, 16 B/cycle".
func (d Design) String() string { return strings.Join(d.settings(), ", ") }

// settings spells the array, the dataflow, the buffers and the bandwidth.
func (d Design) settings() []string {
	d = d.withDefaults()
	bandwidth := "unlimited bandwidth"
	if d.Bandwidth > 0 {
		bandwidth = strconv.FormatFloat(d.Bandwidth, 'f', -1, 64) + " B/cycle"
	}
	return []string{words.JoinInts(d.Array[:], "x"), string(d.Dataflow), d.describeBuffers(), bandwidth}
}

func (d Design) describeBuffers() string {
	var sizes []string
	for _, name := range Operands() {
		size := "unlimited"
		if bytes, ok := d.Buffers[name]; ok {
			size = exactSize(bytes)
		}
		sizes = append(sizes, size)
	}
	if len(slices.Compact(slices.Clone(sizes))) == 1 {
		return sizes[0] + " buffers"
	}
	for i, name := range Operands() {
		sizes[i] = name + " " + sizes[i]
	}
	return strings.Join(sizes, " / ")
}

// exactSize spells bytes as a flag takes them, without rounding.
func exactSize(bytes int64) string {
	suffix := "B"
	for _, larger := range []string{"K", "M", "G"} {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes /= 1024
		suffix = larger
	}
	return strconv.FormatInt(bytes, 10) + suffix
}

// contrast returns the settings that all reports share, and for each report those that set it apart.
func contrast(reports []*Report) (shared []string, own [][]string) {
	own = make([][]string, len(reports))
	for at, setting := range reports[0].settings() {
		if !slices.ContainsFunc(reports, func(r *Report) bool { return r.settings()[at] != setting }) {
			shared = append(shared, setting)
			continue
		}
		for i, r := range reports {
			own[i] = append(own[i], r.settings()[at])
		}
	}
	return shared, own
}
