package network

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const convolutionHeader = "Layer name,IFMAP Height,IFMAP Width,Filter Height,Filter Width,Channels,Num Filter,Strides"

var stem = Layer{Name: "stem", Height: 20, Width: 18, FilterHeight: 5, FilterWidth: 3, Channels: 4, Filters: 1024, Stride: 2, RoundUp: true}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const row = "stem,20,18,5,3,4,1024,2"
	const clean = convolutionHeader + "\n" + row + "\n"
	for name, c := range map[string]struct{ text, warning string }{
		"clean":               {text: clean},
		"no header":           {text: row},
		"trailing commas":     {text: strings.ReplaceAll(clean, "\n", ", \r\n")},
		"no-break spaces":     {text: "\uFEFF" + strings.ReplaceAll(clean, ",", ",\u00a0 ")},
		"tabs":                {text: strings.ReplaceAll(clean, ",", "\t")},
		"commas and tabs":     {text: strings.ReplaceAll(clean, ",", ",\t\t")},
		"semicolons":          {text: "sep=;\n" + strings.ReplaceAll(clean, ",", ";")},
		"spaces":              {text: convolutionHeader + "\nstem 20  18 5 3 4 1024 2"},
		"indented":            {text: convolutionHeader + "\n\t" + row},
		"empty rows":          {text: "\n;;;\n" + convolutionHeader + "\n,,,,,,,,\n\n" + row + "\n,,\n"},
		"comments":            {text: "# mine\n" + clean + "#old,1,1,1,1,1,1,1\n"},
		"comment in a cell":   {text: convolutionHeader + "\n" + row + ",#dw, 3"},
		"comment after size":  {text: convolutionHeader + "\n" + row + " # was 1; 2; 3"},
		"width twice":         {text: strings.Replace(clean, "IFMAP Height", "IFMAP Width", 1)},
		"counted headings":    {text: strings.Replace(clean, "Num Filter", "# Filters", 1)},
		"wrapped heading":     {text: strings.Replace(clean, "Num Filter", "\"Num\nFilter\"", 1)},
		"other headings":      {text: "Schicht,a,b,c,d,e,f,g\n" + row},
		"working":             {text: convolutionHeader + ",,,Eh,Ew\n" + row + ",,,9,8.5\n,,,,,,,,,,sum,17"},
		"spreadsheet numbers": {text: convolutionHeader + "\n" + `"stem",20.0,1.8e1,5,3,4,"1,024",2`},
		"exponents":           {text: "stem,2.000E+01,18,5,3,4,1.024E+03,2"},
		"index column":        {text: "," + convolutionHeader + "\n0," + row},
		"header again":        {text: clean + convolutionHeader},
		"dense ratio":         {text: convolutionHeader + ",Sparsity\n" + row + ",1:1"},
		"title above":         {"Exported,2024\n" + clean, `net.csv:1: skipped rows that have no sizes, such as "Exported"`},
		"title below":         {convolutionHeader + "\nMy net (v2),\n" + row, `net.csv:2: skipped rows that have no sizes, such as "My net (v2)"`},
		"title with a comma":  {convolutionHeader + "\nSentiment, seqCNN v2,\n" + row, `net.csv:2: skipped rows that have no sizes, such as "Sentiment"`},
		"indented title":      {convolutionHeader + "\n,Encoder,,,,,,\n" + row, `net.csv:2: skipped rows that have no sizes, such as "Encoder"`},
		"sums":                {clean + "Total,20,18,5,3,4,1024,2", `net.csv:3: skipped the row "Total"`},
		"sparsity":            {convolutionHeader + "\n" + row + ",2:4,", `net.csv:2:25: sparsity such as "2:4" is not modelled`},
		"misspelt option":     {convolutionHeader + ",pading\n" + row + ",1", `skipped the column "pading"; did you mean padding?`},
		"unknown column":      {convolutionHeader + ",dilation\n" + row + ",2", `skipped the column "dilation"`},
		"unnamed column":      {convolutionHeader + "\n" + row + ",3", `skipped "3", in a column with no heading`},
		"swapped headings":    {strings.Replace(clean, "Channels,Num Filter", "Num Filter,Channels", 1), `read the column "Num Filter" as the number of channels`},
	} {
		n, err := Read("net.csv", strings.NewReader(c.text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		warnings := strings.Join(n.Warnings, "\n")
		if !slices.Equal(n.Layers, []Layer{stem}) || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s: got %+v, warning %q", name, n.Layers, warnings)
		}
	}
}

func TestKindsOfRow(t *testing.T) {
	with := func(l Layer, change func(*Layer)) Layer {
		change(&l)
		return l
	}
	product := Product("fc", 7, 8, 9)
	for text, want := range map[string][]Layer{
		"Layer,M,N,K,\nfc,7,8,9,\nfc,7,8,9":             {product, product},
		"fc,7,8,9":                                      {product},
		"L,M,N,K,,a,b,c\nfc,7,8,9,,1,2,3":               {product},
		"Layer,M,N,K\n,7,8,9":                           {Product("line2", 7, 8, 9)},
		"Layer,M,N,K\nDP,7,8,9":                         {Product("DP", 7, 8, 9)},
		"Layer,M,N,K,Batch Size\nfc,7,8,9,4\nfc,7,8,9,": {with(product, func(l *Layer) { l.Batch = 4 }), product},
		convolutionHeader + "\nstem,20,18,5,3,4,1024,2\nLayer,M,N,K\nfc,7,8,9": {stem, product},
		convolutionHeader + ",Groups,PADDING\nstem,20,18,5,3,4,1024,2,2,1": {
			with(stem, func(l *Layer) { l.Groups, l.Padding, l.RoundUp = 2, 1, false }),
		},
		convolutionHeader + "\nconv_DP,20,18,5,3,4,3,2": {
			with(stem, func(l *Layer) { l.Name, l.Groups, l.Filters = "conv_DP", 4, 12 }),
		},
	} {
		if got := mustRead(t, text).Layers; !slices.Equal(got, want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestBadTopologies(t *testing.T) {
	const h = convolutionHeader + "\n"
	for text, want := range map[string]string{
		"":                          "net.csv: there are no layers",
		h:                           "net.csv: there are no layers",
		"PK\x03\x04":                "net.csv: this is a zip archive",
		h + "c,8":                   "net.csv:2: the ifmap's width is missing",
		h + "c,H,W,R,S,C,M,U,,note": `net.csv:2:3: the ifmap's height is "H"`,
		h + "c,8,8,3":               "net.csv:2: the filter's width is missing",
		h + "c,8,8,3,,1,1,1":        "net.csv:2:9: the filter's width is missing",
		h + "\nc,B,8,3,3,1,1,1":     `net.csv:3:3: the ifmap's height is "B", which is not a whole number`,
		h + "c,H,W,R,S,C,M,U":       `net.csv:2:3: the ifmap's height is "H"`,
		"K,N,M,Layer\n1,2,3,fc":     `net.csv:1:1: the column "K" stands where the layers' names must`,
		convolutionHeader + ",padding\nc,1,1,1,1,1,1,2,1":                "the filter steps over the whole image",
		"Layer,M,N,K\nfc,M,N,K":                                          `net.csv:2:4: M is "M"`,
		h + "c,8,8,3,3,1,1,1.5":                                          `the stride is "1.5", which is not a whole number`,
		h + "c,8,8,3,3,1,1,0":                                            `the stride is "0", but must be from 1`,
		h + "c,8,8,3,3,#REF!,1,1":                                        `the number of channels is "#REF!"`,
		h + "c,8,8,3,3,1,1.000,1":                                        "may be 1 or 1000",
		h + "c,8,2,3,3,1,1,1":                                            `net.csv:2: layer "c": the 3x3 filter is larger than its 8x2 input`,
		h + "c,99999,99999,1,1,1,1,1":                                    "9999800001 output pixels",
		h + "\"c,8,8,3,3,1,1,1\nd\",8,8,3,3,1,1,1":                       "net.csv:2:1: this quote is not closed",
		"fc,2000000000,2000000000,2000000000":                            "the limit is 2^60",
		"Layer,M,N,K,groups\nfc,4,6,8,4":                                 "4 groups do not divide both 8 channels and 6 filters",
		"Layer,M,N,K,padding\nfc,4,6,8,same":                             `net.csv:2:10: the padding is "same"`,
		"Layer,M,N,K,batch,Batch Size\nfc,1,1,1,1,":                      "net.csv:1:19: there are two columns of batch",
		"Layer,H,W,fh,fw,channels,filters,pad,stride\nc,8,8,3,3,1,1,1,1": `the column "pad" stands where the stride must`,
	} {
		if _, err := Read("net.csv", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestRepeatedNames(t *testing.T) {
	n := mustRead(t, "fc,1,1,1\nout,2,2,2\nfc,3,3,3")
	for name, want := range map[string]int{"out": 2, "fc#1": 1, "fc#2": 3} {
		if l, err := n.Layer(name); err != nil || l.Height != want {
			t.Errorf("%s: got %+v, %v", name, l, err)
		}
	}
	for name, want := range map[string]string{"fc": "from fc#1 to fc#2", "fc#3": "no layer", "Out": "did you mean out?"} {
		if _, err := n.Layer(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}

const configuration = `[general]
run_name = mine ; a comment

[architecture_presets]
arrayheight = 12
ArrayWidth:    14
IfmapSramSzkB: 2
FilterSramSz:  3
Dataflow : OS
Bandwidth : 12.5
MemoryBanks: 1

[run_presets]
InterfaceBandwidth: USER
`

func TestReadDesign(t *testing.T) {
	want := Design{Array: [2]int{12, 14}, Dataflow: OutputStationary, Buffers: map[string]int64{"ifmap": 2048, "filter": 3072}, Bandwidth: 12.5}
	got, warnings, err := ReadDesign("a.cfg", strings.NewReader(configuration))
	if err != nil || warnings != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %q, %v", got, warnings, err)
	}

	text := strings.Replace(configuration, "USER", "CALC\r\nSparsitySupport: True\r\nOfmapSramSizekB: 1", 1)
	want.Bandwidth = 0
	got, warnings, err = ReadDesign("a.cfg", strings.NewReader(text))
	if err != nil || len(warnings) != 2 || !reflect.DeepEqual(got, want) {
		t.Errorf("under CALC: got %+v, %q, %v", got, warnings, err)
	}
}

func TestBadConfigurations(t *testing.T) {
	for text, want := range map[string]string{
		"[general]\nrun_name = x":                 "a.cfg: this is not a configuration",
		"Layer,M,N,K":                             "a.cfg:1: want a setting such as",
		"\nArrayHeight: many":                     `a.cfg:2: ArrayHeight is "many"`,
		"OfmapSramSzkB: 0":                        `a.cfg:1: OfmapSramSzkB is "0"`,
		"Dataflow: rs":                            `a.cfg:1: unknown dataflow "rs"`,
		"ArrayWidth: 4\narraywidth: 8":            `a.cfg:2: ArrayWidth is "8" here, but "4" on line 1`,
		"InterfaceBandwidth: USER":                "a.cfg:1: InterfaceBandwidth is USER, but no Bandwidth",
		"InterfaceBandwidth: AUTO":                "must be USER or CALC",
		"InterfaceBandwidth: USER\nBandwidth: -1": `a.cfg:2: Bandwidth is "-1"`,
	} {
		if _, _, err := ReadDesign("a.cfg", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(convolutionHeader + ",padding,groups\nDP,20,18,5,3,4,1024,2,1,,2:4 # x"))
	f.Add([]byte("title\n;Layer;M;N;K;batch\n0;\"fc\";1;2;3;4"))
	f.Fuzz(func(t *testing.T, text []byte) {
		n, err := Read("net.csv", bytes.NewReader(text))
		if err != nil {
			return
		}
		for _, l := range n.Layers {
			if _, err := l.Source(Design{}); err != nil {
				t.Errorf("a layer was read, but has no program: %v", err)
			}
		}
	})
}

func FuzzReadDesign(f *testing.F) {
	f.Add([]byte(configuration))
	f.Fuzz(func(t *testing.T, text []byte) {
		if d, _, err := ReadDesign("a.cfg", bytes.NewReader(text)); err == nil && d.withDefaults().check() != nil {
			t.Errorf("read the impossible design %+v", d)
		}
	})
}

func mustRead(t *testing.T, text string) *Network {
	t.Helper()
	n, err := Read("net.csv", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}
