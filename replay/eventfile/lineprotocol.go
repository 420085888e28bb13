package eventfile

import (
	"errors"
	"strconv"
	"strings"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/systole/systole/internal/sheet"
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
	p.measurement, p.pairs = string(measurement), p.pairs[:0]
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
}

func (pr *pointReader) readLine() error {
	im, p, at := pr.im, &pr.point, pr.im.lines.Pos()
	if line := strings.TrimSpace(im.lines.Text()); line[0] == '#' || strings.HasPrefix(line, "```") {
		im.noteComment()
		return nil
	}
	if err := p.decode(im.lines.Text()); err != nil {
		if e, ok := errors.AsType[*lineprotocol.DecodeError](err); ok {
			at.Col, err = e.Column, e.Err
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
	case "systole_resource", "systole_operation", "systole_loss":
		im.notes.Addf(at, "skipped resource counts, operations and losses, which are not events")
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
	if !isInt {
		value = reading{trace.Float(value[0].Float()), trace.Float(value[0].Float())}
	}
	return im.keep(&r, &e, value)
}

func (pr *pointReader) readRun(at sheet.Pos) error {
	start, err := strconv.ParseInt(pr.point.time, 10, 64)
	switch {
	case err != nil:
		return at.Errorf("systole_run has no time, which is that of tick 0")
	case pr.startUsed && start != pr.start:
		return at.Errorf("this line moves tick 0 to time %d after events were read; put it first, and import one replay at a time", start)
	}
	if caveats := pr.point.get("caveats"); caveats != "" {
		pr.im.notes.Addf(at, "these events may not be the whole run: %.300q", caveats)
	}
	pr.start = start
	return nil
}

// eventKeys gives the column of each tag and field, if it has one.
var eventKeys = map[string]column{
	"tick": colTick, "kind": colKind, "domain": colDomain, "pe": colPE, "lp": colPoint, "re": colRe,
	"elem": colElement, "to": colTo, "value": colValue, "int_value": colValue, "nonfinite": colValue,
	"resource": colResource, "resource_kind": colResourceKind,
	"run": colUnknown, "dup": colUnknown, "lane": colUnknown, "schema": colUnknown,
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
		case !known:
			pr.im.notes.Addf(r.at, "skipped unknown tags and fields, such as %s", sheet.Quote(pair.key))
		case c == colUnknown:
		case r.has(c):
			return false, r.at.Errorf("the line gives its %s twice", columnNames[c])
		default:
			r.cells[c] = sheet.Cell{Text: pair.text, Pos: r.at}
			isInt = isInt || c == colValue && (pair.kind == lineprotocol.Int || pair.kind == lineprotocol.Uint)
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
