package eventfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/trace"
)

const (
	maxLine = 16 << 20
	// maxTitleLines is how much may stand above the header or the first event.
	maxTitleLines = 100
	// checkEvery is the number of lines or events between looks at the context.
	checkEvery = 1 << 12
)

// A Summary says what an import read.
type Summary struct {
	Events trace.EventCounts
	// Notes tell what was skipped or interpreted, for the user to see. Each
	// begins with the name of the input and its line.
	Notes []string
}

// ImportFile is [Import] from the file src to a trace at dst, which appears
// whole or not at all.
func ImportFile(ctx context.Context, dst, src string) (Summary, error) {
	f, err := os.Open(src)
	if err != nil {
		return Summary{}, err
	}
	defer f.Close()
	in, err := f.Stat()
	if err != nil {
		return Summary{}, err
	}
	if in.IsDir() {
		return Summary{}, fmt.Errorf("%s: is a directory", src)
	}
	if out, err := os.Stat(dst); err == nil && os.SameFile(in, out) {
		return Summary{}, fmt.Errorf("%s: the trace would replace the file it is made from", dst)
	}
	var summary Summary
	err = atomicfile.Write(dst, func(w io.Writer) (err error) {
		summary, err = Import(ctx, w, f, src)
		return err
	})
	return summary, err
}

// Import reads events from r and writes a trace of them to w. It tells CSV,
// JSON Lines and systole's line protocol apart by their content, gzipped or
// not. Events may come in any order: they are sorted by tick in bounded memory,
// through a temporary file if need be, and keep their order within a tick.
//
// Nothing is written until all of r has been read and found good. An error in
// r begins with name and the line.
func Import(ctx context.Context, w io.Writer, r io.Reader, name string) (Summary, error) {
	im := &importer{ctx: ctx, notes: sheet.Notes{File: name}, store: newStore(sortBudget)}
	return im.run(w, r)
}

// An importer is one import under way.
type importer struct {
	ctx   context.Context
	lines *sheet.Scanner
	notes sheet.Notes
	store *store

	format    inputFormat
	delimiter byte         // of CSV
	points    *pointReader // of line protocol
	poll      sheet.Poll
	// source becomes the trace's account of the file.
	source trace.Source
}

type inputFormat uint8

const (
	fromCSV inputFormat = iota
	fromJSON
	fromLineProtocol
)

func (im *importer) run(w io.Writer, r io.Reader) (Summary, error) {
	defer im.store.sorter.Close()
	notation, err := im.read(r)
	if err != nil {
		return Summary{}, cmp.Or(im.ctx.Err(), sheet.Locate(im.notes.File, err))
	}
	im.source.File = filepath.Base(im.notes.File)
	rec, err := trace.NewRecorder(w, trace.Options{Run: trace.Run{Name: im.source.File, Source: &im.source}})
	if err != nil {
		return Summary{}, err
	}
	err = im.store.replay(im.ctx, rec, notation, im.format == fromLineProtocol)
	if err != nil {
		rec.SetStatus(trace.Interrupted)
	}
	if err := cmp.Or(err, rec.Close()); err != nil {
		return Summary{}, err
	}
	return Summary{rec.Events(), im.notes.List}, nil
}

// read stores every event, and returns the notation of their values.
func (im *importer) read(r io.Reader) (sheet.Notation, error) {
	text, err := sheet.Decode(r)
	if err != nil {
		return 0, err
	}
	im.lines = sheet.NewScanner(text, maxLine)
	readLine, err := im.detect()
	for more := true; err == nil && more; more = err == nil && im.lines.Scan() {
		if im.lines.Pos().Line%checkEvery == 0 && im.ctx.Err() != nil {
			return 0, im.ctx.Err()
		}
		if strings.TrimSpace(im.lines.Text()) != "" {
			err = readLine()
		}
	}
	if err := cmp.Or(err, im.lines.Err(), im.ctx.Err()); err != nil {
		return 0, err
	}
	if im.points != nil {
		im.points.checkWhole()
	}
	if len(im.store.series) == 0 {
		im.notes.Addf(sheet.Pos{}, "there are no events")
	}
	if err := im.checkRounding(); err != nil {
		return 0, err
	}
	return im.poll.Result(im.delimiter, &im.notes)
}

// detect moves to the header or the first event, and returns the function that
// reads the current line.
func (im *importer) detect() (readLine func() error, err error) {
	var title sheet.Cell
	var nearest error
	delimiters := []byte{',', ';', '\t', '|', sheet.Spaces}
	for titles := 0; readLine == nil; {
		if titles > maxTitleLines || !im.lines.Scan() {
			return nil, cmp.Or(im.lines.Err(), nearest, unrecognized(title))
		}
		line := strings.TrimSpace(im.lines.Text())
		if delimiter, ok := sheet.DeclaredDelimiter(im.lines.Text()); ok {
			delimiters = []byte{delimiter}
			continue
		}
		table, incomplete := im.findHeader(delimiters)
		switch {
		case strings.Trim(line, `,;"`) == "":
		case table != nil:
			readLine = table.readLine
		case sheet.IsComment(line):
			im.noteComment()
		case line == "[", line == "[]", strings.HasPrefix(strings.TrimLeft(line, "[ "), "{"):
			im.format = fromJSON
			readLine = im.readJSONLine
		case isLineProtocol(line):
			im.format = fromLineProtocol
			im.points = &pointReader{im: im}
			readLine = im.points.readLine
		default:
			titles++
			nearest = cmp.Or(nearest, incomplete)
			title = cmp.Or(title, sheet.Cell{Text: line, Pos: im.lines.Pos()})
		}
	}
	switch {
	case title.Text == "":
	case im.format != fromCSV: // only tables have titles, so this was a damaged event
		return nil, title.Errorf("%s is not an event", sheet.Quote(title.Text))
	default:
		im.notes.Addf(title.Pos, "skipped what stands above the header, starting with %s", sheet.Quote(title.Text))
	}
	return readLine, nil
}

func unrecognized(first sheet.Cell) error {
	if first.Text == "" {
		return sheet.Pos{Line: 1}.Errorf("the file is empty")
	}
	return first.Errorf("%s is not JSON, line protocol, or a header that names columns such as tick, re, point and value", sheet.Quote(first.Text))
}

// lacks warns of a part of the run that the file does not have, and marks the trace as incomplete.
func (im *importer) lacks(at sheet.Pos, sentence string) {
	im.notes.List = append(im.notes.List, at.In(im.notes.File)+": the trace is incomplete: "+sentence)
	im.source.Missing = append(im.source.Missing, sentence)
}

func (im *importer) noteComment() {
	im.notes.Addf(im.lines.Pos(), "skipped comments, from this line on")
}

// checkRounding refuses a recurrence of whole numbers in which a spreadsheet
// has cut one short. Among fractions, such a number may well be meant.
func (im *importer) checkRounding() error {
	for _, series := range im.store.series {
		switch c := series.rounded; {
		case c.Text == "":
		case series.hasFraction:
			im.notes.Addf(c.Pos, "a spreadsheet may have rounded values such as %s", c.Text)
		default:
			return c.Errorf("value %s %w", c.Text, errRounded)
		}
	}
	return nil
}

var errRounded = errors.New("looks like a long integer that a spreadsheet has rounded; import the original file, or format the column as text")
