package trace

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/words"
)

// Set adds a condition to f, written as for the flag of that name:
//
//	ticks    5:9, 5:, :9 or 7
//	on       1:4,2 or [1][2]
//	re       a,b
//	element  A(1,1),B
//	domain   first,second
//	kind     inject,eject
//	resource l1,dram*
//	job      42,0x2b
//
// Ticks and PEs may be set once. The others add to their lists.
func (f *Filter) Set(name, text string) (err error) {
	switch name {
	case "ticks":
		if f.Ticks != nil {
			return errors.New("given twice; it takes one range, such as 5:9")
		}
		ticks, err := parseTicks(text)
		if err == nil {
			f.Ticks = &ticks
		}
		return err
	case "on":
		if f.PEs != nil {
			return errors.New("given twice; it takes one range for each coordinate, such as 1:4,2")
		}
		f.PEs, err = parsePEs(text)
		return err
	case "re":
		return words.AddItems(&f.Res, text, asName)
	case "element":
		return words.AddItems(&f.Elements, text, ParseElement)
	case "domain":
		return words.AddItems(&f.Domains, text, asName)
	case "kind":
		return words.AddItems(&f.Kinds, text, parseKind)
	case "resource":
		return words.AddItems(&f.Resources, text, asName)
	case "job":
		return words.AddItems(&f.Jobs, text, ParseJob)
	}
	return fmt.Errorf("there is no filter %q", name)
}

// ParseJob reads the id of a job, in decimal or after 0x in hexadecimal.
func ParseJob(text string) (uint64, error) {
	digits, isHex := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), "0x")
	base := 10
	if isHex {
		base = 16
	}
	job, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not the id of a job, such as 42 or 0x2a", text)
	}
	return job, nil
}

func asName(text string) (string, error) { return text, nil }

func parseKind(text string) (kind Kind, err error) {
	err = kind.UnmarshalText([]byte(text))
	return kind, err
}

func parseTicks(text string) (TickRange, error) {
	first, last, err := parseRange(text, 0, math.MaxUint64, func(word string) (uint64, error) {
		tick, err := strconv.ParseUint(word, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a tick; want a range such as 5:9, 5:, :9 or 7", word)
		}
		return tick, nil
	})
	return TickRange{First: first, Last: last}, err
}

// parsePEs reads a range for each coordinate, as 1:4,2, or a PE as it is printed, [1][2].
func parsePEs(text string) ([]CoordRange, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = strings.ReplaceAll(text[1:len(text)-1], "][", ",")
	}
	var ranges []CoordRange
	for part := range strings.SplitSeq(text, ",") {
		if len(ranges) == MaxRank {
			return nil, fmt.Errorf("a PE has at most %d coordinates", MaxRank)
		}
		first, last, err := parseRange(part, math.MinInt32, math.MaxInt32, func(word string) (int32, error) {
			x, err := strconv.ParseInt(word, 10, 32)
			if err != nil {
				return 0, fmt.Errorf("%q is not a coordinate; want a number or range for each, such as 1:4,2 or :,-3", word)
			}
			return int32(x), nil
		})
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, CoordRange{First: first, Last: last})
	}
	return ranges, nil
}

// parseRange reads first:last or one number. An end that is left out is least or most.
func parseRange[T int32 | uint64](text string, least, most T, parse func(string) (T, error)) (first, last T, err error) {
	from, to, isRange := strings.Cut(text, ":")
	from, to = strings.TrimSpace(from), strings.TrimSpace(to)
	if !isRange {
		first, err = parse(from)
		return first, first, err
	}
	first, last = least, most
	if from != "" {
		first, err = parse(from)
	}
	if to != "" && err == nil {
		last, err = parse(to)
	}
	if err == nil && first > last {
		err = fmt.Errorf("the range runs backwards; did you mean %d:%d?", last, first)
	}
	return first, last, err
}
