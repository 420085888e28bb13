package replay_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/systole/systole/replay"
	"github.com/systole/systole/trace"
)

func ExampleWrite() {
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, trace.Options{Run: trace.Run{ID: "r1"}})
	if err != nil {
		log.Fatal(err)
	}
	w := rec.Writer()
	w.Record(&trace.Event{
		Tick: 2, Kind: trace.Compute, Re: "a", PE: trace.At(1, 2), Point: trace.At(1, 1, 2),
		Element: trace.Element{Name: "A", Index: trace.At(1, 1)}, Value: trace.Float(2),
	})
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		log.Fatal(err)
	}
	r, err := file.Reader()
	if err != nil {
		log.Fatal(err)
	}

	for _, schema := range []replay.Schema{replay.Element, replay.Compact} {
		var out strings.Builder
		if _, err := replay.Write(context.Background(), &out, r, replay.Options{Schema: schema}); err != nil {
			log.Fatal(err)
		}
		_, events, _ := strings.Cut(out.String(), "\n") // the first line identifies the run
		fmt.Print(events)
	}
	// Output:
	// A(1\,1),kind=compute,lp=(1\,1\,2),pe=[1][2],re=a,run=r1 value=2 2
	// ev,kind=compute,re=a,run=r1 elem="A(1,1)",pe="[1][2]",i=1i,j=1i,k=2i,tick=2i,value=2 2000000
}

func ExampleSend() {
	r, err := trace.Open("run.dft")
	if err != nil {
		log.Print(err)
		return
	}
	defer r.Close()
	server := replay.Server{URL: "https://influx.example:8086", Database: "traces", Credentials: replay.CredentialsFromEnv()}
	report, err := replay.Send(context.Background(), server, r, replay.Options{Schema: replay.Compact})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println("sent", report.Sent.Events, "events to", report.Server)
}
