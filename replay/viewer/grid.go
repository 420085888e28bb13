package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/systole/systole/internal/floorplan"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// WriteGrid draws the PEs of each domain with their values in one tick, and
// lists the jobs present at a host's resources. It ignores the filter's ticks.
// An array too large for that is drawn in miniature, as its active PEs.
//
// From a cut or damaged trace it draws what is sound, and returns the error.
func WriteGrid(ctx context.Context, w io.Writer, r *trace.Reader, tick uint64, filter trace.Filter, opts TextOptions) error {
	g := &grid{Canvas: floorplan.NewCanvas(floorplan.Options(opts)), reader: r, tick: tick, filter: filter, cells: map[floorplan.Site]*cell{}}
	g.findDoubt()
	for _, read := range []func(context.Context) error{g.readFloor, g.readValues} {
		if err := read(ctx); trace.IsDamage(err) {
			g.damage = cmp.Or(g.damage, err)
		} else if err != nil {
			return err
		}
	}
	info := r.Info()
	g.Line(floorplan.Bold, "tick %d of %v", tick, info.Ticks)
	if g.doubt != "" {
		g.Line(floorplan.Alarm, "? is not known to be idle: %s", terminal.Escape(g.doubt))
	}
	for _, a := range g.floor.Arrays(info.Run.Mappings) {
		g.drawArray(a)
	}
	if len(g.waiting) > 0 {
		g.EndLine()
	}
	for _, p := range g.waiting {
		g.Line(p.Style, "%s", p.Chars)
	}
	return errors.Join(g.Flush(w), g.damage)
}

type grid struct {
	*floorplan.Canvas
	reader *trace.Reader
	tick   uint64
	filter trace.Filter

	floor   floorplan.Floor
	cells   map[floorplan.Site]*cell
	waiting []floorplan.Text // a line for each resource that is no PE
	damage  error
	doubt   string // why a PE with no event may have been at work
}

func (g *grid) findDoubt() {
	info := g.reader.Info()
	near := &trace.TickRange{First: g.tick, Last: g.tick}
	if info.Events.Arrival > 0 {
		near.First = 0 // the jobs present depend on all that went before
	}
	g.doubt = blindSpot(info, trace.Filter{})
	for _, gap := range slices.Concat(lossGaps(info, near), damageGaps(g.reader, near, false)) {
		g.doubt = gap.Cause
	}
}

// A cell is what one PE does in the tick.
type cell struct {
	byKind            [3][]entry // computed, ejected, injected
	active, nonFinite bool
}

// An entry is a line of a cell, and a shorter form for when the array is too wide.
type entry struct {
	floorplan.Text
	terse string
}

func (g *grid) cell(at floorplan.Site) *cell {
	if g.cells[at] == nil {
		g.cells[at] = new(cell)
		g.floor.Add(at, 0)
	}
	return g.cells[at]
}

// readFloor finds the PEs, and the jobs present. A stored tally that counts PEs
// spares it a pass over the events.
func (g *grid) readFloor(ctx context.Context) error {
	tally, tallyErr := g.reader.Tally()
	if tallyErr != nil && !trace.IsDamage(tallyErr) {
		return tallyErr
	}
	if tally != nil {
		info, countsPEs := g.reader.Info(), false
		for _, c := range tally.Counts {
			at, ok := floorplan.SiteOf(c.Resource)
			countsPEs = countsPEs || ok
			if ok && at.SelectedBy(g.filter) && at.SelectedBy(info.Filter) {
				g.floor.Add(at, 0)
			}
		}
		if countsPEs && info.Events.Arrival+info.Events.Completion == 0 {
			return tallyErr
		}
	}
	s, err := takeSurvey(ctx, g.reader, g.reader.Info().Ticks)
	if err != nil {
		return err
	}
	for _, d := range s.domains {
		d.addTo(&g.floor, g.filter, 0)
	}
	jobs, err := s.queues.jobsAt(ctx, g.tick)
	g.addJobs(s.queues.all, jobs)
	return cmp.Or(err, s.damage, tallyErr)
}

func (g *grid) addJobs(queues []queue, jobs []int64) {
	anyTick, column := g.filter, 0
	anyTick.Ticks = nil
	for _, q := range queues {
		column = max(column, floorplan.Width(floorplan.DomainPrefix(q.resource.Domain)+terminal.Escape(q.resource.String())))
	}
	for i, q := range queues {
		res := q.resource
		if !slices.ContainsFunc(markKinds, func(k trace.Kind) bool {
			return anyTick.Match(&trace.Event{Kind: k, Domain: res.Domain, PE: res.PE})
		}) {
			continue
		}
		p := floorplan.Text{Style: floorplan.Plain, Chars: words.PlainPlural(jobs[i], "job")}
		switch {
		case jobs[i] <= 0 && g.doubt != "":
			p = floorplan.Text{Style: floorplan.Faint, Chars: "?"}
		case jobs[i] == 0:
			p = floorplan.Text{Style: floorplan.Faint, Chars: "idle"}
		case g.doubt != "":
			p.Chars += "?"
		}
		at, isPE := floorplan.SiteOf(res)
		if !isPE {
			g.waiting = append(g.waiting, floorplan.Text{Style: p.Style, Chars: fmt.Sprintf("%-*s  %s", column, floorplan.DomainPrefix(res.Domain)+terminal.Escape(res.String()), p.Chars)})
			continue
		}
		c := g.cell(at)
		if jobs[i] != 0 {
			c.byKind[0] = append(c.byKind[0], entry{p, p.Chars})
			c.active = true
		}
	}
}

func (g *grid) readValues(ctx context.Context) error {
	f := g.filter
	f.Ticks = &trace.TickRange{First: g.tick, Last: g.tick}
	for e, err := range g.reader.Events(f) {
		if err != nil {
			return err
		}
		if !e.Kind.HasValue() {
			continue
		}
		c, re := g.cell(floorplan.Site{Domain: e.Domain, PE: e.PE}), terminal.Escape(e.Re)
		value, terse := " = "+shortValue(e.Value, 6), " "+shortValue(e.Value, 3)
		place, p := 0, entry{floorplan.Text{Style: floorplan.Plain, Chars: re + value}, re + terse}
		switch e.Kind {
		case trace.Eject:
			place, p = 1, entry{floorplan.Text{Style: floorplan.Purple, Chars: "out " + terminal.Escape(e.To.String()) + value}, re + "→" + terse}
		case trace.Inject:
			place, p = 2, entry{floorplan.Text{Style: floorplan.Green, Chars: "in " + p.Chars}, "→" + p.terse}
		default:
			c.active = true
		}
		if !e.Value.IsFinite() {
			p.Style, c.nonFinite = floorplan.Alarm, true
		}
		c.byKind[place] = append(c.byKind[place], p)
	}
	return ctx.Err()
}

// shortValue keeps integers whole, and rounds a long float to some digits.
func shortValue(v trace.Value, digits int) string {
	if text := v.String(); v.IsInt() || len(text) <= digits+4 {
		return text
	}
	return strconv.FormatFloat(v.Float(), 'g', digits, 64)
}

// blank is the mark of a PE that has no event.
func (g *grid) blank() string {
	if g.doubt != "" {
		return "?"
	}
	return floorplan.Shade(0)
}

func (c *cell) lines(pe trace.Coord, terse bool, blank string) []floorplan.Text {
	lines := []floorplan.Text{{Style: floorplan.Faint, Chars: pe.PEString()}}
	if c.active {
		lines[0].Style = floorplan.Bold
	}
	for _, e := range slices.Concat(c.byKind[:]...) {
		if terse {
			e.Chars = e.terse
		}
		lines = append(lines, e.Text)
	}
	if len(lines) == 1 {
		lines = append(lines, floorplan.Text{Style: floorplan.Faint, Chars: blank})
	}
	return lines
}

// drawValues reports whether the cells fit.
func (g *grid) drawValues(a *floorplan.Array, cells []cell, terse bool) bool {
	lines, widest := make([][]floorplan.Text, len(cells)), 0
	for i := range cells {
		lines[i] = cells[i].lines(a.PEs[i], terse, g.blank())
		for _, p := range lines[i] {
			widest = max(widest, floorplan.Width(p.Chars))
		}
	}
	gap := 2
	if terse {
		gap = 1
	}
	even := (widest + gap + 1) / 2 * 2
	if a.RowLabels == nil {
		a.WrapAt(max(g.Width/even, 1))
	}
	return g.DrawCells(a, even, false, func(pe int) []floorplan.Text { return lines[pe] })
}

func (g *grid) drawArray(a *floorplan.Array) {
	cells, active := make([]cell, len(a.PEs)), 0
	for i, pe := range a.PEs {
		if c := g.cells[floorplan.Site{Domain: a.Domain, PE: pe}]; c != nil {
			cells[i] = *c
		}
		if cells[i].active {
			active++
		}
	}
	g.EndLine()
	bound := ""
	if g.doubt != "" {
		bound = "at least "
	}
	g.Line(floorplan.Plain, "%s%s%d of %d PEs active", floorplan.DomainPrefix(a.Domain), bound, active, len(a.PEs))
	g.EndLine()
	if g.drawValues(a, cells, false) {
		return
	}
	if g.drawValues(a, cells, true) {
		g.EndLine()
		g.Line(floorplan.Faint, "→a injected  a→ ejected")
		return
	}
	side := g.DrawMiniature(a, func(pes []int) floorplan.Text {
		busy := 0
		for _, pe := range pes {
			if cells[pe].nonFinite {
				return floorplan.Text{Style: floorplan.Alarm, Chars: "!"}
			}
			if cells[pe].active {
				busy++
			}
		}
		if busy == 0 {
			return floorplan.Text{Style: floorplan.Plain, Chars: g.blank()}
		}
		return floorplan.Text{Style: floorplan.Plain, Chars: floorplan.Shade(float64(busy) / float64(len(pes)))}
	})
	blank := "· idle"
	if g.doubt != "" {
		blank = "? not known"
	}
	g.Line(floorplan.Faint, "%s  █ active  ! not finite%s", blank, floorplan.DescribeBlock(side))
	g.Line(floorplan.Faint, "PEs %s to %s are too many to show with their values; choose some with --on", a.PEs[0].PEString(), a.PEs[len(a.PEs)-1].PEString())
}
