package report

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const variable = "SYSTOLE_REPORT"

// Posting stops short of the two seconds promised, and the children's records
// stop sooner, so that however many there are the root's gets its turn.
const (
	childTime = 1200 * time.Millisecond
	totalTime = 1800 * time.Millisecond
)

// A sink takes the records of one family, the root's last.
type sink interface {
	put(Record)
	// close returns an error if any record was not delivered.
	close() error
}

func newSink(asked string) sink {
	isOff := func(s string) bool { return strings.EqualFold(strings.TrimSpace(s), "off") }
	inherited := strings.TrimSpace(os.Getenv(variable))
	switch destination := cmp.Or(asked, inherited); {
	case destination == "" || isOff(destination) || isOff(inherited):
		return nowhere{}
	case strings.Contains(destination, "://"):
		return &collector{address: strings.TrimSpace(destination)}
	default:
		return &file{path: destination}
	}
}

type nowhere struct{}

func (nowhere) put(Record)   {}
func (nowhere) close() error { return nil }

// A delivery counts attempts, so that many failures make one warning.
type delivery struct {
	records, failed int
	cause           error // the first
}

func (d *delivery) note(err error) {
	d.records++
	if err != nil {
		d.failed, d.cause = d.failed+1, cmp.Or(d.cause, err)
	}
}

func (d *delivery) warning(destination string) error {
	switch {
	case d.failed == 0:
		return nil
	case d.records == 1:
		return fmt.Errorf("the run report was not delivered to %s: %w", destination, d.cause)
	}
	return fmt.Errorf("%d of %d run reports were not delivered to %s: %w", d.failed, d.records, destination, d.cause)
}

func encode(r Record) []byte {
	line, _ := json.Marshal(r) // strings, integers and finite floats cannot fail
	return append(line, '\n')
}

type file struct {
	path string
	delivery
}

func (f *file) put(r Record) { f.note(appendLine(f.path, encode(r))) }
func (f *file) close() error { return f.warning(f.path) }

// appendLine makes one write in append mode, so that processes can share a file.
func appendLine(path string, line []byte) error {
	if endsMidLine(path) {
		line = append([]byte{'\n'}, line...)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(line)
	return errors.Join(err, f.Close())
}

// endsMidLine reports whether an editor or a full disk left off the last newline.
func endsMidLine(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var last [1]byte
	_, err = f.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

type collector struct {
	address string
	held    []Record
	delivery
}

func (c *collector) put(r Record) { c.held = append(c.held, r) }

func (c *collector) close() error {
	// The parser's own errors quote the address, secrets and all.
	u, err := url.Parse(c.address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("the run report was not delivered: its destination is not a valid http or https URL")
	}
	shown := u.Scheme + "://" + u.Host

	// Following a redirect would turn the POST into a GET, or send it elsewhere.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	start := time.Now()
	for i, r := range c.held {
		limit := childTime
		if i == len(c.held)-1 {
			limit = totalTime
		}
		r.Error = strings.ReplaceAll(r.Error, c.address, shown)
		c.note(post(client, c.address, r, start.Add(limit)))
	}
	return c.warning(shown)
}

var errSlow = errors.New("no answer in time")

func post(client *http.Client, address string, r Record, deadline time.Time) error {
	if time.Now().After(deadline) {
		return errSlow
	}
	ctx, cancel := context.WithDeadlineCause(context.Background(), deadline, errSlow)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(encode(r)))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	// Reading the body lets the next record use the same connection.
	_, _ = io.CopyN(io.Discard, response.Body, 1<<16)
	if code := response.StatusCode; code/100 != 2 {
		return fmt.Errorf("the collector answered %d %s", code, http.StatusText(code))
	}
	return nil
}

func withoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}
