package eventfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/replay/internal/bind"
	"github.com/systole/systole/replay/internal/vcd"
	"github.com/systole/systole/trace"
)

// A Variable is a signal that a waveform declares.
type Variable struct {
	Name  string // with its scopes, such as tb.row[0].c
	Type  string // such as wire, reg or real
	Width int
}

// Variables lists the signals of a VCD file, gzipped or not, from its header.
// An error begins with name and the line.
func Variables(r io.Reader, name string) ([]Variable, error) {
	text, err := decode(r, name)
	if err != nil {
		return nil, sheet.Locate(name, err)
	}
	file, err := vcd.NewReader(text)
	if err != nil {
		return nil, sheet.Locate(name, err)
	}
	list := make([]Variable, len(file.Vars))
	for i, v := range file.Vars {
		list[i] = Variable{v.Name, v.Type, v.Width()}
	}
	return list, nil
}

// A wiring is the options of one probe.
type wiring struct {
	name, signal, valid string
	offset              *int64
}

// readWaveform samples a VCD file into im.model.
func (im *importer) readWaveform(text io.Reader) error {
	file, err := vcd.NewReader(text)
	if err != nil {
		return err
	}
	keys, wirings, err := im.opts.wirings()
	if err != nil {
		return err
	}
	s, err := newSampler(im, file)
	if err != nil {
		return err
	}
	im.model, err = bind.Load(im.ctx, im.opts.Model, keys, im.budget)
	if err != nil {
		return err
	}
	for i, p := range im.model.Probes {
		if err := s.connect(p, wirings[i]); err != nil {
			return err
		}
	}
	if err := s.sampleAll(); err != nil {
		return err
	}
	for i, p := range im.model.Probes {
		if wirings[i].offset != nil {
			p.Offset = *wirings[i].offset
		} else if p.Timed {
			if err := im.findOffset(p); err != nil {
				return err
			}
		}
	}
	if file.Ending != vcd.Cut {
		if err := im.model.DismissIdleGaps(); err != nil {
			return err
		}
	}
	s.describeClock(&im.run)
	s.reportShortfall()
	return nil
}

// wirings gathers the options by the model's recurrences.
func (o *ImportOptions) wirings() (keys []bind.Key, wirings []wiring, err error) {
	switch {
	case o.Model == nil:
		return nil, nil, errors.New("a waveform has no lattice points, so it needs --model, a trace of what it should compute")
	case len(o.Signals) == 0:
		return nil, nil, errors.New("name the signal of a recurrence, as in --signal 'c=tb.row[{0}].col[{1}].c'; --list shows the names")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Signals)) {
		key, err := bind.Find(o.Model, name)
		if err != nil {
			return nil, nil, fmt.Errorf("--signal: %w", err)
		}
		if slices.Contains(keys, key) {
			return nil, nil, fmt.Errorf("--signal is given twice for %v", key)
		}
		keys = append(keys, key)
		wirings = append(wirings, wiring{name: name, signal: o.Signals[name]})
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(o.Valids)), slices.Sorted(maps.Keys(o.Offsets))) {
		key, err := bind.Find(o.Model, name)
		i := slices.Index(keys, key)
		if err != nil || i < 0 {
			return nil, nil, cmp.Or(err, fmt.Errorf("%v has a --valid or an --offset, but no --signal", key))
		}
		w := &wirings[i]
		w.valid = cmp.Or(o.Valids[name], w.valid)
		if offset, ok := o.Offsets[name]; ok {
			w.offset = &offset
		}
		if w.valid != "" && w.offset != nil {
			return nil, nil, fmt.Errorf("%v has both --valid and --offset; valid samples are paired in order, whatever their offset", key)
		}
	}
	return keys, wirings, nil
}

// connect finds the signals of a probe's taps, and removes the taps that have none.
func (s *sampler) connect(p *bind.Probe, w wiring) error {
	p.Timed = w.valid == ""
	lines, absent, err := s.findLines(p, w, p.Origin.Slice())
	if len(absent) > 0 && err == nil {
		if whole, lacking, err := s.findLines(p, w, nil); len(lacking) == 0 && err == nil {
			s.im.notef("%s: the signals are numbered as the model's PEs are, and not from 0", w.name)
			lines = whole
			absent = nil
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", w.name, err)
	case len(lines) == 0 && len(absent) == 0:
		return fmt.Errorf("the model has no events of %v", p.Key)
	case len(lines) == 0:
		return fmt.Errorf("--signal %s: %w", w.name, s.noSignal(absent[0]))
	case len(absent) > 0:
		s.im.notef("%s: %d of %s have no signal, such as %s, and will not be compared", w.name, len(absent), words.Plural(len(p.Taps), "PE"), absent[0])
	}
	p.Taps = p.Taps[:0]
	for _, l := range lines {
		if err := s.complete(l, w); err != nil {
			return err
		}
		p.Taps = append(p.Taps, l.tap)
	}
	if len(lines) > 1 && !strings.Contains(w.signal+w.valid, "{") {
		s.im.notef("%s: the pattern has no {0}, so all %s get the same samples", w.name, words.Plural(len(lines), "PE"))
	}
	s.lines = append(s.lines, lines...)
	return nil
}

// findLines looks the signal of each tap up, with PEs numbered from an origin,
// and lists the names that the file lacks.
func (s *sampler) findLines(p *bind.Probe, w wiring, origin []int32) (lines []*line, absent []string, err error) {
	for _, t := range p.Taps {
		l := &line{probe: p, tap: t}
		for axis, x := range t.PE.Slice() {
			l.coords = append(l.coords, int64(x))
			if axis < len(origin) {
				l.coords[axis] -= int64(origin[axis])
			}
		}
		name, err := vcd.Expand(w.signal, l.coords)
		if err == nil {
			l.data, err = s.file.Watch(name)
		}
		switch {
		case errors.Is(err, vcd.ErrNoSignal):
			absent = append(absent, name)
		case err != nil:
			return nil, nil, err
		default:
			lines = append(lines, l)
		}
	}
	return lines, absent, nil
}

// complete checks the width of a line, and finds its valid.
func (s *sampler) complete(l *line, w wiring) error {
	l.tap.Signal = l.data.Name
	switch typ := l.probe.Type; {
	case l.data.IsReal():
		if typ == trace.Float64 && !s.isOwnExport() {
			s.im.notes.Addf(sheet.Pos{}, "simulators print reals to 16 digits, which can change the last bit; give diff --ulps 4")
		}
	case !typ.IsInt() && l.data.Width != typ.Bits():
		return fmt.Errorf("%s has %s, but the model's %s is a %v, which has %d; choose bits as in [%d:0], or give the model the RTL's type",
			l.data.Name, words.Plural(l.data.Width, "bit"), w.name, typ, typ.Bits(), typ.Bits()-1)
	case l.data.Width == 1 && typ.Bits() > 1 && l.data.IsPart():
		s.im.notes.Addf(sheet.Pos{}, "%s is one bit of a vector; choose a word of a packed array by its bits, as in [{0}*%d+:%[2]d]", l.data.Name, typ.Bits())
	case l.data.Width > typ.Bits() && !s.isOwnExport():
		s.im.notes.Addf(sheet.Pos{}, "%s has %d bits, of which the model's %v takes the low %d", l.data.Name, l.data.Width, typ, typ.Bits())
	}
	if l.probe.Timed {
		l.data.Notice()
		return nil
	}
	for term := range strings.SplitSeq(strings.ReplaceAll(w.valid, "&&", "&"), "&") {
		c, err := s.findCondition(term, l.coords)
		if err != nil {
			return fmt.Errorf("--valid %s: %w", w.name, err)
		}
		c.bit.Notice()
		l.valid = append(l.valid, c)
	}
	return nil
}

// findCondition finds a single bit, whose pattern may follow ! or ~.
func (s *sampler) findCondition(pattern string, coords []int64) (condition, error) {
	c := condition{active: 1}
	pattern = strings.TrimSpace(pattern)
	if strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, "~") {
		c.active = 0
		pattern = pattern[1:]
	}
	name, err := vcd.Expand(pattern, coords)
	if err == nil {
		c.bit, err = s.file.Watch(name)
	}
	switch {
	case errors.Is(err, vcd.ErrNoSignal):
		return c, s.noSignal(name)
	case err == nil && c.bit.Width != 1:
		return c, fmt.Errorf("%s has %d bits; choose one, as in %[1]s[0]", c.bit.Name, c.bit.Width)
	}
	return c, err
}

func (s *sampler) noSignal(name string) error {
	if v := s.file.Flattened(name); v != nil {
		return fmt.Errorf("there is no signal %.200q, but %s has %s: a packed array is dumped as one vector, so choose its bits, as in %[2]s[({0}*4+{1})*8+:8]",
			name, v.Name, words.Plural(v.Width(), "bit"))
	}
	nearest := s.file.Nearest(name, 4)
	if len(nearest) == 0 {
		return fmt.Errorf("there is no signal %s: the file declares none", sheet.Quote(name))
	}
	return fmt.Errorf("there is no signal %.200q; the nearest names are %s, and --list shows all", name, words.List(nearest, "and"))
}

func (im *importer) findOffset(p *bind.Probe) error {
	fit, err := im.model.FindOffset(p)
	p.Offset = fit.Offset
	switch said := fmt.Sprintf("took --offset %v=%d", p.Key, fit.Offset); {
	case err != nil:
		return err
	case fit.Agreed == 0:
		im.notef("%s, as no offset makes a value agree with the model; check the signal, or give its --valid", said)
	case fit.Tied:
		im.notef("%s, under which %s of %s agree with the model; other offsets do as well", said, words.Commas(fit.Agreed), words.Plural(fit.Events, "value"))
	default:
		im.notef("%s, which agrees with the model longest: in %s of %s", said, words.Commas(fit.Agreed), words.Plural(fit.Events, "value"))
	}
	return nil
}
