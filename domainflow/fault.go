package domainflow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/internal/literal"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// A Fault changes one computed or injected value, to show what an error there does.
type Fault struct {
	domain string
	name   trace.Element
	value  trace.Value
	flips  bool
	bit    int
}

// ParseFault reads "c(2,1,2)=19", which replaces a value, or "c(2,1,2)^52",
// which flips a bit of it in its own type, 0 being the lowest. In a pipeline,
// "layer.c(2,1,2)=19" names the domain.
func ParseFault(text string) (Fault, error) {
	at := strings.IndexAny(text, "=^")
	if at < 0 {
		return Fault{}, fmt.Errorf("fault %q: write it as c(2,1,2)=19, or as c(2,1,2)^52 to flip a bit", text)
	}
	name, err := trace.ParseElement(text[:at])
	f := Fault{name: name, flips: text[at] == '^'}
	change := strings.TrimSpace(text[at+1:])
	if domain, rec, ok := strings.Cut(name.Name, "."); ok {
		f.domain = domain
		f.name.Name = rec
	}
	if err == nil && f.flips {
		f.bit, err = strconv.Atoi(change)
		if err != nil || f.bit < 0 || f.bit > 63 {
			err = fmt.Errorf("%q is not a bit from 0 to 63", change)
		}
	} else if err == nil {
		f.value, err = literal.Parse(change)
	}
	if err != nil {
		return Fault{}, fmt.Errorf("fault %q: %w", text, err)
	}
	return f, nil
}

// String returns the text that [ParseFault] reads.
func (f Fault) String() string {
	name := f.name.String()
	if f.domain != "" {
		name = f.domain + "." + name
	}
	if f.flips {
		return name + "^" + strconv.Itoa(f.bit)
	}
	return name + "=" + f.value.String()
}

// MarshalText writes the text of [Fault.String].
func (f Fault) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText reads what [ParseFault] reads.
func (f *Fault) UnmarshalText(text []byte) (err error) {
	*f, err = ParseFault(string(text))
	return err
}

// target returns the recurrence of d that f names, or nil.
func (f *Fault) target(d *ir.Domain) *ir.Recurrence {
	at := slices.IndexFunc(d.Recurrences, func(r *ir.Recurrence) bool { return r.Name == f.name.Name })
	if at < 0 || f.domain != "" && f.domain != d.Name {
		return nil
	}
	return d.Recurrences[at]
}

func (p *Plan) faulty(d *ir.Domain) map[*ir.Recurrence]bool {
	faulty := map[*ir.Recurrence]bool{}
	for _, f := range p.config.Faults {
		faulty[f.target(d)] = true
	}
	return faulty
}

func (p *Plan) placeFaults() error {
	for _, f := range p.config.Faults {
		if err := p.placeFault(f); err != nil {
			return fmt.Errorf("fault %v: %w", f, err)
		}
	}
	return nil
}

func (p *Plan) placeFault(f Fault) error {
	var found *domainPlan
	for _, d := range p.domains {
		if f.target(d.Domain) == nil || found != nil && d.Domain.Rank() != f.name.Index.Rank() {
			continue
		}
		if found != nil && found.Domain.Rank() == f.name.Index.Rank() {
			return fmt.Errorf("domains %s and %s both have %s; write %s.%v", found.Domain.Name, d.Domain.Name, f.name.Name, d.Domain.Name, f)
		}
		found = d
	}
	switch {
	case found != nil:
	case f.domain != "":
		return fmt.Errorf("there is no domain %s with a recurrence %s", f.domain, f.name.Name)
	case slices.ContainsFunc(p.program.ir.Tensors, func(t *ir.Tensor) bool { return t.Name == f.name.Name }):
		return fmt.Errorf("%s is a tensor; a fault names one of the recurrences %s at a lattice point", f.name.Name, strings.Join(p.program.Recurrences(), ", "))
	default:
		return fmt.Errorf("there is no recurrence %s%s", f.name.Name, suggest.Hint(f.name.Name, p.program.Recurrences()))
	}
	fault := sim.Fault{Rec: f.target(found.Domain)}
	var at poly.Point
	for i, x := range f.name.Index.Slice() {
		at[i] = int64(x)
	}
	if f.name.Index.Rank() != found.Domain.Rank() || !found.HasEvent(fault.Rec, at) {
		return fmt.Errorf("the run neither computes nor injects %v", f.name)
	}
	var err error
	fault.At = at
	fault.Change, err = f.change(fault.Rec.Type)
	found.Faults = append(found.Faults, fault)
	return err
}

func (f Fault) change(t trace.Type) (func(uint64) uint64, error) {
	if f.flips {
		if f.bit >= t.Bits() {
			return nil, fmt.Errorf("%s is %v, whose bits run from 0 to %d", f.name.Name, t, t.Bits()-1)
		}
		return func(word uint64) uint64 { return eval.FlipBit(word, t, f.bit) }, nil
	}
	held := t.Convert(f.value)
	word := held.Bits()
	inexact := held.Float() != f.value.Float() || f.value.IsInt() && held != f.value
	if t.IsInt() && inexact || held.IsFinite() && !f.value.IsFinite() {
		return nil, fmt.Errorf("%s is %v, which cannot hold %v", f.name.Name, t, f.value)
	}
	return func(uint64) uint64 { return word }, nil
}
