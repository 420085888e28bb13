package influx

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxErrorBytes = 64 << 10
	maxReplyBytes = 1 << 30 // a count has a row for each measurement
	maxQuoteRunes = 400
)

type request struct {
	method, path string
	params       url.Values
	contentType  string
	zipped       bool
	body         []byte
	timeout      time.Duration // if not the usual one
	firstContact bool
	// askFirst holds the body back until the server wants it. A server that
	// refuses a body may hang up before its reason can be read.
	askFirst bool
}

type reply struct {
	header http.Header
	body   []byte
}

// A StatusError is a server's refusal of a request.
type StatusError struct {
	Code    int    // 200 if a query failed inside a good reply
	Message string // in the server's words
}

func (e *StatusError) Error() string {
	text := "the server answered"
	if e.Code != http.StatusOK {
		text = strings.TrimSpace(fmt.Sprintf("%s %d %s", text, e.Code, http.StatusText(e.Code)))
	}
	if e.Message != "" {
		text += ": " + e.Message
	}
	return text
}

// Status returns the HTTP status behind an error, or 0 if there was no answer.
func Status(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}

// Forbidden reports whether a request failed for want of credentials or rights.
func Forbidden(err error) bool {
	return Status(err) == http.StatusUnauthorized || Status(err) == http.StatusForbidden
}

// do makes a request, and repeats it for a while if it fails in a way that may
// pass. With a [StatusError] it also returns the reply.
func (c *Client) do(ctx context.Context, req request) (*reply, error) {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.Multiplier, delays.MaxInterval = 50*time.Millisecond, 2, 4*time.Second
	var firstFailure time.Time
	var delay time.Duration
	for tries := 1; ; tries++ {
		if err := c.wait(ctx, delay); err != nil {
			return nil, err
		}
		reply, err := c.try(ctx, &req)
		if err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err == nil || !mayPass(err) {
			return reply, err
		}
		now := time.Now()
		patience := c.patience(err)
		firstFailure = cmp.Or(firstFailure, now)
		if req.firstContact && reply == nil {
			patience = min(patience, connectPatience)
		}
		left, asked := patience-now.Sub(firstFailure), retryAfter(reply, now)
		switch {
		case left <= 0:
			return reply, fmt.Errorf("gave up after %d tries: %w", tries, err)
		case asked > left:
			return reply, fmt.Errorf("asked to wait %v, longer than --retry-for allows: %w", asked.Round(time.Second), err)
		case asked > 0:
			c.pause.Store(new(now.Add(asked)))
		}
		delay = max(min(delays.NextBackOff(), left), asked)
		req.askFirst = reply == nil && len(req.body) > 0
		if c.config.Log != nil {
			c.config.Log(fmt.Sprintf("/%s: trying again in %v: %v", req.path, delay.Round(time.Millisecond), err))
		}
	}
}

// patience returns how long to repeat a request that has failed with err.
func (c *Client) patience(err error) time.Duration {
	const usual, rateLimit = 30 * time.Second, 6 * time.Minute // Cloud's limits reset every five minutes
	if Status(err) == http.StatusTooManyRequests {
		return cmp.Or(c.config.RetryFor, rateLimit)
	}
	return cmp.Or(c.config.RetryFor, usual)
}

// Settle calls look until it reports that writes can be read, fails, or has had
// time enough. Only version 1 is known to show every write that it has acknowledged.
func (c *Client) Settle(ctx context.Context, look func() (settled bool, err error)) error {
	var patience time.Duration
	switch {
	case c.cloud:
		patience = cmp.Or(c.config.RetryFor, 2*time.Minute)
	case c.config.Version > 1:
		patience = cmp.Or(c.config.RetryFor, 15*time.Second)
	}
	deadline := time.Now().Add(patience)
	for delay := 100 * time.Millisecond; ; delay = min(2*delay, 5*time.Second) {
		settled, err := look()
		left := time.Until(deadline)
		if settled || err != nil || left <= 0 {
			return err
		}
		if err := c.wait(ctx, min(delay, left)); err != nil {
			return err
		}
	}
}

// wait sleeps for a delay, and for as long as the server has asked any request to.
func (c *Client) wait(ctx context.Context, delay time.Duration) error {
	if until := c.pause.Load(); until != nil {
		delay = max(delay, time.Until(*until))
	}
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func retryAfter(r *reply, now time.Time) time.Duration {
	if r == nil {
		return 0
	}
	text := r.header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return date.Sub(now)
	}
	return 0
}

// Some servers say these with a 500, though waiting will not change them.
var (
	missing      = regexp.MustCompile(`(?i)(database|bucket|retention policy|table)\b.* (not found|does not exist)`)
	tooManyFiles = regexp.MustCompile(`(?i)file limit|parquet files`)
)

// Missing reports whether the server knows no such database or table. Version 2
// also says so of a bucket that the token may not read.
func Missing(err error) bool { return Status(err) != 0 && missing.MatchString(err.Error()) }

// TooWide reports whether a query would read more files than InfluxDB 3 Core allows.
func TooWide(err error) bool { return Status(err) != 0 && tooManyFiles.MatchString(err.Error()) }

// Refused reports whether the server gave a final no, as opposed to no answer
// or one that asks to try later.
func Refused(err error) bool {
	switch code := Status(err); {
	case code == 0, code == http.StatusRequestTimeout, code == http.StatusTooManyRequests:
		return false
	case code < 500, code == http.StatusNotImplemented:
		return true
	}
	return Missing(err) || TooWide(err)
}

func mayPass(err error) bool {
	if Status(err) != 0 {
		return !Refused(err)
	}
	failure, ok := errors.AsType[*transportError](err)
	return ok && !failure.permanent
}

// A transportError is a request that got no answer. It keeps only redacted text.
type transportError struct {
	text      string
	permanent bool
}

func (e *transportError) Error() string { return e.text }

func (c *Client) transportError(err error, timeout time.Duration) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	text := c.quote(err.Error())
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &transportError{text + "; a private CA's certificate goes in --ca-cert", true}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &transportError{text: fmt.Sprintf("no answer within %v", timeout)}
	}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	return &transportError{text, errors.Is(err, errRedirect) || errors.Is(err, http.ErrSchemeMismatch) || isLookup && lookup.IsNotFound}
}

func (c *Client) try(ctx context.Context, req *request) (*reply, error) {
	timeout := cmp.Or(req.timeout, c.config.Timeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	target := c.base.JoinPath(req.path)
	target.RawQuery = req.params.Encode()
	out, err := http.NewRequestWithContext(ctx, req.method, target.String(), bytes.NewReader(req.body))
	if err != nil {
		return nil, &transportError{c.quote(err.Error()), true}
	}
	out.Header.Set("User-Agent", "systole")
	if auth := c.authorization(); auth != "" {
		out.Header.Set("Authorization", auth)
	}
	if req.contentType != "" {
		out.Header.Set("Content-Type", req.contentType)
	}
	if req.zipped {
		out.Header.Set("Content-Encoding", "gzip")
	}
	if req.askFirst {
		out.Header.Set("Expect", "100-continue")
	}
	in, err := c.http.Do(out)
	if err != nil {
		return nil, c.transportError(err, timeout)
	}
	defer in.Body.Close()
	if in.StatusCode/100 != 2 {
		body, _ := io.ReadAll(io.LimitReader(in.Body, maxErrorBytes)) // the status stands without it
		return &reply{in.Header, body}, &StatusError{in.StatusCode, c.quote(messageOf(body))}
	}
	body, err := io.ReadAll(io.LimitReader(in.Body, maxReplyBytes))
	if err != nil {
		return nil, c.transportError(err, timeout)
	}
	return &reply{in.Header, body}, nil
}

// messageOf finds the words in the body of an error: "error" from versions 1
// and 3, to which 3 adds "data" on each bad line, and "message" from version 2.
func messageOf(body []byte) string {
	var known struct {
		Error, Message string
		Data           json.RawMessage
	}
	if json.Unmarshal(body, &known) != nil || known.Error+known.Message == "" {
		return string(body)
	}
	text := cmp.Or(known.Message, known.Error)
	var lines []struct {
		Message string `json:"error_message"`
	}
	if json.Unmarshal(known.Data, &lines) == nil && len(lines) > 0 && lines[0].Message != "" {
		return text + ": " + lines[0].Message
	} else if len(known.Data) > len("null") {
		return text + ": " + string(known.Data)
	}
	return text
}

// quote makes outside text fit for an error: without secrets, on one line, and
// short. It keeps the end, where InfluxDB puts the reason after the line at fault.
func (c *Client) quote(text string) string {
	runes := []rune(strings.Join(strings.FieldsFunc(c.secrets.Replace(text), func(r rune) bool { return r == ' ' || isControl(r) }), " "))
	if n := len(runes); n > maxQuoteRunes {
		return string(runes[:maxQuoteRunes*3/4]) + " … " + string(runes[n-maxQuoteRunes/4:])
	}
	return string(runes)
}
