package network

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
)

var errNoReports = errors.New("there are no designs to show")

// An overview is what a table and a chart both show: the layers of one design, or the totals of several.
type overview struct {
	title   string
	subject string // what an entry is
	entries []entry
	total   *Figures // nil for several designs
}

type entry struct {
	label string
	pes   float64
	Figures
}

func overviewOf(name string, reports []*Report) (overview, error) {
	if len(reports) == 0 {
		return overview{}, errNoReports
	}
	shared, own := contrast(reports)
	first := reports[0]
	o := overview{title: terminal.Escape(name) + ": " + strings.Join(slices.Insert(shared, 0, words.Plural(len(first.Layers), "layer")), ", ")}
	if len(reports) > 1 {
		o.subject = "design"
		for i, r := range reports {
			o.entries = append(o.entries, entry{strings.Join(own[i], ", "), volume(r.Array[:]...), r.Figures})
		}
		return o, nil
	}
	o.subject = "layer"
	o.total = &first.Figures
	for _, l := range first.Layers {
		o.entries = append(o.entries, entry{terminal.Escape(l.Name), volume(first.Array[:]...), l.Figures})
	}
	return o, nil
}

// WriteTable writes the reports of the named network for people to read: the
// layers and the totals of one design, or the totals of each of several.
func WriteTable(w io.Writer, name string, reports []*Report) error {
	o, err := overviewOf(name, reports)
	if err != nil {
		return err
	}
	rows := [][]string{{o.subject, "cycles", "stalled", "utilization", "mapped", "DRAM read", "written", "energy"}}
	for _, e := range o.entries {
		rows = append(rows, e.cells(e.label))
	}
	if o.total != nil {
		rows = append(rows, o.total.cells("total"))
	}
	text := o.title + "\n\n" + strings.Join(terminal.Columns(rows, "lrrrrrrr"), "\n") + "\n"
	if o.total != nil {
		text += "\n" + strings.Join(terminal.Columns(reports[0].summary(), "ll"), "\n") + "\n"
	}
	_, err = io.WriteString(w, text)
	return err
}

func (f Figures) cells(label string) []string {
	return []string{
		label, words.Commas(f.Cycles), words.Commas(f.StallCycles), percent(f.Utilization), percent(f.MappingEfficiency),
		words.Size(f.DRAM.ReadBytes), words.Size(f.DRAM.WriteBytes), words.Energy(f.EnergyPJ),
	}
}

// summary tells what the totals mean for the design.
func (r *Report) summary() [][]string {
	var needs, shares []string
	for _, name := range Operands() {
		kibibytes := (r.Need[name] + 1023) / 1024 // rounded up, so that such a buffer is enough
		needs = append(needs, name+"="+exactSize(kibibytes*1024))
	}
	for _, part := range energyParts {
		shares = append(shares, part.name+" "+percent(part.of(entry{Figures: r.Figures})/max(r.EnergyPJ, 1e-9)))
	}
	stalled := 0
	for _, l := range r.Layers {
		if l.StallCycles > 0 {
			stalled++
		}
	}
	rows := [][]string{
		{"products:", words.Commas(r.MACs)},
		{"buffers needed:", strings.Join(needs, ",")},
		{"energy:", strings.Join(shares, ", ")},
	}
	if stalled > 0 {
		rows = append(rows, []string{"stalls:", fmt.Sprintf("%s of the cycles, in %d of %s",
			percent(float64(r.StallCycles)/float64(r.Cycles)), stalled, words.Plural(len(r.Layers), "layer"))})
	}
	return rows
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
