package replay

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// maxTextBytes keeps a string field under the 64 kB that InfluxDB documents.
const maxTextBytes = 60_000

// The fields that a replay reads back.
const (
	fieldComplete  = "complete"
	fieldDigest    = "digest"
	fieldPlace     = "place"
	fieldSettled   = "settled"
	fieldFirstTick = "first_tick"
	fieldStarted   = "started"
	fieldStride    = "stride"
	fieldTag       = "optional_tag"
)

// A summarizer writes the points that are not events. In each measurement they
// are a nanosecond apart from the start, in the trace's order, which keeps them
// distinct with few series. It keeps the first error.
type summarizer struct {
	*plan
	enc     lineprotocol.Encoder
	emit    func(line []byte) error
	checked map[string]bool // tag values; nil once a survey has checked them
	cut     int             // texts that were too long
	err     error
}

// surveyor returns a summarizer that checks and counts its points, and passes
// them on if emit is not nil.
func (p *plan) surveyor(emit func(line []byte) error) *summarizer {
	return &summarizer{plan: p, checked: map[string]bool{}, emit: func(line []byte) error {
		p.points.Summary++
		if emit == nil {
			return nil
		}
		return emit(line)
	}}
}

// summarize passes each line of the summary to emit, the run's own first.
func (p *plan) summarize(emit func(line []byte) error) error {
	s := summarizer{plan: p, emit: emit}
	s.all()
	return s.err
}

// announce passes on the run's own line ahead of the summary. That of a growing
// trace comes again with the summary, and is overwritten.
func (p *plan) announce(emit func(line []byte) error) error {
	s := summarizer{plan: p, emit: emit, checked: map[string]bool{}}
	s.runLine()
	p.announced = !p.following
	return s.err
}

func (s *summarizer) all() {
	if !s.announced {
		s.runLine()
	}
	for i := 0; s.tally != nil && i < len(s.tally.Counts) && s.err == nil; i++ {
		if s.selectsResource(&s.tally.Counts[i].Resource) {
			s.resource(i)
		}
	}
	for i := 0; i < len(s.operations) && s.err == nil; i++ {
		s.operation(i)
	}
	for i := range s.info.Losses {
		s.loss(i)
	}
}

// selectsResource reports whether the filter would select an arrival at r, were
// it not for ticks, kinds and jobs.
func (p *plan) selectsResource(r *trace.Resource) bool {
	return len(p.Filter.Res)+len(p.Filter.Elements) == 0 && p.selectsPlace(r)
}

// selectsPlace reports whether r is among the filter's domains, PEs and resources.
func (p *plan) selectsPlace(r *trace.Resource) bool {
	f := trace.Filter{Domains: p.Filter.Domains, PEs: p.Filter.PEs, Resources: p.Filter.Resources}
	return f.Match(&trace.Event{Kind: trace.Arrival, Domain: r.Domain, PE: r.PE, Resource: *r})
}

func (s *summarizer) runLine() {
	run := &s.info.Run
	s.begin(runTable)
	s.tag(keyRun, "run id", s.run)
	s.tag(keySchema, "schema", s.Schema.String())
	s.text("label", run.Name)
	s.text("parent", run.Parent)
	s.text("version", run.Version)
	s.text(fieldStarted, formatTime(run.Start))
	s.text("status", s.info.Status.String())
	s.enc.AddField(fieldComplete, lineprotocol.BoolValue(s.complete()))
	s.count("events", s.info.Events.Total())
	s.count("lost", s.info.Events.Lost)
	s.count(fieldStride, uint64(s.recordedStride()))
	if run.TickLength > 0 {
		s.count("tick_fs", uint64(run.TickLength))
	}
	s.text(fieldTag, s.Tag.String())
	if s.identity.digest != "" {
		s.text(fieldDigest, s.identity.digest)
		s.enc.AddField(fieldSettled, lineprotocol.BoolValue(s.identity.settled))
	}
	s.text("caveats", strings.Join(s.info.Caveats(), "; "))
	s.text("params", jsonOf(run.Params, len(run.Params)))
	s.text("exact_params", jsonOf(run.ExactParams, len(run.ExactParams)))
	s.text("funcs", jsonOf(run.Funcs, len(run.Funcs)))
	s.text("mappings", jsonOf(run.Mappings, len(run.Mappings)))
	s.text("tags", jsonOf(run.Tags, len(run.Tags)))
	s.text("program", run.Program)
	s.end(0)
}

func (s *summarizer) resource(i int) {
	c := &s.tally.Counts[i]
	s.begin(resourceTable)
	s.tag(keyDomain, "domain", c.Resource.Domain)
	s.tag(keyResourceKind, "kind of resource", c.Resource.Kind)
	s.tag(keyRun, "run id", s.run)
	// Were these named like the tags of events, SELECT * across measurements would rename those.
	s.text("label", c.Resource.String())
	s.field(fieldPlace, placeOf(&c.Resource)) // even if empty, so that a pattern can match it
	s.count("arrivals", c.Arrivals)
	s.count("completions", c.Completions)
	s.count("busy", c.Busy)
	s.count("job_ticks", c.JobTicks)
	s.count("peak", c.Peak)
	s.count("anomalies", c.Anomalies)
	s.count(fieldFirstTick, s.tally.Start)
	s.count("ticks", s.tally.Ticks)
	if c.Servers != 0 {
		s.enc.AddField(keyServers, lineprotocol.IntValue(int64(c.Servers)))
	}
	if s.tally.Ticks > 0 {
		alone := trace.Tally{Start: s.tally.Start, Ticks: s.tally.Ticks, Counts: s.tally.Counts[i : i+1]}
		stats := &perfmonitor.FromTally(alone).Resources[0]
		s.ratio("utilization", stats.Utilization)
		s.latency(stats.Latency)
	}
	s.end(i)
}

func (s *summarizer) latency(l *perfmonitor.Latency) {
	if l == nil {
		return
	}
	s.count("latency_count", l.Count)
	s.ratio("latency_mean", l.Mean)
	s.count("latency_p50", l.P50)
	s.count("latency_p90", l.P90)
	s.count("latency_p99", l.P99)
	s.count("latency_max", l.Max)
}

func (s *summarizer) operation(i int) {
	op := &s.operations[i]
	s.begin(operationTable)
	s.tag(keyRun, "run id", s.run)
	s.count("id", uint64(op.ID))
	s.count("parent_id", uint64(op.Parent))
	s.text("label", op.Name)
	s.text("status", op.Status.String())
	s.enc.AddField("instant", lineprotocol.BoolValue(op.Instant))
	s.moment("begin", &op.Begin)
	if !op.Instant && op.Status != trace.Unfinished {
		s.moment("end", &op.End)
		s.enc.AddField("duration_ns", lineprotocol.IntValue(op.Duration().Nanoseconds()))
	}
	s.end(i)
}

func (s *summarizer) moment(prefix string, m *trace.Moment) {
	s.count(prefix+"_tick", m.Tick)
	s.text(prefix+"_time", formatTime(m.Time))
	s.text(prefix+"_tags", jsonOf(m.Tags, len(m.Tags)))
	s.text(prefix+"_payload", base64.StdEncoding.EncodeToString(m.Payload))
}

func (s *summarizer) loss(i int) {
	l := &s.info.Losses[i]
	s.begin(lossTable)
	s.tag("cause", "cause", l.Cause.String())
	s.tag(keyRun, "run id", s.run)
	s.enc.AddField("writer", lineprotocol.IntValue(int64(l.Writer)))
	s.count("events", l.Events)
	s.count("operations", l.Operations)
	s.count(fieldFirstTick, l.Ticks.First)
	s.count("last_tick", l.Ticks.Last)
	s.end(i)
}

func (s *summarizer) begin(table string) {
	s.enc.Reset()
	s.enc.StartLine(table)
}

// end finishes the line of a measurement's point number i.
func (s *summarizer) end(i int) { s.endAt(s.start + int64(i)) }

func (s *summarizer) endAt(nanoseconds int64) {
	s.enc.EndLine(time.Unix(0, nanoseconds))
	s.err = cmp.Or(s.err, s.enc.Err())
	if s.err == nil {
		s.err = s.emit(s.enc.Bytes())
	}
}

func (s *summarizer) tag(key, what, value string) {
	if value == "" {
		return
	}
	if s.checked != nil && !s.checked[value] {
		_, err := escapeName(what, value, inTag)
		s.err = cmp.Or(s.err, err)
		s.checked[value] = true
	}
	s.enc.AddTag(key, value)
}

// text adds a string field, unless it is empty.
func (s *summarizer) text(key, value string) {
	if value != "" {
		s.field(key, value)
	}
}

func (s *summarizer) field(key, value string) {
	if len(value) > maxTextBytes {
		value = value[:maxTextBytes] + "…"
		s.cut++
	}
	v, _ := lineprotocol.StringValue(strings.ToValidUTF8(value, "")) // which only bad UTF-8 fails
	s.enc.AddField(key, v)
}

// count adds an integer field. InfluxDB 1 has no unsigned type, so a number
// past int64 goes in a string field beside it.
func (s *summarizer) count(key string, n uint64) {
	if n > math.MaxInt64 {
		s.field(key+"_text", strconv.FormatUint(n, 10))
	}
	s.enc.AddField(key, lineprotocol.IntValue(int64(min(n, math.MaxInt64))))
}

// ratio adds a float field, unless it is not finite.
func (s *summarizer) ratio(key string, x float64) {
	if v, ok := lineprotocol.FloatValue(x); ok {
		s.enc.AddField(key, v)
	}
}

// jsonOf returns a collection as JSON, or "" if it has no entries.
func jsonOf[T any](collection T, entries int) string {
	if entries == 0 {
		return ""
	}
	text, _ := json.Marshal(collection) // it came from the trace's JSON
	return string(text)
}
