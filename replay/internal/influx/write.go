package influx

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/klauspost/compress/gzip"
)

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
		advice = "; " + giveCredentials
	case code == http.StatusNotFound && c.config.Org != "" && noSuchOrg.MatchString(err.Error()):
		advice = fmt.Sprintf("; check the organization %q, which --org or INFLUX_ORG gives", c.config.Org)
	case code == http.StatusNotFound && Status(c.notCreated) == http.StatusNotFound && !Missing(err):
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
