package perfmonitor

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

const (
	barWidth    = 24
	longestText = 48 // runes of a name or a tag, so that one cannot widen every line
)

// WriteText draws the timeline, with a line and a bar for each phase. Control
// characters in names and tags are written as escapes.
func (t *Timeline) WriteText(w io.Writer) error {
	p := new(page)
	rows := [][]string{{"<operation", "begin", "total", "self", "ticks", "<wall time", "<notes"}}
	p.table(t.appendRows(rows, t.Phases, ""))
	if len(t.Phases) == 0 {
		p.linef("no operations")
	}
	if t.Unfinished > 0 {
		p.linef("%s never ended; times run to the last that the trace records", words.PlainPlural(t.Unfinished, "operation"))
	}
	p.notes(t.Caveats)
	return p.writeTo(w)
}

func (t *Timeline) appendRows(rows [][]string, phases []*Phase, indent string) [][]string {
	for _, p := range phases {
		var total, self, ticks string
		if !p.Instant {
			total, self = words.Duration(p.Total), words.Duration(p.Self)
		}
		ticks = countIfAny(p.Ticks.First)
		if p.Ticks.First != p.Ticks.Last {
			ticks = p.Ticks.String()
		}
		rows = append(rows, []string{indent + p.title(), words.Duration(p.Begin), total, self, ticks, t.bar(p), p.notes()})
		rows = t.appendRows(rows, p.Children, indent+"  ")
	}
	return rows
}

func (p *Phase) title() string {
	title := shorten(p.Name)
	if name := p.Tags["name"]; name != "" {
		title += " " + shorten(name)
	}
	if p.Count > 1 {
		return fmt.Sprintf("%s ×%d", title, p.Count)
	}
	if index := p.Tags["index"]; index != "" {
		title += " " + shorten(index)
	}
	return title
}

func (p *Phase) notes() string {
	var notes []string
	if p.Status == trace.Unfinished && !p.Instant {
		notes = append(notes, "NEVER ENDED")
	} else if p.Status != trace.Completed && !p.Instant {
		notes = append(notes, strings.ToUpper(p.Status.String()))
	}
	for _, key := range slices.Sorted(maps.Keys(p.Tags)) {
		if _, summed := quantity(key, p.Tags[key]); !summed && key != "name" && key != "index" {
			notes = append(notes, shorten(key)+"="+shorten(p.Tags[key]))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.Sums)) {
		text := figure(p.Sums[key])
		if math.Abs(p.Sums[key]) < 1000 {
			text = strconv.FormatFloat(p.Sums[key], 'g', 6, 64)
		}
		notes = append(notes, shorten(key)+"="+text)
	}
	return strings.Join(notes, " ")
}

// bar shows where p lies in the timeline. Even the shortest phase gets a cell.
func (t *Timeline) bar(p *Phase) string {
	cell := func(d time.Duration) float64 { return barWidth * ratio(float64(d), float64(t.Duration)) }
	from := max(0, min(int(cell(p.Begin)), barWidth-1))
	to := max(from+1, min(int(math.Round(cell(p.End))), barWidth))
	mark := "█"
	switch {
	case p.Instant:
		mark = "◆"
	case p.Status == trace.Unfinished:
		mark = "░"
	case p.Count > 1:
		mark = "▒"
	}
	return strings.Repeat("·", from) + strings.Repeat(mark, to-from) + strings.Repeat("·", barWidth-to)
}

func shorten(text string) string {
	if runes := []rune(terminal.Escape(text)); len(runes) > longestText {
		return string(runes[:longestText-1]) + "…"
	}
	return text
}
