package influx

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// Create makes the database or bucket, if it is missing and the credentials
// may, and reports whether the server agreed. A refusal is no error, since
// writing may still work; Write mentions it if that fails too.
func (c *Client) Create(ctx context.Context) (agreed bool, err error) {
	switch c.config.Version {
	case 1:
		_, err = c.query(ctx, http.MethodPost, c.queried, "CREATE DATABASE "+QuoteName(c.config.Database))
	case 2:
		err = c.createBucket(ctx)
	default:
		err = c.postJSON(ctx, "api/v3/configure/database", map[string]string{"db": c.config.Database})
	}
	switch {
	case err == nil:
		return true, nil
	case isDenial(err):
		c.notCreated = err
		return false, nil
	}
	return false, fmt.Errorf("creating the database %q at %s: %w", c.config.Database, c.base, err)
}

var (
	errNoOrg  = errors.New("the organization is not known; give --org or INFLUX_ORG")
	noSuchOrg = regexp.MustCompile(`(?i)\borg(anization)?\b.* not found`)
	likeAnID  = regexp.MustCompile(`^[0-9a-f]{16}$`)
)

func isDenial(err error) bool { return Refused(err) || errors.Is(err, errNoOrg) }

func (c *Client) createBucket(ctx context.Context) error {
	if err := c.findOrg(ctx); err != nil {
		return err
	}
	return c.postJSON(ctx, "api/v2/buckets", map[string]string{"orgID": c.orgID, "name": c.config.Database})
}

// findOrg looks up the organization, which a write takes by name or by id alike.
func (c *Client) findOrg(ctx context.Context) error {
	if c.orgID != "" {
		return nil
	}
	org := c.config.Org
	if org == "" {
		return c.lookUpOrg(ctx, nil)
	}
	if likeAnID.MatchString(org) {
		if err := c.lookUpOrg(ctx, url.Values{"orgID": {org}}); !isDenial(err) {
			return err
		}
	}
	return c.lookUpOrg(ctx, url.Values{"org": {org}})
}

type namedID struct{ ID, Name string }

func (c *Client) lookUpOrg(ctx context.Context, params url.Values) error {
	found, err := getJSON[struct{ Orgs []namedID }](ctx, c, "api/v2/orgs", params)
	if err != nil {
		return err
	}
	if len(found.Orgs) != 1 {
		return errNoOrg
	}
	c.orgID = found.Orgs[0].ID
	if c.config.Org == "" {
		c.config.Org = found.Orgs[0].Name
	}
	return nil
}

// A mapping is the database and retention policy by which InfluxQL knows a bucket.
type mapping struct {
	Database string `json:"database"`
	Policy   string `json:"retention_policy"`
}

// impliedMapping is the one that a bucket has from version 2.4 on without being given any.
func impliedMapping(bucket string) mapping {
	database, policy, _ := strings.Cut(bucket, "/")
	return mapping{database, policy}
}

// MapBucket finds the name that a bucket of version 2 has in InfluxQL, for when the
// implied one is not found. With create set it gives it one, as Cloud and versions
// before 2.4 need. If the credentials may not, queries go on finding nothing.
func (c *Client) MapBucket(ctx context.Context, create bool) error {
	if err := c.mapBucket(ctx, create); err != nil && !isDenial(err) {
		return fmt.Errorf("finding the InfluxQL name of the bucket %q: %w", c.config.Database, err)
	}
	return nil
}

func (c *Client) mapBucket(ctx context.Context, create bool) error {
	if err := c.findOrg(ctx); err != nil {
		return err
	}
	found, err := getJSON[struct{ Buckets []namedID }](ctx, c, "api/v2/buckets", url.Values{"orgID": {c.orgID}, "name": {c.config.Database}})
	if err != nil || len(found.Buckets) != 1 {
		return err
	}
	bucketID := found.Buckets[0].ID
	known, err := getJSON[struct{ Content []mapping }](ctx, c, "api/v2/dbrps", url.Values{"orgID": {c.orgID}, "bucketID": {bucketID}})
	if len(known.Content) > 0 {
		c.queried = known.Content[0]
	}
	if err != nil || len(known.Content) > 0 || !create {
		return err
	}
	made := impliedMapping(c.config.Database)
	if made.Policy == "" {
		made.Policy = "autogen"
	}
	err = c.postJSON(ctx, "api/v2/dbrps", map[string]string{
		"orgID": c.orgID, "bucketID": bucketID, "database": made.Database, "retention_policy": made.Policy,
	})
	if err == nil {
		c.queried = made
	}
	return err
}

func getJSON[T any](ctx context.Context, c *Client, path string, params url.Values) (found T, err error) {
	reply, err := c.do(ctx, request{method: http.MethodGet, path: path, params: params})
	if err == nil && json.Unmarshal(reply.body, &found) != nil {
		err = &StatusError{http.StatusOK, c.quote(messageOf(reply.body))}
	}
	return found, err
}

func (c *Client) postJSON(ctx context.Context, path string, object map[string]string) error {
	body, err := json.Marshal(object)
	if err == nil {
		_, err = c.do(ctx, request{method: http.MethodPost, path: path, contentType: "application/json", body: body})
	}
	return err
}
