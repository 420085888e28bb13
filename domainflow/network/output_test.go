package network

import (
	"encoding/csv"
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"
)

func sampleReport(t *testing.T, d Design, names ...string) *Report {
	t.Helper()
	r := &Report{Design: d.withDefaults()}
	for i, name := range names {
		r.Layers = append(r.Layers, LayerReport{name, Figures{Cycles: 1000 << i, StallCycles: 300, MACs: 1024 * 500, Folds: 1}})
	}
	if err := r.total(); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSweepOrder(t *testing.T) {
	designs, err := Sweep{
		Base:       Design{Array: [2]int{12, 14}, Buffers: map[string]int64{"ifmap": 1024, "filter": 1024}},
		Buffers:    []map[string]int64{{"ofmap": 1024}, {"ifmap": Unlimited}},
		Bandwidths: []float64{2.5, 0},
	}.Designs()
	var got []string
	for _, d := range designs {
		got = append(got, d.String())
	}
	want := []string{
		"12x14, ws, 1K buffers, 2.5 B/cycle",
		"12x14, ws, 1K buffers, unlimited bandwidth",
		"12x14, ws, ifmap unlimited / filter 1K / ofmap unlimited, 2.5 B/cycle",
		"12x14, ws, ifmap unlimited / filter 1K / ofmap unlimited, unlimited bandwidth",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTotalsThatOverflow(t *testing.T) {
	huge := LayerReport{Figures: Figures{Cycles: 1 << 62}}
	if r := (Report{Layers: []LayerReport{huge, huge}}); r.total() == nil {
		t.Errorf("the total is %d", r.Cycles)
	}
}

func TestNamesStayTextInCSV(t *testing.T) {
	var text strings.Builder
	if err := WriteCSV(&text, []*Report{sampleReport(t, Design{Bandwidth: 8}, "=1+1", `a,"b"`)}); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	if err != nil || len(rows) != 3 {
		t.Fatalf("%q: %v", rows, err)
	}
	if want := []string{"32x32", "ws", "", "", "", "8", "'=1+1", "1000", "300"}; !slices.Equal(rows[1][:len(want)], want) || rows[2][6] != `a,"b"` {
		t.Errorf("got %q", rows[1:])
	}
}

func TestChartIsToScaleAndKeepsNamesAsText(t *testing.T) {
	var text strings.Builder
	if err := WriteChart(&text, "a&b", []*Report{sampleReport(t, Design{}, "</text><script>", "x\x01\xff\uFFFF")}); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Texts []string `xml:"text"`
		Rects []struct {
			Width string `xml:"width,attr"`
			Fill  string `xml:"fill,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(text.String()), &svg); err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(svg.Texts, "</text><script>") {
		t.Errorf("the labels are %q", svg.Texts)
	}
	var idle []float64 // the legend's swatch, then a bar for each layer
	for _, r := range svg.Rects {
		if r.Fill == cycleParts[1].colour {
			idle = append(idle, number(t, r.Width))
		}
	}
	if want := (2000.0 - 300 - 500) / (1000 - 300 - 500); len(idle) != 3 || math.Abs(idle[2]/idle[1]-want) > 0.05 {
		t.Errorf("the bars of idle cycles are %v, want two in the ratio %v", idle, want)
	}
}
