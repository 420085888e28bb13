package eventfile

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/replay/internal/bind"
	"github.com/systole/systole/replay/internal/vcd"
	"github.com/systole/systole/trace"
)

const (
	maxLine = 16 << 20
	// memoryBudget is the bytes of events that are held before a temporary file is used.
	memoryBudget = 16 << 20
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

// ImportFile is [ImportOptions.ImportFile] with no options.
func ImportFile(ctx context.Context, dst, src string) (Summary, error) {
	return ImportOptions{}.ImportFile(ctx, dst, src)
}

// Import is [ImportOptions.Import] with no options.
func Import(ctx context.Context, w io.Writer, r io.Reader, name string) (Summary, error) {
	return ImportOptions{}.Import(ctx, w, r, name)
}

// ImportFile is [ImportOptions.Import] from the file src to a trace at dst, which
// appears whole or not at all.
func (o ImportOptions) ImportFile(ctx context.Context, dst, src string) (Summary, error) {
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
		summary, err = o.Import(ctx, w, f, src)
		return err
	})
	return summary, err
}

// Import reads events from r and writes a trace of them to w. It tells VCD,
// CSV, JSON Lines and systole's line protocol apart by their content, gzipped or
// not. Events may come in any order: they are sorted by tick in bounded memory,
// through a temporary file if need be, and keep their order within a tick.
//
// Nothing is written until all of r has been read and found good. An error in
// r begins with name and the line.
func (o ImportOptions) Import(ctx context.Context, w io.Writer, r io.Reader, name string) (Summary, error) {
	return newImporter(ctx, &o, name, memoryBudget).convert(w, r)
}

// An importer is one import under way.
type importer struct {
	ctx    context.Context
	opts   *ImportOptions
	budget int // bytes of events to hold in memory
	notes  sheet.Notes
	run    trace.Run   // of the trace to be
	model  *bind.Model // if there are samples to pair with its events

	// The rest is for files that have an event on each line.
	lines     *sheet.Scanner
	store     *store
	format    inputFormat
	delimiter byte         // of CSV
	points    *pointReader // of line protocol
	poll      sheet.Poll
	clock     logClock
}

type inputFormat uint8

const (
	fromCSV inputFormat = iota
	fromJSON
	fromLineProtocol
)

func newImporter(ctx context.Context, opts *ImportOptions, name string, budget int) *importer {
	im := &importer{ctx: ctx, opts: opts, budget: budget, notes: sheet.Notes{File: name}, store: newStore(budget)}
	im.run.Name = filepath.Base(name)
	if opts.Model != nil {
		im.run = opts.Model.Info().Run
		im.run.ID = ""
		im.run.Parent = ""
		im.run.Start = time.Time{}
		im.run.TickLength = 0
	}
	im.run.Source = &trace.Source{File: filepath.Base(name)}
	return im
}

func (im *importer) convert(w io.Writer, r io.Reader) (Summary, error) {
	defer im.close()
	if err := im.read(r); err != nil {
		return Summary{}, cmp.Or(im.ctx.Err(), sheet.Locate(im.notes.File, err))
	}
	if im.model != nil {
		im.run.Source.Probes = append(im.model.Describe(), im.run.Source.Probes...)
	}
	rec, err := trace.NewRecorder(w, trace.Options{Run: im.run})
	if err != nil {
		return Summary{}, err
	}
	err = im.record(rec)
	if err != nil {
		rec.SetStatus(trace.Interrupted)
	}
	if err := cmp.Or(err, rec.Close()); err != nil {
		return Summary{}, err
	}
	return Summary{rec.Events(), im.notes.List}, nil
}

func (im *importer) close() {
	im.store.close()
	if im.model != nil {
		im.model.Close()
	}
}

// record writes the stored events and the paired samples. Each come in order of tick, so each have a writer.
func (im *importer) record(rec *trace.Recorder) error {
	if len(im.store.series) > 0 {
		w := rec.Writer()
		if err := cmp.Or(im.store.replay(im.ctx, w), w.Close()); err != nil {
			return err
		}
	}
	if im.model == nil {
		return nil
	}
	w := rec.Writer()
	return cmp.Or(im.model.Record(w), w.Close())
}

// decode returns the text of a file.
func decode(r io.Reader, name string) (*bufio.Reader, error) {
	text, err := sheet.Decode(r)
	if err != nil && strings.EqualFold(filepath.Ext(name), ".fst") {
		return nil, fmt.Errorf("this is an FST waveform; pipe it in: fst2vcd %s | systole import - …", name)
	}
	return bufio.NewReader(text), err
}

func (im *importer) read(r io.Reader) error {
	text, err := decode(r, im.notes.File)
	if err != nil {
		return err
	}
	head, _ := text.Peek(64) // what fails here fails again when it is read
	if vcd.Begins(head) || im.opts.isForWaveform() {
		return im.readWaveform(text)
	}
	if err := im.readLines(text); err != nil {
		return err
	}
	if im.opts.Model != nil {
		return im.applyModel()
	}
	return nil
}

// readLines stores every event of a file that has one on each line.
func (im *importer) readLines(text io.Reader) error {
	period, err := parsePeriod(im.opts.Period)
	if err != nil {
		return err
	}
	im.lines = sheet.NewScanner(text, maxLine)
	readLine, err := im.detect()
	if err != nil {
		return err
	}
	for more := true; more; more = im.lines.Scan() {
		if im.lines.Pos().Line%checkEvery == 0 && im.ctx.Err() != nil {
			return im.ctx.Err()
		}
		if strings.TrimSpace(im.lines.Text()) == "" {
			continue
		}
		if err := readLine(); err != nil && !im.skipsBanner() {
			return err
		}
	}
	if err := cmp.Or(im.lines.Err(), im.ctx.Err()); err != nil {
		return err
	}
	if im.points != nil {
		im.points.checkWhole()
	}
	if len(im.store.series) == 0 {
		im.notef("there are no events")
	}
	if err := im.checkRounding(); err != nil {
		return err
	}
	im.store.typed = im.format == fromLineProtocol
	im.store.divisor, err = im.clock.divisor(period, &im.run)
	if err != nil {
		return err
	}
	im.store.notation, err = im.poll.Result(im.delimiter, &im.notes)
	return err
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
		case im.skipsBanner():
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
	return first.Errorf("%s is not VCD, JSON, line protocol, or a header that names columns such as tick, re, point and value", sheet.Quote(first.Text))
}

// notef adds a note on the whole file, even if it has another like it.
func (im *importer) notef(format string, args ...any) {
	im.notes.List = append(im.notes.List, im.notes.File+": "+fmt.Sprintf(format, args...))
}

// lacks warns of a part of the run that the file does not have, and marks the trace as incomplete.
func (im *importer) lacks(at sheet.Pos, sentence string) {
	im.notes.List = append(im.notes.List, at.In(im.notes.File)+": the trace is incomplete: "+sentence)
	im.run.Source.Missing = append(im.run.Source.Missing, sentence)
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
