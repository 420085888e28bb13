package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/systole/systole/trace"
)

// WriteGrid draws the PEs of each domain with their values in one tick, and
// lists the jobs present at a host's resources. It ignores the filter's ticks.
// An array too large for that is drawn in miniature, as its active PEs.
//
// From a cut or damaged trace it draws what is sound, and returns the error.
func WriteGrid(ctx context.Context, w io.Writer, r *trace.Reader, tick uint64, filter trace.Filter, opts TextOptions) error {
	g := &grid{canvas: newCanvas(opts), reader: r, tick: tick, filter: filter, cells: map[site]*cell{}}
	for _, read := range []func(context.Context) error{g.readFloor, g.readValues} {
		if err := read(ctx); isDamage(err) {
			g.damage = cmp.Or(g.damage, err)
		} else if err != nil {
			return err
		}
	}
	info := r.Info()
	g.line(bold, "tick %d of %v", tick, info.Ticks)
	if slices.ContainsFunc(info.Losses, func(l trace.Loss) bool { return l.Events > 0 && l.Ticks.Contains(tick) }) {
		g.line(alarm, "events were lost around this tick")
	}
	for _, a := range g.floor.arrays(info.Run.Mappings) {
		g.drawArray(a)
	}
	if len(g.waiting) > 0 {
		g.endLine()
	}
	for _, p := range g.waiting {
		g.line(p.style, "%s", p.text)
	}
	return errors.Join(g.writeTo(w), g.damage)
}

type grid struct {
	*canvas
	reader *trace.Reader
	tick   uint64
	filter trace.Filter

	floor   floor
	cells   map[site]*cell
	waiting []piece // a line for each resource that is no PE
	damage  error
}

// A cell is what one PE does in the tick.
type cell struct {
	byKind            [3][]entry // computed, ejected, injected
	active, nonFinite bool
}

// An entry is a line of a cell, and a shorter form for when the array is too wide.
type entry struct {
	piece
	terse string
}

func (g *grid) cell(at site) *cell {
	if g.cells[at] == nil {
		g.cells[at] = new(cell)
		g.floor.add(at, 0)
	}
	return g.cells[at]
}

// readFloor finds the PEs, and the jobs present. A stored tally that counts PEs
// spares it a pass over the events.
func (g *grid) readFloor(ctx context.Context) error {
	tally, tallyErr := g.reader.Tally()
	if tallyErr != nil && !isDamage(tallyErr) {
		return tallyErr
	}
	if tally != nil {
		info, countsPEs := g.reader.Info(), false
		for _, c := range tally.Counts {
			at, ok := siteOf(c.Resource)
			countsPEs = countsPEs || ok
			if ok && at.selectedBy(g.filter) && at.selectedBy(info.Filter) {
				g.floor.add(at, 0)
			}
		}
		if countsPEs && info.Events.Arrival+info.Events.Completion == 0 {
			return tallyErr
		}
	}
	s, err := takeSurvey(ctx, g.reader)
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
		column = max(column, width(domainPrefix(q.resource.Domain)+inert(q.resource.String())))
	}
	for i, q := range queues {
		res := q.resource
		if !slices.ContainsFunc(markKinds, func(k trace.Kind) bool {
			return anyTick.Match(&trace.Event{Kind: k, Domain: res.Domain, PE: res.PE})
		}) {
			continue
		}
		p := piece{plain, fmt.Sprintf("%d jobs", jobs[i])}
		switch jobs[i] {
		case 0:
			p = piece{faint, "idle"}
		case 1:
			p.text = "1 job"
		}
		if at, ok := siteOf(res); !ok {
			g.waiting = append(g.waiting, piece{p.style, fmt.Sprintf("%-*s  %s", column, domainPrefix(res.Domain)+inert(res.String()), p.text)})
		} else if c := g.cell(at); jobs[i] != 0 {
			c.byKind[0], c.active = append(c.byKind[0], entry{p, p.text}), true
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
		c, re := g.cell(site{e.Domain, e.PE}), inert(e.Re)
		value, terse := " = "+shortValue(e.Value, 6), " "+shortValue(e.Value, 3)
		place, p := 0, entry{piece{plain, re + value}, re + terse}
		switch e.Kind {
		case trace.Eject:
			place, p = 1, entry{piece{purple, "out " + inert(e.To.String()) + value}, re + "→" + terse}
		case trace.Inject:
			place, p = 2, entry{piece{green, "in " + p.text}, "→" + p.terse}
		default:
			c.active = true
		}
		if !e.Value.IsFinite() {
			p.style, c.nonFinite = alarm, true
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

func (c *cell) lines(pe trace.Coord, terse bool) []piece {
	lines := []piece{{faint, pe.PEString()}}
	if c.active {
		lines[0].style = bold
	}
	for _, e := range slices.Concat(c.byKind[:]...) {
		if terse {
			e.text = e.terse
		}
		lines = append(lines, e.piece)
	}
	if len(lines) == 1 {
		lines = append(lines, piece{faint, shades[0]})
	}
	return lines
}

// drawValues reports whether the cells fit.
func (g *grid) drawValues(a *array, cells []cell, terse bool) bool {
	lines, widest := make([][]piece, len(cells)), 0
	for i := range cells {
		lines[i] = cells[i].lines(a.PEs[i], terse)
		for _, p := range lines[i] {
			widest = max(widest, width(p.text))
		}
	}
	gap := 2
	if terse {
		gap = 1
	}
	even := (widest + gap + 1) / 2 * 2
	if a.RowLabels == nil {
		a.wrapAt(max(g.Width/even, 1))
	}
	return g.drawCells(a, even, false, func(pe int) []piece { return lines[pe] })
}

func (g *grid) drawArray(a *array) {
	cells, active := make([]cell, len(a.PEs)), 0
	for i, pe := range a.PEs {
		if c := g.cells[site{a.Domain, pe}]; c != nil {
			cells[i] = *c
		}
		if cells[i].active {
			active++
		}
	}
	g.endLine()
	g.line(plain, "%s%d of %d PEs active", domainPrefix(a.Domain), active, len(a.PEs))
	g.endLine()
	if g.drawValues(a, cells, false) {
		return
	}
	if g.drawValues(a, cells, true) {
		g.endLine()
		g.line(faint, "→a injected  a→ ejected")
		return
	}
	side := g.drawMiniature(a, func(pes []int) piece {
		busy := 0
		for _, pe := range pes {
			if cells[pe].nonFinite {
				return piece{alarm, "!"}
			}
			if cells[pe].active {
				busy++
			}
		}
		return piece{plain, shade(float64(busy) / float64(len(pes)))}
	})
	g.line(faint, "· idle  █ active  ! not finite%s", describeBlock(side))
	g.line(faint, "PEs %s to %s are too many to show with their values; choose some with --on", a.PEs[0].PEString(), a.PEs[len(a.PEs)-1].PEString())
}

// wrapAt narrows a list of PEs to some columns, if it then is not too tall.
func (a *array) wrapAt(columns int) {
	if rows := (len(a.PEs) + columns - 1) / columns; columns < a.Cols && rows <= tallest {
		a.Rows, a.Cols = rows, columns
	}
}
