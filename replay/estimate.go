package replay

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/bits"

	"github.com/systole/systole/replay/internal/influx"
	"github.com/systole/systole/trace"
)

// The default limits: of InfluxDB 1 on the series of a database and the values
// of one tag in a measurement, and of InfluxDB 3 Core on all its tables.
// Cloud Serverless limits a bucket's tables, and cannot be told from other Clouds.
// InfluxDB 2 sets none, but stores series as 1 does and is held to the first.
const (
	maxSeries      = 1_000_000
	maxTagValues   = 100_000
	maxTables      = 2_000
	maxCloudTables = 500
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

// An estimator holds a replay to a server's default limits.
type estimator struct {
	*plan
	client *influx.Client
	keys   map[*template]keys

	series, tables, tagValues, resources sketch
	tags                                 load // those that are counted exactly

	heldSeries  int64 // by other runs in the database
	otherTables int64 // in the server's other databases
}

func newEstimator(p *plan, client *influx.Client) *estimator {
	e := &estimator{plan: p, client: client, keys: map[*template]keys{}}
	for _, name := range []string{runTable, resourceTable, operationTable, lossTable} {
		e.addTable(name)
	}
	if p.Interval > 0 {
		e.addTable(intervalTable)
	}
	return e
}

// addTable counts a measurement by its name, as the same one as its events give.
func (e *estimator) addTable(name string) {
	element, err := trace.ParseElement(name)
	if err != nil {
		element = trace.Element{Name: name}
	}
	index := element.Index.Slice()
	e.tables.addAll(&segment{start: index, step: index, values: make([]uint64, 1)}, newKey(0, len(index), element.Name))
}

func (e *estimator) add(s *segment) {
	k, ok := e.keys[s.template]
	if !ok {
		k = e.keysOf(s.template)
		e.keys[s.template] = k
	}
	e.tables.addAll(s, k.table)
	if s.template.shape.Kind.HasValue() {
		e.tagValues.addAll(s, k.tag)
	} else {
		e.resources.addAll(s, k.tag)
	}
	_, sub := e.place(s.tick)
	e.tags.noteTag(keySub, sub)
	var scratch [maxWidth]int32
	for lo := 0; lo < len(s.values); {
		repeat, _, fit := e.position(s, lo)
		part := s.slice(lo, lo+fit, &scratch)
		e.tags.noteTag(s.template.repeatKey, repeat)
		e.series.addAll(&part, key{k.series.seed + mix(uint64(repeat)) + mix(uint64(sub)<<32), k.series.lo, k.series.hi})
		lo += fit
	}
}

func (e *estimator) load() load {
	const summarySeries = 8
	l := e.tags
	l.series = e.series.count() + int64(len(e.intervals.series)) + summarySeries
	l.tables = e.tables.count()
	l.noteTag(e.Tag.String(), e.tagValues.count())
	l.noteTag(keyResource, max(e.resources.count(), int64(len(e.intervals.resources))))
	return l
}

// survey checks a trace that is not growing.
func (e *estimator) survey(ctx context.Context) error {
	if e.following {
		return nil
	}
	_, err := e.walk(ctx, true, func(s *segment) error {
		e.add(s)
		return nil
	})
	if series := e.series.count(); err == nil && e.Schema == Element && series > maxTagValues && series <= maxSeries {
		err = e.longestJourney(ctx, &e.tags)
	}
	if err != nil {
		return err
	}
	return e.check()
}

// longestJourney counts the lattice points of each element. Its memory grows
// with the series, which are known to be within the limit.
func (p *plan) longestJourney(ctx context.Context, l *load) error {
	visited, points := map[uint64]struct{}{}, map[uint64]int64{}
	names := map[*template]key{}
	_, err := p.walk(ctx, false, func(s *segment) error {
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

// check holds the events so far to the limits.
func (e *estimator) check() error {
	l := e.load()
	var need string
	switch version := e.client.Version(); {
	case version == 3 && l.tables > maxTables:
		need = fmt.Sprintf("about %d tables, and InfluxDB 3 Core allows %d", l.tables, maxTables)
	case version == 3 && l.tables+e.otherTables > maxTables:
		need = fmt.Sprintf("about %d tables beside the %d of other databases, and InfluxDB 3 Core allows %d in all", l.tables, e.otherTables, maxTables)
	case e.client.IsCloud() && l.tables > maxCloudTables:
		need = fmt.Sprintf("about %d tables, and InfluxDB Cloud Serverless allows %d", l.tables, maxCloudTables)
	case version == 2 && l.series > maxSeries:
		need = fmt.Sprintf("about %d series, and past %d InfluxDB 2 needs gigabytes of memory", l.series, maxSeries)
	case version == 1 && l.series > maxSeries:
		need = fmt.Sprintf("about %d series, and InfluxDB 1 allows %d by default", l.series, maxSeries)
	case version == 1 && l.tagValues > maxTagValues:
		need = fmt.Sprintf("about %d values of the tag %s, and InfluxDB 1 allows %d by default", l.tagValues, l.tag, maxTagValues)
	case version == 1 && e.heldSeries <= maxSeries && e.heldSeries+l.series > maxSeries:
		need = fmt.Sprintf("about %d series beside the database's %d, and InfluxDB 1 allows %d by default", l.series, e.heldSeries, maxSeries)
	default:
		return nil
	}
	return e.overLimit(need)
}

// checkRoom counts what other runs have stored against the limits too, where
// the server tells. One that already holds more has had its limit raised.
func (e *estimator) checkRoom(ctx context.Context) error {
	switch version := e.client.Version(); {
	case version == 1:
		tables, _ := e.client.Query(ctx, "SHOW SERIES CARDINALITY")
		e.heldSeries = sumOf(tables)
	case version == 3 || e.client.IsCloud():
		own, others := e.client.TableNames(ctx, version == 3)
		if version == 3 && len(own)+others > maxTables || version == 2 && len(own) > maxCloudTables {
			break
		}
		e.otherTables = int64(others)
		for _, name := range own {
			e.addTable(name)
		}
	}
	return e.check()
}

func (p *plan) overLimit(need string) error {
	advice := "use --schema compact, a filter"
	switch {
	case p.NoEvents, p.Schema == Compact && p.Tag == NoTag:
		advice = "use a filter, another database"
	case p.Tag != NoTag:
		advice = "use --schema compact without --tag, a filter"
	}
	return refuse("the %v schema needs %s; %s, or --force to go on", p.Schema, need, advice)
}

// A sketch counts distinct hashes in constant memory, to within about 0.4%.
// It is the HyperLogLog of Flajolet, Fusy, Gandouet and Meunier.
type sketch [1 << sketchBits]uint8

const sketchBits = 16

func (k *sketch) addAll(s *segment, of key) {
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
