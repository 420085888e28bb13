package eventfile

import (
	"fmt"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/replay/internal/bind"
	"github.com/systole/systole/replay/internal/vcd"
)

// reportShortfall says what the file lacks. A gap or a doubtful end makes the trace
// incomplete only if samples are wanting; otherwise too few are the RTL's doing.
func (s *sampler) reportShortfall() {
	im := s.im
	var wanting, lost uint64
	for _, p := range im.model.Probes {
		if p.Timed {
			n := im.model.Unsampled(p)
			if n > 0 {
				im.notef("%v: the file has no sample for %s of the model", p.Key, words.Plural(n, "event"))
			}
			wanting += n
			lost += n
			continue
		}
		im.noteCounts(p, "valid sample")
		for _, t := range p.Taps {
			wanting += t.Events() - min(t.Samples(), t.Events())
			if t.LostSamples() {
				lost += t.Events() - t.Samples()
			}
		}
	}
	switch at := s.file.Pos(); {
	case s.file.Ending == vcd.Cut, s.file.Ending == vcd.Unterminated && wanting > 0:
		im.lacks(at, "the waveform is cut short at time "+s.timeText())
	case s.file.Ending == vcd.Unterminated:
		im.notes.Addf(at, "the last line has no end, so the file may be cut short; it has a sample for every event")
	case wanting > 0 && s.firstGap == "" && len(s.active) > 0:
		im.notef("the waveform ends at time %s with %s still valid: the simulation stopped early, or the file is cut short", s.timeText(), s.active[0].data.Name)
	}
	switch {
	case s.firstGap == "":
	case lost > 0:
		im.lacks(sheet.Pos{}, fmt.Sprintf("dumping was turned off ($dumpoff) at time %s, and there is no sample for %s", s.firstGap, words.Plural(lost, "event")))
	default:
		im.notef("dumping was turned off ($dumpoff) at time %s; no sample seems to be lost to that", s.firstGap)
	}
}

// noteCounts warns of the PEs that have more or fewer samples than the model has events.
func (im *importer) noteCounts(p *bind.Probe, what string) {
	var odd []*bind.Tap
	for _, t := range p.Taps {
		if t.Samples() != t.Events() {
			odd = append(odd, t)
		}
	}
	if len(odd) == 0 {
		return
	}
	others := ""
	if len(odd) > 1 {
		others = ", and the count is also off on " + words.Plural(len(odd)-1, "other PE")
	}
	t := odd[0]
	im.notef("%v: PE %s has %s where the model has %s%s", p.Key, t.PE.PEString(), words.Plural(t.Samples(), what), words.Plural(t.Events(), "event"), others)
}
