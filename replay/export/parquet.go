package export

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/systole/systole/replay/internal/pegrid"
	"github.com/systole/systole/trace"
)

const (
	parquetBatch = 1 << 10 // rows handed to the columns at once
	parquetGroup = 1 << 18 // rows in a row group
)

// pandasTypes has pandas read the 64-bit integers as such. Otherwise it makes
// floats of a column with a null, and so changes large ones.
const pandasTypes = `{"index_columns":[],"columns":[` +
	`{"name":"int_value","field_name":"int_value","pandas_type":"int64","numpy_type":"Int64","metadata":null},` +
	`{"name":"uint_value","field_name":"uint_value","pandas_type":"uint64","numpy_type":"UInt64","metadata":null},` +
	`{"name":"job","field_name":"job","pandas_type":"uint64","numpy_type":"UInt64","metadata":null},` +
	`{"name":"parent","field_name":"parent","pandas_type":"uint64","numpy_type":"UInt64","metadata":null}]}`

// Parquet writes one row for each event, with statistics on tick for each row group.
//
// The columns are tick, kind, domain, re, pe_0…, point_0…, element, element_0…,
// to, to_0…, type, value, int_value, resource, resource_kind, uint_value, unknown,
// job and parent, null where they do not apply. An integer is rounded in value,
// and exact in int_value if that holds it. A uint64 is also in uint_value. An
// unknown value is in none of the three. The metadata systole.run and
// systole.caveats are JSON.
func Parquet(ctx context.Context, w io.Writer, r *trace.Reader, opts Options) error {
	s, err := survey(ctx, r, opts)
	if err != nil {
		return err
	}
	t := newTable(w, r.Series())
	for row, err := range s.rows(opts.Filter) {
		if err == nil {
			err = t.add(row)
		}
		if err != nil {
			return err
		}
		s.advance(int64(row.Len()))
	}
	run, err := json.Marshal(r.Info().Run)
	if err != nil {
		return err
	}
	caveats, err := json.Marshal(append([]string{}, s.caveats()...))
	if err != nil {
		return err
	}
	t.writer.SetKeyValueMetadata("systole.run", string(run))
	t.writer.SetKeyValueMetadata("systole.caveats", string(caveats))
	t.writer.SetKeyValueMetadata("pandas", pandasTypes)
	if err := t.writeBatch(); err != nil {
		return err
	}
	if err := t.writer.Close(); err != nil {
		return err
	}
	return s.finish()
}

// A column makes its values from a row of events.
type column struct {
	name string
	node parquet.Node
	// fill sets each of the values, which stand for the row's events from an offset on.
	fill  func(values []parquet.Value, row *trace.Row, offset int, at level)
	batch []parquet.Value
}

// A level places values in a column.
type level struct{ column, defined int }

func (l level) of(v parquet.Value) parquet.Value { return v.Level(0, l.defined, l.column) }

func (l level) repeat(values []parquet.Value, v parquet.Value) {
	if v.IsNull() {
		l.defined = 0
	}
	v = l.of(v)
	for i := range values {
		values[i] = v
	}
}

func columnsFor(series []trace.Series) []column {
	var pe, point, element, to int // ranks; of the whole trace, so that all its exports share a schema
	for _, s := range series {
		pe, point = max(pe, s.PERank, s.Resource.PE.Rank()), max(point, s.PointRank)
		element, to = max(element, s.ElementRank), max(to, s.ToRank)
		if s.Element == "" {
			element = max(element, s.PointRank)
		}
	}
	return slices.Concat(
		[]column{
			{name: "tick", node: parquet.Encoded(parquet.Uint(64), &parquet.DeltaBinaryPacked), fill: fillTick},
			textColumn("kind", func(r *trace.Row) string { return r.First.Kind.String() }),
			textColumn("domain", func(r *trace.Row) string { return r.First.Domain }),
			textColumn("re", func(r *trace.Row) string { return r.First.Re }),
		},
		coordColumns("pe", pe, func(r *trace.Row) (_, _ *trace.Coord) { return &r.First.PE, &r.Step.PE }),
		coordColumns("point", point, func(r *trace.Row) (_, _ *trace.Coord) { return &r.First.Point, &r.Step.Point }),
		[]column{textColumn("element", func(r *trace.Row) string { return r.First.Element.Name })},
		coordColumns("element", element, func(r *trace.Row) (_, _ *trace.Coord) { return &r.First.Element.Index, &r.Step.Element }),
		[]column{textColumn("to", func(r *trace.Row) string { return r.First.To.Name })},
		coordColumns("to", to, func(r *trace.Row) (_, _ *trace.Coord) { return &r.First.To.Index, &r.Step.To }),
		[]column{
			textColumn("type", func(r *trace.Row) string {
				if !r.First.Kind.HasValue() {
					return ""
				}
				return series[r.Series].Type.String()
			}),
			{name: "value", node: parquet.Optional(parquet.Leaf(parquet.DoubleType)), fill: fillValue},
			{name: "int_value", node: parquet.Optional(parquet.Int(64)), fill: fillIntValue},
			textColumn("resource", func(r *trace.Row) string { return r.First.Resource.Name }),
			textColumn("resource_kind", func(r *trace.Row) string { return r.First.Resource.Kind }),
			{name: "uint_value", node: parquet.Optional(parquet.Uint(64)), fill: func(values []parquet.Value, row *trace.Row, offset int, at level) {
				if series[row.Series].Type == trace.Uint64 {
					fillIntegers(values, row, offset, at)
				} else {
					at.repeat(values, parquet.NullValue())
				}
			}},
			{name: "unknown", node: parquet.Optional(parquet.Leaf(parquet.BooleanType)), fill: fillUnknown},
			idColumn("job", func(e *trace.Event) (uint64, bool) { return e.Job, e.HasJob }),
			idColumn("parent", func(e *trace.Event) (uint64, bool) { return e.Parent, e.HasParent }),
		},
	)
}

func textColumn(name string, text func(*trace.Row) string) column {
	return column{
		name: name,
		node: parquet.Optional(parquet.Encoded(parquet.String(), &parquet.RLEDictionary)),
		fill: func(values []parquet.Value, row *trace.Row, _ int, at level) {
			if s := text(row); s != "" {
				at.repeat(values, parquet.ByteArrayValue([]byte(s)))
			} else {
				at.repeat(values, parquet.NullValue())
			}
		},
	}
}

func idColumn(name string, idOf func(*trace.Event) (id uint64, present bool)) column {
	return column{
		name: name,
		node: parquet.Optional(parquet.Uint(64)),
		fill: func(values []parquet.Value, row *trace.Row, _ int, at level) {
			if id, present := idOf(&row.First); present {
				at.repeat(values, parquet.Int64Value(int64(id)))
			} else {
				at.repeat(values, parquet.NullValue())
			}
		},
	}
}

func coordColumns(name string, rank int, coords func(*trace.Row) (first, step *trace.Coord)) []column {
	columns := make([]column, rank)
	for axis := range columns {
		columns[axis] = column{
			name: name + "_" + strconv.Itoa(axis),
			node: parquet.Optional(parquet.Encoded(parquet.Int(32), &parquet.DeltaBinaryPacked)),
			fill: func(values []parquet.Value, row *trace.Row, offset int, at level) {
				first, step := coords(row)
				if axis >= first.Rank() {
					at.repeat(values, parquet.NullValue())
					return
				}
				x := first.Slice()[axis]
				d := pegrid.StepAlong(step, axis)
				for i := range values {
					values[i] = at.of(parquet.Int32Value(x + int32(offset+i)*d))
				}
			},
		}
	}
	return columns
}

func fillTick(values []parquet.Value, row *trace.Row, _ int, at level) {
	at.repeat(values, parquet.Int64Value(int64(row.First.Tick)))
}

func fillValue(values []parquet.Value, row *trace.Row, offset int, at level) {
	if !row.First.Kind.HasValue() || row.First.Value.IsUnknown() {
		at.repeat(values, parquet.NullValue())
		return
	}
	for i := range values {
		values[i] = at.of(parquet.DoubleValue(row.Value(offset + i).Float()))
	}
}

func fillUnknown(values []parquet.Value, row *trace.Row, _ int, at level) {
	if row.First.Kind.HasValue() {
		at.repeat(values, parquet.BooleanValue(row.First.Value.IsUnknown()))
	} else {
		at.repeat(values, parquet.NullValue())
	}
}

func fillIntValue(values []parquet.Value, row *trace.Row, offset int, at level) {
	fillIntegers(values, row, offset, at)
	for i := range values {
		if row.Value(offset+i).Type() == trace.Uint64 {
			at.repeat(values[i:i+1], parquet.NullValue())
		}
	}
}

// fillIntegers gives the 64 bits of each value, if they are integers.
func fillIntegers(values []parquet.Value, row *trace.Row, offset int, at level) {
	ints := row.Ints()
	if ints == nil {
		at.repeat(values, parquet.NullValue())
		return
	}
	for i := range values {
		values[i] = at.of(parquet.Int64Value(ints[offset+i]))
	}
}

// A table gathers rows into batches, and those into row groups.
type table struct {
	writer  *parquet.GenericWriter[any]
	columns []column
	batched int
	grouped int
}

func newTable(w io.Writer, series []trace.Series) *table {
	t := &table{columns: columnsFor(series)}
	root := orderedGroup{Group: parquet.Group{}}
	for i := range t.columns {
		c := &t.columns[i]
		c.batch = make([]parquet.Value, parquetBatch)
		root.Group[c.name] = c.node
		root.fields = append(root.fields, parquet.Group{c.name: c.node}.Fields()[0])
	}
	// Bounds on value would leave NaN out, and an engine that trusts them would skip it.
	t.writer = parquet.NewGenericWriter[any](w, parquet.NewSchema("event", root),
		parquet.Compression(&parquet.Zstd), parquet.SkipPageBounds("value"))
	return t
}

// An orderedGroup keeps its fields in the order given, where a Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (t *table) add(row *trace.Row) error {
	for offset := 0; offset < row.Len(); {
		n := min(row.Len()-offset, parquetBatch-t.batched)
		for i := range t.columns {
			c := &t.columns[i]
			at := level{column: i}
			if c.node.Optional() {
				at.defined = 1
			}
			c.fill(c.batch[t.batched:t.batched+n], row, offset, at)
		}
		offset += n
		t.batched += n
		if t.batched == parquetBatch {
			if err := t.writeBatch(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *table) writeBatch() error {
	for i, w := range t.writer.ColumnWriters() {
		if _, err := w.WriteRowValues(t.columns[i].batch[:t.batched]); err != nil {
			return err
		}
	}
	t.grouped += t.batched
	t.batched = 0
	if t.grouped < parquetGroup {
		return nil
	}
	t.grouped = 0
	return t.writer.Flush()
}
