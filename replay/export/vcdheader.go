package export

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/systole/systole/trace"
)

// writeHeader declares every variable and gives it its first value.
func (v *vcd) writeHeader() error {
	run := v.reader.Info().Run
	tick := cmp.Or(run.TickLength, trace.Nanosecond)
	timescale := 100 * trace.Second // it must be a power of ten
	for tick%timescale != 0 {
		timescale /= 10
	}
	v.perTick = uint64(tick / timescale)
	if last := max(v.ticks.Last, v.firstTick()); last > math.MaxUint64/v.perTick {
		return fmt.Errorf("tick %d is at %s, past the 64-bit time of a VCD file: %s", last, tick.Times(last), narrowHint)
	}
	version := strings.TrimSpace("systole " + run.Version)
	if v.perTick > 1 { // for import, and here because GTKWave's converters drop comments
		version += " ; one tick is " + tick.String()
	}
	v.writeText("date", run.Start.UTC().Format(time.RFC3339))
	v.writeText("version", version)
	v.writeText("comment", "run "+run.ID+"; one tick is "+tick.String())
	for _, caveat := range v.caveats() {
		v.writeText("comment", "caveat: "+caveat)
	}
	v.writeText("timescale", timescale.String())

	v.counters = make([][3]code, len(v.queues.all))
	v.openScope(identifier(cmp.Or(run.Name, "run")))
	inTop := namespace{}
	for _, d := range v.domains() {
		if d.name == "" {
			v.declareDomain(d, inTop)
			continue
		}
		v.openScope(v.claim(inTop, d.name, ""))
		v.declareDomain(d, namespace{})
		v.closeScope()
	}
	v.closeScope()
	v.out.b = append(v.out.b, "$enddefinitions $end\n"...)
	v.writeFirstValues()
	return nil
}

// A vcdDomain is what the scope of one domain holds.
type vcdDomain struct {
	name     string
	families []*family
	queues   []*queue
}

func (v *vcd) domains() []*vcdDomain {
	var domains []*vcdDomain
	byName := map[string]*vcdDomain{}
	named := func(name string) *vcdDomain {
		if byName[name] == nil {
			byName[name] = &vcdDomain{name: name}
			domains = append(domains, byName[name])
		}
		return byName[name]
	}
	for _, f := range v.families {
		d := named(f.domain)
		d.families = append(d.families, f)
	}
	for _, q := range v.queues.all {
		d := named(q.resource.Domain)
		d.queues = append(d.queues, q)
	}
	return domains
}

func (v *vcd) declareDomain(d *vcdDomain, scopes namespace) {
	v.nameLanes(d.families)
	type placed struct {
		pe     trace.Coord
		family *family
		signal *signal
	}
	var all []*placed
	for _, f := range d.families {
		for pe, s := range f.signals.All() {
			if s.lanes > 0 {
				all = append(all, &placed{pe, f, s})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *placed) int { return slices.Compare(a.pe.Slice(), b.pe.Slice()) })
	for i, p := range all {
		if i == 0 || p.pe != all[i-1].pe {
			v.openScope(v.claim(scopes, peScope(p.pe), ""))
		}
		v.declareSignal(p.family, p.signal)
		if i == len(all)-1 || p.pe != all[i+1].pe {
			v.closeScope()
		}
	}
	for _, q := range d.queues {
		if res := q.resource; res.Name == "" {
			v.openScope(v.claim(scopes, peScope(res.PE), "_queue"))
		} else {
			v.openScope(v.claim(scopes, res.Name, ""))
		}
		for i, name := range [...]string{"arrivals", "completions", "jobs"} {
			if v.hasCounter(i) {
				v.counters[q.index][i] = v.declare("integer", 64, name)
			}
		}
		v.closeScope()
	}
}

type laneNames struct{ value, valid string }

// nameLanes names a domain's signals alike on all its PEs. The recurrences' own
// names are claimed first, so that no derived name displaces one.
func (v *vcd) nameLanes(families []*family) {
	order := map[trace.Kind]int{trace.Inject: 1, trace.Eject: 2}
	suffix := map[trace.Kind]string{trace.Inject: "_in", trace.Eject: "_out"}
	slices.SortStableFunc(families, func(a, b *family) int {
		return cmp.Or(order[a.kind]-order[b.kind], cmp.Compare(a.re, b.re))
	})
	names := namespace{}
	for _, f := range families {
		f.names = []laneNames{{value: v.claim(names, f.re, suffix[f.kind])}}
	}
	for _, f := range families {
		for len(f.names) < f.lanes {
			f.names = append(f.names, laneNames{value: v.claim(names, f.names[0].value, "_"+strconv.Itoa(len(f.names)+1))})
		}
		for i := range f.names {
			f.names[i].valid = v.claim(names, f.names[i].value, "_valid")
		}
	}
}

func (v *vcd) declareSignal(f *family, s *signal) {
	s.taken = 0 // for the second pass
	for i := range s.lanes {
		kind := "wire"
		if f.isReal() {
			kind = "real"
		}
		s.lane(i).code = v.declare(kind, f.width(), f.names[i].value)
		v.declare("wire", 1, f.names[i].valid)
	}
}

func (v *vcd) declare(kind string, width int, name string) code {
	c := v.codes
	v.codes++
	b := append(append(v.out.b, "$var "...), kind...)
	b = strconv.AppendInt(append(b, ' '), int64(width), 10)
	b = append(append(c.append(append(b, ' ')), ' '), name...)
	b = append(b, " $end\n"...)
	v.out.b = b
	return c
}

// firstTick is where the file begins. Queues may hold jobs from the start of a window.
func (v *vcd) firstTick() uint64 {
	if window := v.opts.Filter.Ticks; window != nil && len(v.queues.all) > 0 {
		return window.First
	}
	return v.ticks.First
}

func (v *vcd) writeFirstValues() {
	v.now = v.firstTick()
	v.stamp()
	v.out.b = append(v.out.b, "$dumpvars\n"...)
	for _, f := range v.families {
		for _, s := range f.signals.All() {
			for i := range s.lanes {
				l := s.lane(i)
				if f.isReal() {
					v.writeReal(0, l.code) // a real cannot be unknown
				} else {
					v.writeUnknown(l.code)
				}
				v.writeBit('0', l.code+1)
			}
			_ = v.out.spill() // the error is kept
		}
	}
	for _, q := range v.queues.all {
		v.writeCounters(q)
	}
	v.out.b = append(v.out.b, "$end\n"...)
}

func (v *vcd) openScope(name string) { v.writeText("scope", "module "+name) }

func (v *vcd) closeScope() {
	v.out.b = append(v.out.b, "$upscope $end\n"...)
	_ = v.out.spill() // the error is kept
}

// vcdText keeps a text on one line, and free of keywords.
var vcdText = strings.NewReplacer("$", `\x24`, "\n", `\n`, "\r", `\r`, "\x00", `\x00`)

func (v *vcd) writeText(keyword, text string) {
	v.out.b = fmt.Appendf(v.out.b, "$%s %s $end\n", keyword, vcdText.Replace(text))
}

// A namespace is the identifiers taken in one scope, and how often each was wanted.
type namespace map[string]int

// claim returns a free identifier for a name and a suffix. If it is not the
// plain one, a comment says what it stands for.
func (v *vcd) claim(taken namespace, name, suffix string) string {
	wanted := identifier(name) + suffix
	id := wanted
	for taken[id] > 0 {
		taken[wanted]++
		id = wanted + "__" + strconv.Itoa(taken[wanted])
	}
	taken[id] = 1
	if id != name+suffix {
		v.writeText("comment", id+" is "+strconv.Quote(name+suffix))
	}
	return id
}

// identifier spells a name with the letters that every reader of VCD accepts.
func identifier(name string) string {
	var b strings.Builder
	if name == "" || '0' <= name[0] && name[0] <= '9' {
		b.WriteByte('_')
	}
	for _, r := range name {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
			b.WriteRune(r)
		case r < 0x80:
			b.WriteByte('_')
		default:
			fmt.Fprintf(&b, "u%04X", r)
		}
	}
	return b.String()
}

// peScope spells [1][-2] as pe_1_m2.
func peScope(pe trace.Coord) string {
	return "pe" + peSpelling.Replace(pe.PEString())
}

var peSpelling = strings.NewReplacer("[", "_", "]", "", "-", "m")
