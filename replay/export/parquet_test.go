package export

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/systole/systole/trace"
)

type parquetRow struct {
	Tick         uint64   `parquet:"tick"`
	Kind         string   `parquet:"kind,optional"`
	Domain       string   `parquet:"domain,optional"`
	Re           string   `parquet:"re,optional"`
	PE0          *int32   `parquet:"pe_0"`
	PE1          *int32   `parquet:"pe_1"`
	Point0       *int32   `parquet:"point_0"`
	Point1       *int32   `parquet:"point_1"`
	Point2       *int32   `parquet:"point_2"`
	Element      string   `parquet:"element,optional"`
	Element0     *int32   `parquet:"element_0"`
	Element1     *int32   `parquet:"element_1"`
	To           string   `parquet:"to,optional"`
	To0          *int32   `parquet:"to_0"`
	To1          *int32   `parquet:"to_1"`
	Type         string   `parquet:"type,optional"`
	Value        *float64 `parquet:"value"`
	IntValue     *int64   `parquet:"int_value"`
	Resource     string   `parquet:"resource,optional"`
	ResourceKind string   `parquet:"resource_kind,optional"`
	UintValue    *uint64  `parquet:"uint_value"`
	Unknown      *bool    `parquet:"unknown"`
	Job          *uint64  `parquet:"job"`
	Parent       *uint64  `parquet:"parent"`
}

func coordOf(columns ...*int32) trace.Coord {
	var coords []int32
	for _, x := range columns {
		if x != nil {
			coords = append(coords, *x)
		}
	}
	return trace.At(coords...)
}

func readParquet(t *testing.T, file []byte) (*parquet.File, []trace.Event) {
	t.Helper()
	f, err := parquet.OpenFile(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := parquet.Read[parquetRow](bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	events := make([]trace.Event, len(rows))
	for i, r := range rows {
		e := trace.Event{
			Tick: r.Tick, Domain: r.Domain, Re: r.Re, PE: coordOf(r.PE0, r.PE1), Point: coordOf(r.Point0, r.Point1, r.Point2),
			Element: trace.Element{Name: r.Element, Index: coordOf(r.Element0, r.Element1)}, To: trace.Element{Name: r.To, Index: coordOf(r.To0, r.To1)},
		}
		if err := e.Kind.UnmarshalText([]byte(r.Kind)); err != nil {
			t.Fatal(err)
		}
		switch {
		case r.Unknown != nil && *r.Unknown && r.Value == nil && r.IntValue == nil && r.UintValue == nil:
			e.Value = trace.Unknown()
		case r.Type == "uint64" && *r.Value == float64(*r.UintValue) && (r.IntValue == nil) == (*r.UintValue > math.MaxInt64):
			e.Value = trace.Uint(*r.UintValue)
		case strings.Contains(r.Type, "int") && r.UintValue == nil && *r.Value == float64(*r.IntValue):
			e.Value = trace.Int(*r.IntValue)
		case r.Type != "" && r.IntValue == nil:
			e.Value = trace.Float(*r.Value)
		case r.Type == "" && r.Value == nil && r.IntValue == nil:
			e.Resource = trace.Resource{Domain: r.Domain, Kind: r.ResourceKind, Name: r.Resource, PE: e.PE}
		default:
			t.Fatalf("the value of row %d contradicts its type: %+v", i, r)
		}
		if r.Job != nil {
			e.Job, e.HasJob = *r.Job, true
		}
		if r.Parent != nil {
			e.Parent, e.HasParent = *r.Parent, true
		}
		events[i] = e
	}
	return f, events
}

func countParquet(t *testing.T, file []byte) (int, string) {
	f, events := readParquet(t, file)
	caveats, _ := f.Lookup("systole.caveats")
	return len(events), caveats
}

func TestParquetReadsBack(t *testing.T) {
	for i, filter := range someFilters {
		placed := trace.Resource{Domain: "two", Kind: "pe", PE: trace.At(-1, 4)}
		events := slices.Concat(randomValues(uint64(i), 3000), diskJobs(), marks(trace.Arrival, placed, 6, math.MaxUint64), visit(disk, math.MaxUint64, 3, 4))
		events[len(events)-2].HasParent = true
		f, got := readParquet(t, mustExport(t, Parquet, traceOf(t, events...), Options{Filter: filter}))
		if want := selected(events, filter); !slices.Equal(got, want) {
			t.Errorf("filter %v: %d events differ from the %d recorded", filter, len(got), len(want))
		}
		var names []string
		for _, field := range f.Schema().Fields() {
			names = append(names, field.Name())
		}
		wantText(t, "columns", strings.Join(names, " "),
			"tick kind domain re pe_0 pe_1 point_0 point_1 point_2 element element_0 to to_0 to_1 type value int_value resource resource_kind uint_value unknown job parent")
		if run, _ := f.Lookup("systole.run"); !strings.Contains(run, `"name":"top"`) {
			t.Errorf("the run is %s", run)
		}
	}
}

func TestParquetRowGroupsKnowTheirTicks(t *testing.T) {
	t.Parallel()
	const ticks = parquetGroup/100 + 50
	f, events := readParquet(t, mustExport(t, Parquet, open(t, wavefronts(t, ticks, trace.Options{})), Options{}))
	for i, e := range events {
		tick, pe := int32(i/100), int32(i%100)
		if e.Tick != uint64(tick) || e.PE != trace.At(pe) || e.Point != trace.At(pe, tick) || e.Element != e.Name() {
			t.Fatalf("row %d is %+v", i, e)
		}
	}
	var bounds []uint64
	for _, group := range f.Metadata().RowGroups {
		stats := group.Columns[0].MetaData.Statistics
		bounds = append(bounds, binary.LittleEndian.Uint64(stats.MinValue), binary.LittleEndian.Uint64(stats.MaxValue))
	}
	if want := []uint64{0, (parquetGroup - 1) / 100, parquetGroup / 100, ticks - 1}; !slices.Equal(bounds, want) || len(events) != 100*ticks {
		t.Errorf("%d rows in groups with the ticks %v, want %v", len(events), bounds, want)
	}
}
