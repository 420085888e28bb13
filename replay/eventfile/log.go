package eventfile

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/replay/internal/bind"
	"github.com/systole/systole/replay/internal/spill"
	"github.com/systole/systole/trace"
)

// banner matches what Icarus and Verilator print among a test bench's own lines
// in a run that goes well. Their errors are not among these.
var banner = regexp.MustCompile(`^((VCD|FST|LXT2?) (info|warning): |\S+:\d+: \$finish called at |- \S+:\d+: (Verilog|Second verilog) \$finish|- Verilator: |- S i m u l a t i o n )`)

// skipsBanner reports whether the current line is the simulator's own, and if so notes it.
func (im *importer) skipsBanner() bool {
	if !banner.MatchString(im.lines.Text()) {
		return false
	}
	im.notes.Addf(im.lines.Pos(), "skipped the simulator's own messages, such as %s", sheet.Quote(im.lines.Text()))
	return true
}

// applyModel gives the stored events the model's domains and number types. It
// moves those that have no lattice point to im.model, as samples.
func (im *importer) applyModel() (err error) {
	var sampled, located []bind.Key
	keys := make([]bind.Key, len(im.store.series))
	for i := range im.store.series {
		s := &im.store.series[i]
		if !s.Kind.HasValue() {
			continue
		}
		keys[i], err = bind.Find(im.opts.Model, bind.Key{Domain: s.Domain, Re: s.Re, Kind: s.Kind}.String())
		if err != nil {
			return err
		}
		s.Domain = keys[i].Domain
		s.Re = keys[i].Re
		list, other := &located, sampled
		if s.PointRank == 0 {
			list, other = &sampled, located
		}
		if slices.Contains(other, keys[i]) {
			return fmt.Errorf("some events of %v have a point and some have none", keys[i])
		}
		if !slices.Contains(*list, keys[i]) {
			*list = append(*list, keys[i])
		}
	}
	probes, err := bind.Survey(im.ctx, im.opts.Model, located)
	if err != nil {
		return err
	}
	for _, key := range located {
		im.run.Source.Probes = append(im.run.Source.Probes, trace.Probe{Domain: key.Domain, Re: key.Re, Kind: key.Kind})
	}
	if len(sampled) > 0 {
		im.model, err = bind.Load(im.ctx, im.opts.Model, sampled, im.budget)
		if err != nil {
			return err
		}
		probes = append(probes, im.model.Probes...)
	}
	for i := range im.store.series {
		if at := slices.IndexFunc(probes, func(p *bind.Probe) bool { return p.Key == keys[i] }); at >= 0 {
			im.store.series[i].probe = probes[at]
		}
	}
	if len(sampled) == 0 {
		return nil
	}
	return im.takeSamples()
}

// A loggedPE is a PE as a log numbers it.
type loggedPE struct {
	probe *bind.Probe
	pe    trace.Coord
}

// takeSamples hands the events that have no point to the model's taps, and keeps the others stored.
func (im *importer) takeSamples() error {
	taps, err := im.findTaps()
	if err != nil {
		return err
	}
	rest := spill.NewSorter(im.budget)
	err = im.store.each(im.ctx, func(e *storedEvent) error {
		if !e.isSample() {
			return rest.Add(e.tick, e.record)
		}
		taps[e.loggedPE()].Add(e.tick, e.value)
		return nil
	})
	im.store.close()
	im.store.sorter = rest
	im.store.divisor = 1
	for _, p := range im.model.Probes {
		im.noteCounts(p, "logged value")
	}
	return err
}

func (e *storedEvent) isSample() bool { return e.Kind.HasValue() && e.PointRank == 0 }

func (e *storedEvent) loggedPE() loggedPE { return loggedPE{e.probe, trace.At(e.coords[:e.PERank]...)} }

// findTaps returns the tap of each PE in the log. Those are the model's own if
// they can be, and otherwise count from 0, as in the patterns of a waveform.
func (im *importer) findTaps() (map[loggedPE]*bind.Tap, error) {
	taps := map[loggedPE]*bind.Tap{}
	var pes []loggedPE
	err := im.store.each(im.ctx, func(e *storedEvent) error {
		if !e.isSample() {
			return nil
		}
		pe := e.loggedPE()
		if _, seen := taps[pe]; seen {
			return nil
		}
		taps[pe] = nil
		pes = append(pes, pe)
		if pe.tap(false) == nil && pe.tap(true) == nil {
			return pe.unknown()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	stranger := slices.IndexFunc(pes, func(pe loggedPE) bool { return pe.tap(false) == nil })
	fromZero := stranger >= 0
	for _, pe := range pes {
		taps[pe] = pe.tap(fromZero)
		if taps[pe] == nil {
			return nil, pes[stranger].unknown()
		}
	}
	if fromZero {
		im.notef("the log numbers PEs from 0, so its %s is the model's %s", pes[stranger].pe.PEString(), taps[pes[stranger]].PE.PEString())
	}
	return taps, nil
}

func (l loggedPE) tap(fromZero bool) *bind.Tap {
	if l.pe.Rank() == 0 && len(l.probe.Taps) == 1 {
		return l.probe.Taps[0]
	}
	if fromZero && l.pe.Rank() == l.probe.Origin.Rank() {
		for axis, least := range l.probe.Origin.Slice() {
			l.pe.Slice()[axis] += least
		}
	}
	return l.probe.Tap(l.pe)
}

func (l loggedPE) unknown() error {
	taps := l.probe.Taps
	switch {
	case len(taps) == 0:
		return fmt.Errorf("the model has no events of %v", l.probe.Key)
	case l.pe.Rank() == 0:
		return fmt.Errorf("an event of %v has neither a point nor a pe, and the model needs one to place it", l.probe.Key)
	}
	return fmt.Errorf("the model has no %v on PE %s; its PEs go from %s to %s", l.probe.Key, l.pe.PEString(), taps[0].PE.PEString(), taps[len(taps)-1].PE.PEString())
}
