// Package influx is the part of the HTTP APIs of InfluxDB 1.x, 2.x and 3 that a
// replay needs. No error or message from it holds a credential.
package influx

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Config says where a server is and how patient to be with it.
type Config struct {
	URL, Database, Org        string
	Version                   int // 1, 2 or 3; 0 to ask the server
	Token, Username, Password string
	RootCAs                   *x509.CertPool // nil for the system's
	Connections               int            // the most at once
	Timeout                   time.Duration  // of one request
	RetryFor                  time.Duration  // from a request's first failure; 0 for the default
	Log                       func(message string)
}

// A Client talks to one database. After Connect and Create, several goroutines may use it.
type Client struct {
	config  Config
	base    *url.URL
	http    *http.Client
	secrets *strings.Replacer
	name    string
	cloud   bool

	// queried is the database as InfluxQL names it, which for a bucket need not be its own name.
	queried    mapping
	orgID      string       // in version 2, once known
	notCreated error        // why Create could not be sure of the database
	tooLarge   atomic.Int64 // the smallest body that got 413, before gzip; 0 if none
	pause      atomic.Pointer[time.Time]
	zippers    sync.Pool
}

// New checks a configuration. It does not use the network.
func New(config Config) (*Client, error) {
	// A URL may hold a password, so these errors do not repeat it.
	base, err := url.Parse(strings.TrimSpace(config.URL))
	switch {
	case config.URL == "":
		return nil, errors.New("the server has no URL")
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" || strings.Contains(base.Path, "@"):
		return nil, errors.New("the server's URL must look like http://host:8086 or https://host/path")
	case base.RawQuery != "" || base.Fragment != "":
		return nil, errors.New("the server's URL must end before any ? or #")
	case config.Database == "":
		return nil, errors.New("the database has no name; give it with --db")
	case strings.ContainsFunc(config.Database, isControl):
		return nil, fmt.Errorf("the database name %q has a control character", config.Database)
	case config.Version < 0 || config.Version > 3:
		return nil, fmt.Errorf("there is no InfluxDB %d; the versions are 1, 2 and 3", config.Version)
	case strings.ContainsFunc(config.Token, isControl):
		return nil, errors.New("the token has a line break or another control character")
	}
	inURL, _ := base.User.Password()
	hidden := []string{config.Token, config.Password, inURL}
	if base.User != nil {
		config.Username, config.Password = base.User.Username(), cmp.Or(inURL, config.Password)
		base.User = nil
	}
	if _, password, ok := strings.Cut(config.Token, ":"); ok {
		hidden = append(hidden, password, encodeBasic(config.Token))
	}
	if config.Password != "" {
		hidden = append(hidden, encodeBasic(config.Username+":"+config.Password))
	}
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSClientConfig:       &tls.Config{RootCAs: config.RootCAs, MinVersion: tls.VersionTLS12},
		MaxIdleConnsPerHost:   config.Connections,
		ExpectContinueTimeout: time.Second,
	}
	return &Client{
		config: config, base: base, secrets: newRedactor(hidden), name: fmt.Sprint("InfluxDB ", config.Version),
		queried: mapping{Database: config.Database},
		http:    &http.Client{Transport: transport, CheckRedirect: checkRedirect},
	}, nil
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

func encodeBasic(pair string) string { return base64.StdEncoding.EncodeToString([]byte(pair)) }

// newRedactor hides secrets, which a server or a proxy may echo.
func newRedactor(secrets []string) *strings.Replacer {
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	var pairs []string
	for _, s := range secrets {
		if s != "" {
			quoted := fmt.Sprintf("%q", s)
			pairs = append(pairs, s, "***", url.QueryEscape(s), "***", quoted[1:len(quoted)-1], "***")
		}
	}
	return strings.NewReplacer(pairs...)
}

// errRedirect marks a redirect that was not followed.
var errRedirect = errors.New("a redirect was not followed")

// checkRedirect keeps credentials and data on the host they were meant for. It
// also refuses to turn a POST into a GET, which would drop the body and succeed.
func checkRedirect(next *http.Request, via []*http.Request) error {
	switch first := via[0]; {
	case next.URL.Scheme != first.URL.Scheme || !strings.EqualFold(next.URL.Host, first.URL.Host):
		return fmt.Errorf("%w: it leads to %s://%s, which is not the server that was named", errRedirect, next.URL.Scheme, next.URL.Host)
	case next.Method != first.Method:
		return fmt.Errorf("%w: it would drop the body on the way to %s", errRedirect, next.URL.Path)
	case len(via) > 5:
		return fmt.Errorf("%w: there are too many", errRedirect)
	}
	return nil
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Version returns 1, 2 or 3, once connected.
func (c *Client) Version() int { return c.config.Version }

// IsCloud reports whether the server said that it is InfluxDB Cloud.
func (c *Client) IsCloud() bool { return c.cloud }

// Name describes the server, such as "InfluxDB 1.6.7".
func (c *Client) Name() string { return c.name }

func (c *Client) authorization() string {
	token, user := c.config.Token, c.config.Username+":"+c.config.Password
	switch v := c.config.Version; {
	case user != ":" && (v == 1 || token == ""):
		return "Basic " + encodeBasic(user)
	case token == "":
		return ""
	case v == 1 && strings.Contains(token, ":"): // user:password, which old servers take only this way
		return "Basic " + encodeBasic(token)
	case v == 2:
		return "Token " + token
	}
	return "Bearer " + token
}

const giveCredentials = "set INFLUX_TOKEN, or INFLUX_USERNAME and INFLUX_PASSWORD, or give --credentials" //nolint:gosec // advice, not a secret

// connectPatience is short because a server that was never reached is most
// likely a mistyped address.
const connectPatience = time.Second

// Connect learns the server's version, unless it was given.
func (c *Client) Connect(ctx context.Context) (err error) {
	if c.config.Version == 0 {
		err = c.ping(ctx)
	}
	if c.config.Version == 2 {
		c.queried = impliedMapping(c.config.Database)
	}
	return err
}

func (c *Client) ping(ctx context.Context) error {
	reply, err := c.do(ctx, request{method: http.MethodGet, path: "ping", firstContact: true})
	if reply == nil {
		return fmt.Errorf("cannot reach %s: %w", c.base, err)
	}
	version := reply.header.Get("X-Influxdb-Version")
	var body struct{ Version string }
	if version == "" && err == nil && json.Unmarshal(reply.body, &body) == nil {
		version = body.Version
	}
	c.cloud = strings.Contains(strings.ToLower(reply.header.Get("X-Influxdb-Build")), "cloud")
	switch major, _, _ := strings.Cut(strings.TrimPrefix(version, "v"), "."); {
	case major == "1" || major == "2" || major == "3":
		c.config.Version = int(major[0] - '0')
	case Forbidden(err) && c.authorization() == "":
		return fmt.Errorf("%s wants credentials: %w; %s", c.base, err, giveCredentials)
	case Forbidden(err):
		return fmt.Errorf("%s does not accept the credentials: %w", c.base, err)
	case err != nil:
		return fmt.Errorf("cannot tell the version of %s, which --influx-version can give: %w", c.base, err)
	case c.cloud:
		c.config.Version = 2
		version = "Cloud"
	default:
		return fmt.Errorf("%s does not say that it is InfluxDB 1, 2 or 3; if it is, give --influx-version", c.base)
	}
	c.name = "InfluxDB " + c.quote(strings.TrimPrefix(version, "v"))
	return nil
}
