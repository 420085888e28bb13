package domainflow

import (
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// The limits of a file of energies.
const (
	maxEnergyLine  = 1 << 12
	maxEnergyLines = 1 << 12
)

// ReadEnergyTable returns [DefaultEnergyTable] with the entries that a file gives
// in place of its own. The notes say what had to be interpreted. The file is CSV
// or text, with an item and its picojoules on each line:
//
//	item,pJ
//	int8 multiply,0.07
//	dram,31
//
// An item is register, link, buffer or dram, or a type and add, multiply or function.
func ReadEnergyTable(path string) (table EnergyTable, notes []string, err error) {
	f, err := os.Open(path)
	if err != nil {
		return EnergyTable{}, nil, err
	}
	defer f.Close()
	return readEnergyTable(path, f)
}

func readEnergyTable(name string, r io.Reader) (EnergyTable, []string, error) {
	f := &energyFile{table: DefaultEnergyTable(), notes: sheet.Notes{File: name}}
	if err := f.read(r); err != nil {
		return EnergyTable{}, nil, sheet.Locate(name, err)
	}
	return f.table, f.notes.List, nil
}

// An energyFile is read in two passes, since any of its numbers may show that all have decimal commas.
type energyFile struct {
	table     EnergyTable
	entries   []energyEntry
	poll      sheet.Poll
	delimiter byte
	notes     sheet.Notes
}

type energyEntry struct {
	energyItem
	amount sheet.Cell
}

// An energyItem is an operator on a type, or else a place.
type energyItem struct {
	name string
	typ  trace.Type
}

func (f *energyFile) read(r io.Reader) error {
	text, err := sheet.Decode(r)
	if err != nil {
		return err
	}
	lines := sheet.NewScanner(text, maxEnergyLine)
	for lines.Scan() {
		if lines.Pos().Line > maxEnergyLines {
			return lines.Pos().Errorf("a table of energies has at most %d lines", maxEnergyLines)
		}
		if err := f.readLine(lines); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if f.entries == nil {
		return errors.New(`it gives no energy; want lines such as "int8 multiply,0.2" and "dram,250"`)
	}
	return f.enter()
}

func (f *energyFile) readLine(lines *sheet.Scanner) error {
	if _, declares := sheet.DeclaredDelimiter(lines.Text()); declares || sheet.IsComment(lines.Text()) {
		return nil
	}
	delimiter := firstDelimiter(lines.Text())
	cells, err := lines.AppendCells(nil, delimiter)
	cells = slices.DeleteFunc(cells, func(c sheet.Cell) bool { return c.Text == "" })
	if err != nil || len(cells) == 0 {
		return err
	}
	if len(cells) == 2 && isNumber(cells[0]) {
		slices.Reverse(cells)
	}
	at := slices.IndexFunc(cells, isNumber)
	isRow := at >= 0 && (delimiter != sheet.Spaces || len(cells) <= 3)
	if at < 0 {
		at = max(len(cells)-1, 1)
	}
	item, err := f.parseItem(cells[:at], cells[0].Pos)
	switch {
	case err != nil && f.entries == nil && !isRow:
		if strings.ContainsAny(lines.Text(), "0123456789") {
			f.notes.Addf(cells[0].Pos, "skipped %s as a title", sheet.Quote(lines.Text()))
		}
		return nil
	case err != nil:
		return err
	case at == len(cells):
		return cells[0].Errorf("%s has no picojoules", sheet.Quote(cells[0].Text))
	case at+1 < len(cells) && changesAmount(cells[at+1]):
		return cells[at+1].Errorf("unexpected %s; want one number, in pJ", sheet.Quote(cells[at+1].Text))
	}
	for _, earlier := range f.entries {
		if earlier.energyItem == item {
			return cells[0].Errorf("line %d has given this energy already", earlier.amount.Line)
		}
	}
	f.delimiter = delimiter
	f.entries = append(f.entries, energyEntry{item, cells[at]})
	return f.poll.Add(cells[at])
}

func isNumber(c sheet.Cell) bool { return sheet.Notations(c.Text) != 0 }

// changesAmount reports whether what follows an amount is more digits or another unit, and so no remark.
func changesAmount(c sheet.Cell) bool {
	return isNumber(c) || slices.Contains([]string{"aj", "fj", "nj", "uj", "µj", "mj", "j"}, strings.ToLower(c.Text))
}

// firstDelimiter returns what ends a line's first cell. No item's name has one in it.
func firstDelimiter(line string) byte {
	line, _, _ = strings.Cut(line, "#")
	if at := strings.IndexAny(line, ",;\t|=:"); at >= 0 {
		return line[at]
	}
	return sheet.Spaces
}

// parseItem reads "dram" or "int8 add", which may take a cell for each word.
func (f *energyFile) parseItem(cells []sheet.Cell, at sheet.Pos) (item energyItem, err error) {
	var words []string
	for _, c := range cells {
		words = append(words, strings.FieldsFunc(strings.ToLower(c.Text), unicode.IsSpace)...)
	}
	operators, places := f.table.operators(), f.table.places()
	if len(words) == 2 && operators[words[0]] != nil {
		slices.Reverse(words)
	}
	switch {
	case len(words) == 1 && places[words[0]] != nil:
		return energyItem{name: words[0]}, nil
	case len(words) == 2 && operators[words[1]] != nil:
		item.name = words[1]
		if err := item.typ.UnmarshalText([]byte(words[0])); err != nil {
			return item, at.Errorf("%v", err)
		}
		return item, nil
	}
	name := strings.Join(words, " ")
	return item, at.Errorf("%s is not register, link, buffer or dram, nor a type and add, multiply or function%s",
		sheet.Quote(name), suggest.Hint(name, slices.Sorted(maps.Keys(places))))
}

// enter puts the entries in the table.
func (f *energyFile) enter() error {
	notation, err := f.poll.Result(f.delimiter, &f.notes)
	if err != nil {
		return err
	}
	for _, e := range f.entries {
		plain, _ := notation.Plain(e.amount.Text) // the poll has seen that it is a number
		pJ, err := strconv.ParseFloat(plain, 64)
		if err != nil || !isEnergy(pJ) {
			return e.amount.Errorf("%v, not %s", errNoEnergy, sheet.Quote(e.amount.Text))
		}
		if place := f.table.places()[e.name]; place != nil {
			*place = pJ
		} else {
			f.table.operators()[e.name][e.typ] = pJ
		}
	}
	return nil
}
