package replay

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/bits"

	"github.com/systole/systole/replay/internal/influx"
)

// The default limits: of InfluxDB 1 on the series of a database and the values
// of one tag in a measurement, and of InfluxDB 3 Core on all its tables.
// InfluxDB 2 sets none, but stores series as 1 does and is held to the first.
const (
	maxSeries    = 1_000_000
	maxTagValues = 100_000
	maxTables    = 2_000
)

// A load is about what a replay asks of a server's index.
type load struct {
	series, tables int64
	tag            string // the one with the most values in a measurement
	tagValues      int64
}

func (l *load) noteTag(key string, values int64) {
	if values > l.tagValues {
		l.tag, l.tagValues = key, values
	}
}

// A key is a part of a series: some text, and the coordinates from lo up to hi.
type key struct {
	seed   uint64
	lo, hi int
}

func newKey(lo, hi int, texts ...string) key {
	h := fnv.New64a()
	fmt.Fprintf(h, "%q", texts)
	return key{h.Sum64(), lo, hi}
}

// keys says what of a template's lines sets their series, their measurement and
// their most varied tag.
type keys struct{ series, table, tag key }

func (p *plan) keysOf(t *template) keys {
	s := &t.shape
	whole, element := key{t.id, 0, t.width()}, newKey(t.elementAt(), t.toAt(), s.Element)
	switch {
	case !s.Kind.HasValue():
		return keys{whole, newKey(0, 0, jobTable), newKey(0, 0, s.Resource.String())}
	case p.Schema == Element:
		return keys{series: whole, table: element}
	}
	tag, name := key{}, ""
	switch p.Tag {
	case TagPE:
		tag = key{1, 0, t.pointAt()}
	case TagElement:
		tag, name = element, s.Element
	}
	return keys{newKey(tag.lo, tag.hi, s.Domain, s.Kind.String(), s.Re, name), newKey(0, 0, eventTable), tag}
}

func (p *plan) estimate(ctx context.Context) (load, error) {
	var l load
	var series, tables, tagValues, resources sketch
	known := map[*template]keys{}
	_, err := p.walk(ctx, true, func(s *span) error {
		k, ok := known[s.template]
		if !ok {
			k = p.keysOf(s.template)
			known[s.template] = k
		}
		values, repeatKey := &tagValues, keyDup
		if !s.template.shape.Kind.HasValue() {
			values, repeatKey = &resources, keyLane
		}
		if p.Schema == Element && s.seq > 0 {
			k.series.seed += mix(uint64(s.seq))
			l.noteTag(repeatKey, s.seq)
		}
		series.addAll(s, k.series)
		tables.addAll(s, k.table)
		values.addAll(s, k.tag)
		return nil
	})
	const summaryTables, summarySeries = 4, 8
	l.series, l.tables = series.count()+summarySeries, tables.count()+summaryTables
	l.noteTag(p.Tag.String(), tagValues.count())
	l.noteTag(keyResource, resources.count())
	if err == nil && p.Schema == Element && l.series > maxTagValues && l.series <= maxSeries {
		err = p.longestJourney(ctx, &l)
	}
	return l, err
}

// longestJourney counts the lattice points of each element. Its memory grows
// with the series, which are known to be within the limit.
func (p *plan) longestJourney(ctx context.Context, l *load) error {
	visited, points := map[uint64]struct{}{}, map[uint64]int64{}
	names := map[*template]key{}
	_, err := p.walk(ctx, false, func(s *span) error {
		t := s.template
		k, ok := names[t]
		if !ok {
			k = p.keysOf(t).table
			names[t] = k
		}
		for i := range s.values {
			element := s.hash(k.seed, i, k.lo, k.hi)
			before := len(visited)
			visited[s.hash(element, i, t.pointAt(), t.elementAt())] = struct{}{}
			if len(visited) > before {
				points[element]++
				l.noteTag(keyPoint, points[element])
			}
		}
		return nil
	})
	return err
}

func (p *plan) checkLimits(l load, version int) error {
	switch {
	case version == 3 && l.tables > maxTables:
		return p.overLimit(fmt.Sprintf("about %d tables, and InfluxDB 3 Core allows %d", l.tables, maxTables))
	case version == 2 && l.series > maxSeries:
		return p.overLimit(fmt.Sprintf("about %d series, and past %d InfluxDB 2 needs gigabytes of memory", l.series, maxSeries))
	case version == 1 && l.series > maxSeries:
		return p.overLimit(fmt.Sprintf("about %d series, and InfluxDB 1 allows %d by default", l.series, maxSeries))
	case version == 1 && l.tagValues > maxTagValues:
		return p.overLimit(fmt.Sprintf("about %d values of the tag %s, and InfluxDB 1 allows %d by default", l.tagValues, l.tag, maxTagValues))
	}
	return nil
}

// checkRoom counts the series of other runs against the limit too, where the
// server tells. One that already holds more has had its limit raised.
func (p *plan) checkRoom(ctx context.Context, client *influx.Client, l load) error {
	if client.Version() != 1 {
		return nil
	}
	if held, err := sumOf(ctx, client, "SHOW SERIES CARDINALITY"); err == nil && held <= maxSeries && held+l.series > maxSeries {
		return p.overLimit(fmt.Sprintf("about %d series beside the database's %d, and InfluxDB 1 allows %d by default", l.series, held, maxSeries))
	}
	return nil
}

func (p *plan) overLimit(need string) error {
	advice := "use --schema compact, a filter"
	if p.Tag != NoTag {
		advice = "use --schema compact without --tag, a filter"
	} else if p.Schema == Compact {
		advice = "use a filter, another database"
	}
	return refuse("the %v schema needs %s; %s, or --force to go on", p.Schema, need, advice)
}

// A sketch counts distinct hashes in constant memory, to within about 0.4%.
// It is the HyperLogLog of Flajolet, Fusy, Gandouet and Meunier.
type sketch [1 << sketchBits]uint8

const sketchBits = 16

func (k *sketch) addAll(s *span, of key) {
	for i := range s.values {
		hash := s.hash(of.seed, i, of.lo, of.hi)
		register := &k[hash>>(64-sketchBits)]
		*register = max(*register, uint8(bits.LeadingZeros64(hash<<sketchBits|1<<(sketchBits-1)))+1)
		if of.lo == of.hi {
			return // the rest hash alike
		}
	}
}

func (k *sketch) count() int64 {
	const m = float64(len(sketch{}))
	var sum, empty float64
	for _, zeros := range k {
		sum += 1 / float64(uint64(1)<<zeros)
		if zeros == 0 {
			empty++
		}
	}
	// While some registers are empty, their share is the better guide.
	if empty > m/20 {
		return int64(math.Round(m * math.Log(m/empty)))
	}
	return int64(m * m / sum / (2 * math.Ln2))
}
