package eventfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

const (
	header = "tick,kind,pe,point,re,element,value\n"
	jobs   = "tick,kind,resource,job,parent\n"
	sample = "tick 3 compute [1][2] c(1,1,2) A(1,1) 1.5"
)

// Each note is "" if there must be none.
var importCases = []struct {
	format           inputFormat
	file, want, note string
}{
	{fromCSV, header + `3,compute,[1][2],"(1,1,2)",c,"A(1,1)",1.5`, sample, ""},
	{fromCSV, header + "3,compute,[1,2],(1, 1, 2),c,A[1][1],1.5", sample, ""},
	{fromCSV, "\uFEFFVALUE, Element ,Re,Point,PE,Kind,Tick,\r\n1.5,\"A(1,1)\",c,\"1,1,2\",\"1,2\",Compute,3.0,\r\n,,,,,,,\r\n", sample, ""},
	{fromCSV, "sep=;\nRun 7;;\n;;\ntick;kind;pe;point;re;element;value\r3;compute;[1][2];(1,1,2);c;A(1,1);1,5\r", sample, "above the header"},
	{fromCSV, "# bench\ncycle\tkind\tpe\tlp\trecurrence\telem\tvalue\n# \"x\n3\tcompute\t[1][2]\t(1,1,2)\tc\tA(1,1)\t1.5\n", sample, "comments"},
	{fromCSV, "# tick kind pe point re element value\n3  compute [1][2] (1,1,2) c A(1,1) 1.5\n", sample, ""},
	{fromCSV, ",cycle," + header + `0,9,3,compute,"[1, 2]","[1, 1, 2]",c,"A(1,1)",1.5`, sample, `unknown columns: "", "cycle"`},
	{fromCSV, "tick,re,value\n1,a,2\n", "tick 1 compute [0] a a 2", "no point"},
	{fromCSV, "tick,re,point,to,value\n1,a,2,C(2),3\n", "tick 1 eject [0] a(2) a(2) 3, to C(2)", "no kind"},
	{fromCSV, "tick,kind,re,point,value,to,resource\n1,compute,a,[2],3\n", "tick 1 compute [0] a(2) a(2) 3", ""},
	{fromCSV, "tick,kind,Resource Kind,resource\n7,arrival,queue,disk\n", "tick 7 arrival queue disk", ""},
	{fromCSV, "re,tick,kind,point,value\n%a,2,compute,1,1\nvalue,point,kind,tick,re\n2,1,compute,1,bb\n", "tick 1 compute [0] bb(1) bb(1) 2\ntick 2 compute [0] %a(1) %a(1) 1", ""},
	{fromCSV, "tick;kind;re;point;value\n1.234;compute;a;1;1.234\n2000;compute;a;2;0,5\n", "tick 1234 compute [0] a(1) a(1) 1234\ntick 2000 compute [0] a(2) a(2) 0.5", "decimal commas"},
	{fromCSV, header + "1,compute,,1,gr\xF6\xDFe,,2", "tick 1 compute [0] größe(1) größe(1) 2", "Windows-1252"},
	{fromCSV, header + `1,compute,,1,top\u0041,,2`, `tick 1 compute [0] top\u0041(1) top\u0041(1) 2`, ""},
	{fromCSV, header + "1,compute,,1,a,,1234567890123450000", "tick 1 compute [0] a(1) a(1) 1234567890123450000", "into zeros"},
	{fromCSV, header, "", "no events"},
	{fromCSV, jobs + "1,arrival,l1,0xFF,7.0\n2,arrival,l1,0,", "tick 1 arrival l1, job 255, parent 7\ntick 2 arrival l1, job 0", ""},
	{fromCSV, jobs + "1,completion,l1,5,\n1,arrival,l2,5,\n1,arrival,l1,5,\n2,completion,l1,5,", // a job that takes no time, and a stray
		"tick 1 arrival    l2, job 5\ntick 1 arrival    l1, job 5\ntick 1 completion l1, job 5\ntick 2 completion l1, job 5", ""},
	{fromCSV, jobs + "1,arrival,l1,5,\n2,completion,l1,5,\n2,arrival,l1,5,", // an id that is used again at once
		"tick 1 arrival    l1, job 5\ntick 2 completion l1, job 5\ntick 2 arrival    l1, job 5", ""},
	{fromCSV, jobs + "1,arrival,l1,5,7\n2,arrival,l1,nightly,7", "tick 1 arrival l1\ntick 2 arrival l1", `f:3:14: skipped every job, since "nightly" is not an id`},
	{fromCSV, jobs + "1,arrival,l1,5,7\n2,arrival,l1,6,top.u", "tick 1 arrival l1, job 5\ntick 2 arrival l1, job 6", "skipped every parent"},
	{fromCSV, jobs + "1,arrival,l1,1.23457E+11,", "tick 1 arrival l1", "a spreadsheet has rounded"},
	{fromCSV, jobs + "1,arrival,l1,,7", "tick 1 arrival l1", "parents of events that have no job"},
	{fromCSV, "tick,kind,re,point,value,job,Job\n1,compute,a,2,3,4,5", "tick 1 compute [0] a(2) a(2) 3", "only arrivals and completions"},

	{fromJSON, `{"tick":3,"kind":"compute","pe":[1,2],"point":[1,1,2],"re":"c","element":"A(1,1)","value":1.5}`, sample, ""},
	{fromJSON, "[\r\n" + `{ "Value": "1.5", "to": null, "x": {"y": ["}"]}, "TICK": 3.0, "kind": "compute", "pe": "[1][2]", "point": [1, 1, 2], "re": "\u0063", "element": "A(1,1)" },` + "\r\n]", sample, "unknown keys"},
	{fromJSON, "[{\n \"tick\": 1,\n \"re\": \"a\",\n \"point\": [\n 1.0,\n \"2\"\n ],\n \"value\": 1\n}, {\n\"tick\":2,\"re\":\"a\",\"point\":[1,3],\"value\":2\n}]", "tick 1 compute [0] a(1,2) a(1,2) 1\ntick 2 compute [0] a(1,3) a(1,3) 2", "no kind"},
	{fromJSON, `{"tick":1,"kind":"arrival","resource":"l1","job":"0x10","parent":{"name":"x"},"time":[1]}`, "tick 1 arrival l1, job 16", "unknown keys"},
	{fromJSON, `{"tick":1,"kind":"inject","re":"a","point":[1],"value":-Infinity}`, "tick 1 inject [0] a(1) a(1) -Inf", ""},

	{fromLineProtocol, `A(1\,1),kind=compute,lp=(1\,1\,2),pe=[1][2],re=c,run=r value=1.5 3`, sample, "no systole_run line"},
	{fromLineProtocol, `systole_job,kind=arrival,resource=l1,sub=1 tick=3i,job="42",parent="7",servers=4i 3`, "tick 3 arrival l1, job 42, parent 7", ""},
	{fromLineProtocol, "# DML\n" + `ev,re=c,run=r elem="A(1,1)",pe="[1][2]",i=1i,j=1i,k=2i,tick=3i,value=1.5 3000039`, sample, "no kind"},
	{fromLineProtocol, "systole_run,run=r events=1i 100\nsystole_loss,run=r events=1i 100\n" + `A(1\,1),kind=compute,lp=(1\,1\,2),pe=[1][2],re=c,run=r value=1.5 103`, sample, "not events"},
}

func TestImport(t *testing.T) {
	for _, c := range importCases {
		events, notes, err := importText(c.file, memoryBudget)
		if got := strings.TrimSuffix(textOf(t, events, Text), "\n"); err != nil || got != c.want {
			t.Errorf("%q:\n got %s, %v\nwant %s", c.file, got, err, c.want)
		}
		if all := strings.Join(notes, "\n"); !strings.Contains(all, c.note) || c.note == "" && all != "" {
			t.Errorf("%q: got the notes %q, want %q", c.file, notes, c.note)
		}
	}
}

func TestTypesAreDecidedForEachRecurrence(t *testing.T) {
	events, _, err := importText("tick,re,value\n0,i,2\n1,f,2\n2,f,0.5\n3,f,9007199254740993\n4,z,1\n5,z,-0\n6,i,-3\n", memoryBudget)
	var got []string
	for _, e := range events {
		got = append(got, fmt.Sprintf("%v:%v", e.Value, e.Value.IsInt()))
	}
	if want := "2:true 2:false 0.5:false 9007199254740993:true 1:false -0:false -3:true"; err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

func TestRefusals(t *testing.T) {
	const object, line = `{"tick":1,"re":"a","value":2}` + "\n", "A,re=a,run=r value=1 5\n"
	for file, want := range map[string]string{
		"":                                                          "1: the file is empty",
		"1,compute,2\n":                                             `1: "1,compute,2" is not VCD, JSON, line protocol, or a header`,
		"tick,kind,re\n1,compute,a\n":                               `1: the header has no column "value"`,
		"tick,re,value,Tick\n":                                      `1:15: the header has two columns for "tick"`,
		header + "\nx,compute,,1,a,,2":                              `3:1: tick "x" is not a whole number`,
		header + "-1,compute,,1,a,,2":                               `2:1: tick "-1" is not`,
		header + "1.5,compute,,1,a,,2":                              `2:1: tick "1.5" is not`,
		header + "1.23457E+11,compute,,1,a,,2":                      `2:1: tick "1.23457E+11" looks like a long integer`,
		header + "1,compute,,1,a,,9.0072E+15":                       "2:17: value 9.0072E+15 looks like a long integer",
		header + "1,compute,,-1,a,,2":                               `2:12: point "-1" may be what a spreadsheet makes`,
		header + "1,compute,,(x),a,,2":                              `2:12: point "(x)" is not a list`,
		header + "1,compute,,1,a,(1),2":                             `2:16: element "(1)" is not a name`,
		header + "1,compute,,1,#NAME?,,2":                           `2:14: re "#NAME?" is a spreadsheet's error`,
		header + "1,compute,,1,,,2":                                 "2:14: the event has no re",
		header + "1,compute,,1,a,,":                                 "2:17: the event has no value",
		header + "1,compute,,1,a,,no":                               `2:17: value "no" is not a number`,
		header + "1,compute,,1,a,,2,5":                              `2:19: "5" is beyond the header's 7 columns`,
		header + "1,compute,,1,a":                                   "2: the row ends before its element",
		header + "1,,,1,a,,2":                                       "2:3: the kind is empty",
		header + "1,add,,1,a,,2":                                    `2:3: kind "add" is not`,
		header + "1,arrival,,,,,2":                                  `2:15: value "2" does not belong in an event of kind arrival`,
		header + "1,compute,,1,\"a,,2\n":                            "2:14: this quote is never closed",
		"tick,re,value\n1,a,18446744073709551617":                   `2:5: value "18446744073709551617" fits neither`,
		"tick;re;value\n1.000;a;1\n":                                `2:1: tick "1.000" may be 1 or 1000`,
		"tick;re;value\n1;a;1,5\n2;a;2.5\n":                         `3:5: "2.5" and the earlier "1,5" mix`,
		"tick,re,value\n1,a,\"1,234\"\n":                            `2:5: the comma in "1,234" may be`,
		"tick,re,value\n1," + strings.Repeat("a", maxName+1) + ",1": `2:3: re "aaa`,
		object + `{"tick":1,"re":"a","val`:                          "2:24: the line ends where a key is expected",
		object + `{"tick":1,"tick":2}`:                              `2:11: the object has two keys for "tick"`,
		object + `{"tick":1,"re":"a","value":null}`:                 "2:28: the event has no value",
		object + `{"tick":1,"re":["a"],"value":1}`:                  "2:16: re must be a string",
		object + "{\n \"re\": \"a\",\n \"tick\": -1\n}":             `4:10: tick "-1"`,
		object + "done":                                             `2:1: found "done" where an object is expected`,
		`"a","value":2}` + "\n" + object:                            `1: "\"a\",\"value\":2}" is not an event`,
		line + "A,re=a,run=r value=":                                "2:20: expected field value",
		line + "A,re=a,run=r value=1":                               "2: the line needs a time",
		line + "A,re=a,run=s value=1 6":                             `2: this line is of run "s"`,
		line + "cpu usage=1 6":                                      "2: the event has no re",
		line + "systole_run,run=r events=1i 3":                      "2: this line moves tick 0",
	} {
		if _, _, err := importText(file, memoryBudget); err == nil || !strings.HasPrefix(err.Error(), "f:"+want) {
			t.Errorf("%.80q:\n got %v\nwant f:%s", file, err, want)
		}
	}
}

func TestImportFileIsWholeOrNothing(t *testing.T) {
	dir := t.TempDir()
	src, dst := filepath.Join(dir, "in.csv"), filepath.Join(dir, "out.dft")
	write := func(text string) {
		if err := os.WriteFile(src, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write("tick,re,value\n1,a,2\n2,a,q\n")
	if _, err := ImportFile(t.Context(), dst, src); err == nil || !strings.HasPrefix(err.Error(), src+":3:5:") {
		t.Errorf("got %v, want an error at 3:5", err)
	}
	write("tick,re,value\n1,a,2\n")
	if _, err := ImportFile(t.Context(), src, src); err == nil {
		t.Error("the input was replaced")
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ImportFile(cancelled, dst, src); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v, want the input alone", entries)
	}
	summary, err := ImportFile(t.Context(), dst, src)
	if err != nil || summary.Events != (trace.EventCounts{Compute: 1}) {
		t.Fatalf("got %+v, %v", summary, err)
	}
	r := must(trace.Open(dst))
	defer r.Close()
	if info, err := r.Verify(); err != nil || !info.Complete || info.Events != summary.Events {
		t.Errorf("got %+v, %v", info, err)
	}
}

func BenchmarkImport(b *testing.B) {
	events := wavefronts(100_000, "c")
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	for _, format := range []Format{CSV, JSONL} {
		b.Run(format.String(), func(b *testing.B) {
			text := textOf(b, events, format)
			for b.Loop() {
				if summary, err := Import(b.Context(), io.Discard, strings.NewReader(text), "f"); summary.Events.Total() != uint64(len(events)) {
					b.Fatal(summary, err)
				}
			}
			b.ReportMetric(float64(b.N*len(events))/b.Elapsed().Seconds(), "events/s")
		})
	}
}
