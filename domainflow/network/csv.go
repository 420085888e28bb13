package network

import (
	"encoding/csv"
	"io"
	"strconv"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
)

// WriteCSV writes a row for each layer of each report, with a column for every
// setting of its design. An unlimited setting is empty. There are no rows of
// totals, so a column can be summed.
func WriteCSV(w io.Writer, reports []*Report) error {
	var rows [][]string
	for _, r := range reports {
		for _, l := range r.Layers {
			headings, cells := csvRow(r.Design, l)
			if rows == nil {
				rows = append(rows, headings)
			}
			rows = append(rows, cells)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func csvRow(d Design, l LayerReport) (headings, cells []string) {
	text := func(heading, cell string) {
		headings = append(headings, heading)
		cells = append(cells, cell)
	}
	count := func(heading string, n int64) { text(heading, strconv.FormatInt(n, 10)) }
	measure := func(heading string, x float64) { text(heading, strconv.FormatFloat(x, 'f', -1, 64)) }
	limit := func(heading string, x float64, limited bool) {
		if !limited {
			text(heading, "")
			return
		}
		measure(heading, x)
	}

	text("array", words.JoinInts(d.Array[:], "x"))
	text("dataflow", string(d.Dataflow))
	for _, name := range Operands() {
		bytes, limited := d.Buffers[name]
		limit(name+"_buffer_bytes", float64(bytes), limited)
	}
	limit("bandwidth", d.Bandwidth, d.Bandwidth > 0)
	text("layer", sheet.Guard(l.Name))
	count("cycles", l.Cycles)
	count("stall_cycles", l.StallCycles)
	count("macs", l.MACs)
	count("folds", l.Folds)
	measure("utilization", l.Utilization)
	measure("mapping_efficiency", l.MappingEfficiency)
	count("dram_read_bytes", l.DRAM.ReadBytes)
	count("dram_write_bytes", l.DRAM.WriteBytes)
	for _, name := range Operands() {
		count(name+"_need_bytes", l.Need[name])
	}
	measure("energy_pj", l.EnergyPJ)
	measure("arithmetic_pj", l.Energy.Arithmetic)
	measure("registers_pj", l.Energy.Registers)
	measure("buffers_pj", l.Energy.Buffers)
	measure("dram_pj", l.Energy.DRAM)
	return headings, cells
}
