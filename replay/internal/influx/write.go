package influx

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// Create makes the database or bucket, if it is missing and the credentials
// may. A refusal is no error, since writing may still work; Write mentions it
// if that fails too.
func (c *Client) Create(ctx context.Context) (err error) {
	switch c.config.Version {
	case 1:
		_, err = c.query(ctx, http.MethodPost, "CREATE DATABASE "+QuoteName(c.config.Database))
	case 2:
		err = c.createBucket(ctx)
	default:
		err = c.postJSON(ctx, "api/v3/configure/database", map[string]string{"db": c.config.Database})
	}
	if Refused(err) || errors.Is(err, errNoOrg) {
		c.notCreated, err = err, nil
	}
	if err != nil {
		return fmt.Errorf("creating the database %q at %s: %w", c.config.Database, c.base, err)
	}
	return nil
}

var errNoOrg = errors.New("the organization is not known; give --org or INFLUX_ORG")

func (c *Client) createBucket(ctx context.Context) error {
	params := url.Values{}
	if c.config.Org != "" {
		params.Set("org", c.config.Org)
	}
	reply, err := c.do(ctx, request{method: http.MethodGet, path: "api/v2/orgs", params: params})
	if err != nil {
		return err
	}
	var found struct{ Orgs []struct{ ID, Name string } }
	if json.Unmarshal(reply.body, &found) != nil || len(found.Orgs) != 1 {
		return errNoOrg
	}
	if c.config.Org == "" {
		c.config.Org = found.Orgs[0].Name
	}
	return c.postJSON(ctx, "api/v2/buckets", map[string]string{"orgID": found.Orgs[0].ID, "name": c.config.Database})
}

func (c *Client) postJSON(ctx context.Context, path string, object map[string]string) error {
	body, err := json.Marshal(object)
	if err == nil {
		_, err = c.do(ctx, request{method: http.MethodPost, path: path, contentType: "application/json", body: body})
	}
	return err
}

// Write sends whole lines, with times in nanoseconds. If the server finds them
// too many it sends halves, and remembers the size for later calls.
func (c *Client) Write(ctx context.Context, lines []byte) error {
	size, half := int64(len(lines)), middleOf(lines)
	if limit := c.tooLarge.Load(); half == 0 || limit == 0 || size < limit {
		err := c.post(ctx, lines)
		if half == 0 || Status(err) != http.StatusRequestEntityTooLarge {
			return c.explain(err)
		}
		// Batches differ a little in size, so expect those near this one to fail too.
		size -= size / 8
		if limit == 0 || size < limit {
			c.tooLarge.CompareAndSwap(limit, size)
		}
	}
	if err := c.Write(ctx, lines[:half]); err != nil {
		return err
	}
	return c.Write(ctx, lines[half:])
}

// middleOf returns the start of a line near the middle, or 0 if there is only one.
func middleOf(lines []byte) int {
	middle := len(lines) / 2
	if at := middle + bytes.IndexByte(lines[middle:], '\n') + 1; at > middle && at < len(lines) {
		return at
	}
	return bytes.LastIndexByte(lines[:middle], '\n') + 1
}

func (c *Client) post(ctx context.Context, lines []byte) error {
	req := request{method: http.MethodPost, contentType: "text/plain; charset=utf-8", zipped: true, body: c.compress(lines)}
	switch db := c.config.Database; c.config.Version {
	case 1:
		req.path, req.params = "write", url.Values{"db": {db}, "precision": {"ns"}}
	case 2:
		req.path, req.params = "api/v2/write", url.Values{"bucket": {db}, "precision": {"ns"}}
		if c.config.Org != "" {
			req.params.Set("org", c.config.Org)
		}
	default:
		// Without a precision, version 3 takes a small time for seconds.
		req.path, req.params = "api/v3/write_lp", url.Values{"db": {db}, "precision": {"nanosecond"}}
	}
	reply, err := c.do(ctx, req)
	if err == nil && len(bytes.TrimSpace(reply.body)) > 0 {
		// InfluxDB accepts in silence. This may be a proxy's login page.
		return &StatusError{http.StatusOK, c.quote(messageOf(reply.body))}
	}
	return err
}

// compress returns a new buffer each time, because a transport may still be
// reading a body after the server has answered.
func (c *Client) compress(lines []byte) []byte {
	// The level is valid and a bytes.Buffer takes every write, so nothing here fails.
	zip, ok := c.zippers.Get().(*gzip.Writer)
	if !ok {
		zip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)
	}
	defer c.zippers.Put(zip)
	body := bytes.NewBuffer(make([]byte, 0, len(lines)/4))
	zip.Reset(body)
	_, _ = zip.Write(lines)
	_ = zip.Close()
	return body.Bytes()
}

// explain adds what the user can do about a failed write.
func (c *Client) explain(err error) error {
	if err == nil {
		return nil
	}
	var advice string
	switch code := Status(err); {
	case code == http.StatusUnauthorized && c.authorization() == "":
		advice = "; set INFLUX_TOKEN, or INFLUX_USERNAME and INFLUX_PASSWORD, or give --credentials"
	case code == http.StatusNotFound && Status(c.notCreated) == http.StatusNotFound:
		advice = fmt.Sprintf("; it does not answer as InfluxDB %d does, so check --url and --influx-version", c.config.Version)
	case code == http.StatusNotFound && c.notCreated != nil:
		advice = fmt.Sprintf("; it could not be created either: %v", c.notCreated)
	case code == http.StatusBadRequest && c.config.Version == 2 && c.config.Org == "":
		advice = "; " + errNoOrg.Error()
	case code/100 == 4 && strings.Contains(err.Error(), "retention"):
		advice = "; --start now moves the ticks to a time that the database keeps"
	}
	return fmt.Errorf("writing to %q at %s: %w%s", c.config.Database, c.base, err, advice)
}
