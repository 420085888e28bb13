package eventfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// A point is one line of line protocol.
type point struct {
	measurement string
	pairs       []pair // tags, then fields
	time        string
}

type pair struct {
	key, text string
	kind      lineprotocol.ValueKind // Unknown for a tag
}

func (p *point) decode(line string) error {
	d := lineprotocol.NewDecoderWithBytes([]byte(line))
	d.Next()
	measurement, err := d.Measurement()
	p.measurement = string(measurement)
	p.pairs = p.pairs[:0]
	for err == nil {
		var key, value []byte
		key, value, err = d.NextTag()
		if key == nil {
			break
		}
		p.pairs = append(p.pairs, pair{key: string(key), text: string(value)})
	}
	for err == nil {
		var key, value []byte
		var kind lineprotocol.ValueKind
		key, kind, value, err = d.NextFieldBytes()
		if key == nil {
			break
		}
		p.pairs = append(p.pairs, pair{string(key), string(value), kind})
	}
	if err != nil {
		return err
	}
	time, err := d.TimeBytes()
	p.time = string(time)
	return err
}

func (p *point) get(key string) string {
	for _, pair := range p.pairs {
		if pair.key == key {
			return pair.text
		}
	}
	return ""
}

func isLineProtocol(line string) bool { return new(point).decode(line) == nil }

// A pointReader reads what package replay writes, in either schema.
type pointReader struct {
	im    *importer
	point point
	run   string
	// start is the time of tick 0, which the element schema's events need.
	start     int64
	startUsed bool

	events uint64 // read so far
	claim  runClaim
}

// A runClaim is what the latest systole_run line says of its run.
type runClaim struct {
	at       sheet.Pos // zero if there is no such line
	events   uint64
	complete bool
	caveats  string
}

func (pr *pointReader) readLine() error {
	im := pr.im
	p := &pr.point
	at := im.lines.Pos()
	if line := strings.TrimSpace(im.lines.Text()); line[0] == '#' || strings.HasPrefix(line, "```") {
		im.noteComment()
		return nil
	}
	if err := p.decode(im.lines.Text()); err != nil {
		if e, ok := errors.AsType[*lineprotocol.DecodeError](err); ok {
			at.Col = e.Column
			err = e.Err
		}
		return at.Errorf("%w", err)
	}
	if run := p.get("run"); pr.run == "" {
		pr.run = run
	} else if run != "" && run != pr.run {
		return at.Errorf("this line is of run %s, but earlier ones are of %s; import one run at a time", sheet.Quote(run), sheet.Quote(pr.run))
	}
	switch p.measurement {
	case "systole_run":
		return pr.readRun(at)
	case "systole_resource", "systole_interval", "systole_operation", "systole_loss":
		im.notes.Addf(at, "skipped resource counts, intervals, operations and losses, which are not events")
		return nil
	}
	r := row{at: at}
	isInt, err := pr.fill(&r)
	if err != nil {
		return err
	}
	e, value, err := im.parse(&r)
	if err != nil {
		return err
	}
	if !isInt && value.point.IsInt() {
		value = readingOf(trace.Float(value.point.Float()))
	}
	pr.events++
	return im.keep(&r, &e, value)
}

// checkWhole holds the events that were read to the run's own account of them.
func (pr *pointReader) checkWhole() {
	im := pr.im
	claim := &pr.claim
	switch {
	case claim.at.Line == 0:
		if pr.run != "" {
			im.lacks(sheet.Pos{}, "the line protocol has no systole_run line to count its events, so some may be cut off")
		}
		return
	case pr.events < claim.events:
		im.lacks(claim.at, fmt.Sprintf("the line protocol has %s of the %s that its systole_run line counts; the other %s cut off or filtered out",
			words.Commas(pr.events), words.Plural(claim.events, "event"), missingCount(claim.events-pr.events)))
	case pr.events > claim.events && claim.complete:
		im.notes.Addf(claim.at, "there are %s, but this line counts %s; some may be there twice", words.Plural(pr.events, "event"), words.Commas(claim.events))
	}
	switch {
	case claim.caveats != "":
		im.lacks(claim.at, fmt.Sprintf("the trace that was replayed may not show the whole run: %.300q", claim.caveats))
	case !claim.complete && pr.events >= claim.events:
		im.lacks(claim.at, "the replay had not reached the end of its run, or its trace was damaged")
	}
}

func missingCount(n uint64) string {
	if n == 1 {
		return "one was"
	}
	return words.Commas(n) + " were"
}

func (pr *pointReader) readRun(at sheet.Pos) error {
	start, err := strconv.ParseInt(pr.point.time, 10, 64)
	switch {
	case err != nil:
		return at.Errorf("systole_run has no time, which is that of tick 0")
	case pr.startUsed && start != pr.start:
		return at.Errorf("this line moves tick 0 to time %d after events were read; put it first, and import one replay at a time", start)
	}
	// A line with no count claims none.
	events, _ := strconv.ParseUint(pr.point.get("events"), 10, 64)
	complete, err := strconv.ParseBool(pr.point.get("complete"))
	pr.claim = runClaim{at: at, events: events, complete: complete || err != nil, caveats: pr.point.get("caveats")}
	length, _ := strconv.ParseUint(pr.point.get("tick_fs"), 10, 64) // or it is not said
	pr.im.run.TickLength = trace.Femtoseconds(length)
	pr.start = start
	return nil
}

// eventKeys gives the column of each tag and field, if it has one.
var eventKeys = map[string]column{
	"tick": colTick, "kind": colKind, "domain": colDomain, "pe": colPE, "lp": colPoint, "re": colRe,
	"elem": colElement, "to": colTo, "value": colValue, "int_value": colValue, "uint_value": colValue, "nonfinite": colValue,
	"resource": colResource, "resource_kind": colResourceKind, "job": colJob, "parent": colParent,
	"run": colUnknown, "dup": colUnknown, "lane": colUnknown, "sub": colUnknown, "schema": colUnknown,
}

// fill makes a row of the current point, and reports whether its value is an integer.
func (pr *pointReader) fill(r *row) (isInt bool, err error) {
	p := &pr.point
	compact := p.measurement == "ev" && p.get("lp") == ""
	var coords []string
	for _, pair := range p.pairs {
		c, known := eventKeys[pair.key]
		switch {
		case compact && pair.kind == lineprotocol.Int && c != colValue && pair.key != "tick":
			coords = append(coords, pair.text) // an index, under whatever name the program gave it
		case pair.key == "servers":
			servers, _ := strconv.ParseInt(pair.text, 10, 32) // or it is not said
			if p.measurement == "systole_job" && trace.Servers(servers).Valid() {
				r.servers = trace.Servers(servers)
			}
		case !known:
			pr.im.notes.Addf(r.at, "skipped unknown tags and fields, such as %s", sheet.Quote(pair.key))
		case c == colUnknown:
		case r.has(c):
			return false, r.at.Errorf("the line gives its %s twice", columnNames[c])
		default:
			r.cells[c] = sheet.Cell{Text: pair.text, Pos: r.at}
			isInt = isInt || c == colValue && (pair.kind == lineprotocol.Int || pair.kind == lineprotocol.Uint || pair.key == "uint_value")
		}
	}
	switch {
	case compact:
		r.cells[colPoint].Text = strings.Join(coords, ",")
	case p.measurement != "systole_job":
		r.cells[colElement].Text = p.measurement
		if !r.has(colTick) {
			r.cells[colTick].Text, err = pr.tick(r.at)
		}
	}
	return isInt, err
}

// tick returns the tick that the current point's time stands for.
func (pr *pointReader) tick(at sheet.Pos) (string, error) {
	time, err := strconv.ParseInt(pr.point.time, 10, 64)
	if err != nil || time < pr.start {
		return "", at.Errorf("the line needs a time of at least %d, which is tick 0", pr.start)
	}
	const year2001 = 1e18
	pr.startUsed = true
	if pr.start == 0 && time >= year2001 {
		pr.im.notes.Addf(at, "took times such as %d for ticks, as no systole_run line gives a later start", time)
	}
	return strconv.FormatUint(uint64(time-pr.start), 10), nil
}
