package perfmonitor

import (
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/internal/words"
)

const chartWidth = 60 // columns at most

var chartLevels = []rune("·▁▂▃▄▅▆▇█")

// A chartedFigure is one line of a resource's chart.
type chartedFigure struct {
	name   string
	of     func(*Interval) float64
	format func(float64) string
}

var chartedFigures = []chartedFigure{
	{"util", func(i *Interval) float64 { return i.Utilization }, percent},
	{"throughput", func(i *Interval) float64 { return i.Throughput }, figure},
	{"queue", func(i *Interval) float64 { return i.MeanQueue }, figure},
	{"p99", func(i *Interval) float64 {
		if i.Latency == nil {
			return 0
		}
		return float64(i.Latency.P99)
	}, figure},
}

// writeCharts draws the intervals of the resources that have them. Where a column
// stands for several intervals it shows the greatest, so that no spike is lost.
func writeCharts(p *page, resources []*ResourceStats) {
	rows := [][]string{{"<resource", "<figure", "<by interval", "greatest"}}
	var drawn Intervals
	for _, r := range resources {
		if r.Intervals == nil || len(*r.Intervals) == 0 {
			continue
		}
		drawn = *r.Intervals
		name := Label(r.resource())
		for _, f := range chartedFigures {
			if line, greatest := sparkline(drawn, f.of); greatest > 0 {
				rows = append(rows, []string{name, f.name, line, f.format(greatest)})
				name = ""
			}
		}
	}
	if len(rows) == 1 {
		return
	}
	legend := fmt.Sprintf("%s of %s from tick %d",
		words.PlainPlural(len(drawn), "interval"), words.PlainPlural(drawn[0].Ticks, "tick"), drawn[0].Start)
	if n := intervalsPerColumn(drawn); n > 1 {
		legend += fmt.Sprintf("; a column shows the greatest of %d", n)
	}
	p.table(rows)
	p.linef("%s", legend)
}

func intervalsPerColumn(intervals Intervals) int {
	return (len(intervals) + chartWidth - 1) / chartWidth
}

// sparkline draws a figure on a scale from 0 to its greatest value.
func sparkline(intervals Intervals, of func(*Interval) float64) (line string, greatest float64) {
	var heights []float64
	for column := range slices.Chunk(intervals, intervalsPerColumn(intervals)) {
		var height float64
		for i := range column {
			height = max(height, of(&column[i]))
		}
		heights = append(heights, height)
	}
	greatest = slices.Max(heights)
	for _, height := range heights {
		line += string(chartLevels[int(math.Ceil(ratio(height, greatest)*float64(len(chartLevels)-1)))])
	}
	return line, greatest
}
