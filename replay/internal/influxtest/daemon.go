// Package influxtest starts servers for tests: a real InfluxDB 1.x, and
// stand-ins for versions 2 and 3.
package influxtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/systole/systole/internal/testtool"
)

// A Daemon is a real influxd on loopback ports of its own. It ends with its test.
type Daemon struct {
	URL string
	// User and Password, if set, go with every query.
	User, Password string

	t       testing.TB
	program string
	dir     string
	process *exec.Cmd
	exited  chan struct{}
}

// Settings are lines to add to sections of the configuration.
type Settings struct{ Data, HTTP string }

const configuration = `reporting-enabled = false
reporting-disabled = true
bind-address = %q
[meta]
dir = %q
[data]
dir = %q
wal-dir = %q
query-log-enabled = false
%s
[monitor]
store-enabled = false
[http]
bind-address = %q
log-enabled = false
pprof-enabled = false
%s
`

// Start starts a daemon, or skips the test if influxd is missing.
func Start(t testing.TB, settings Settings) *Daemon {
	t.Helper()
	d := &Daemon{t: t, program: testtool.Find(t, "influxd"), dir: t.TempDir()}
	t.Cleanup(d.Kill)
	var err error
	for range 3 { // another process may take a port between its choice and its use
		addresses := FreeAddresses(t, 2)
		d.URL = "http://" + addresses[1]
		text := fmt.Sprintf(configuration, addresses[0], d.path("meta"), d.path("data"), d.path("wal"), settings.Data, addresses[1], settings.HTTP)
		err = os.WriteFile(d.path("influxdb.conf"), []byte(text), 0o600)
		if err == nil {
			err = d.Run()
		}
		if err == nil {
			return d
		}
	}
	t.Fatal(err)
	return nil
}

// FreeAddresses returns loopback addresses on which nothing listens.
func FreeAddresses(t testing.TB, n int) (addresses []string) {
	t.Helper()
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		addresses = append(addresses, l.Addr().String())
	}
	return addresses
}

func (d *Daemon) path(name string) string { return filepath.Join(d.dir, name) }

// Run starts the process again after Kill, and waits until it answers.
func (d *Daemon) Run() error {
	log, err := os.Create(d.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process, exited := exec.Command(d.program, "run", "-config", d.path("influxdb.conf")), make(chan struct{})
	// With no environment, no INFLUXDB_* variable can override the configuration.
	process.Stdout, process.Stderr, process.Env = log, log, []string{"HOME=" + d.dir}
	if err := process.Start(); err != nil {
		return err
	}
	d.process, d.exited = process, exited
	go func() {
		_ = process.Wait() // it only ever ends by failing or being killed
		close(exited)
	}()
	for deadline := time.After(time.Minute); ; {
		select {
		case <-exited:
			text, _ := os.ReadFile(d.path("log"))
			return fmt.Errorf("influxd ended: %s", text)
		case <-deadline:
			d.Kill()
			return errors.New("influxd does not answer")
		case <-time.After(10 * time.Millisecond):
		}
		if reply, err := http.Get(d.URL + "/ping"); err == nil {
			return reply.Body.Close()
		}
	}
}

// Kill ends the process without warning.
func (d *Daemon) Kill() {
	if d.process != nil {
		_ = d.process.Process.Kill() // it may have ended already
		<-d.exited
	}
}

// A Point is a row of a result, with tags and fields alike, and without nulls.
type Point struct {
	Measurement string
	Columns     map[string]string
}

// Query runs a statement, and fails the test on an error. It shares no code with the replayer.
func (d *Daemon) Query(database, statement string) (points []Point) {
	d.t.Helper()
	form := url.Values{"db": {database}, "q": {statement}, "epoch": {"ns"}, "u": {d.User}, "p": {d.Password}}
	reply, err := http.Post(d.URL+"/query?"+form.Encode(), "", nil)
	if err != nil {
		d.t.Fatal(err)
	}
	defer reply.Body.Close()
	var body struct {
		Error   string
		Results []struct {
			Error  string
			Series []struct {
				Name    string
				Tags    map[string]string
				Columns []string
				Values  [][]any
			}
		}
	}
	in := json.NewDecoder(reply.Body)
	in.UseNumber()
	if err := in.Decode(&body); err != nil || len(body.Results) != 1 || body.Results[0].Error != "" {
		d.t.Fatalf("%s: %v %+v", statement, err, body)
	}
	for _, series := range body.Results[0].Series {
		for _, row := range series.Values {
			p := Point{series.Name, map[string]string{}}
			for key, value := range series.Tags {
				p.Columns[key] = value
			}
			for i, cell := range row {
				if cell != nil && cell != "" {
					// A key that is both a field and a tag has two columns.
					p.Columns[strings.TrimSuffix(series.Columns[i], "_1")] = fmt.Sprint(cell)
				}
			}
			points = append(points, p)
		}
	}
	return points
}
