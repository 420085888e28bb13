package influxtest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// What a stand-in knows.
const (
	Org        = "lab"
	AdminToken = "admin-5ecret=="
	WriteToken = "write-5ecret==" // may neither create nor query
	orgID      = "0123456789abcdef"
)

// A standIn has the paths, authentication, parameters and errors that the
// documents and source of InfluxDB 2 and 3 describe. A real 1.x behind it
// stores the points and answers InfluxQL.
type standIn struct {
	version int
	store   *Daemon
	mu      sync.Mutex
	created []string
}

// StandIn starts a stand-in for version 2 or 3, and returns its URL.
func StandIn(t testing.TB, version int, store *Daemon) string {
	s := &standIn{version: version, store: store}
	target, err := url.Parse(store.URL)
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/query", s.allow(httputil.NewSingleHostReverseProxy(target).ServeHTTP, AdminToken))
	if version == 2 {
		mux.HandleFunc("GET /ping", s.ping)
		mux.Handle("GET /api/v2/orgs", s.allow(s.orgs, AdminToken))
		mux.Handle("POST /api/v2/buckets", s.allow(s.create, AdminToken))
		mux.Handle("POST /api/v2/write", s.allow(s.write2, AdminToken, WriteToken))
	} else {
		mux.Handle("GET /ping", s.allow(s.ping, AdminToken, WriteToken))
		mux.Handle("POST /api/v3/configure/database", s.allow(s.create, AdminToken))
		mux.Handle("POST /api/v3/write_lp", s.allow(s.write3, AdminToken, WriteToken))
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func (s *standIn) fail(w http.ResponseWriter, code int, message string) {
	body := map[string]string{"error": message}
	if s.version == 2 {
		body = map[string]string{"code": strings.ToLower(http.StatusText(code)), "message": message}
	}
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func (s *standIn) allow(next http.HandlerFunc, tokens ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); {
		case (scheme == "Token" || scheme == "Bearer") && slices.Contains(tokens, token):
			r.Header.Del("Authorization")
			next(w, r)
		case token == WriteToken && s.version == 3:
			s.fail(w, http.StatusForbidden, "the token may not do this")
		default:
			s.fail(w, http.StatusUnauthorized, "unauthorized access")
		}
	}
}

func (s *standIn) ping(w http.ResponseWriter, _ *http.Request) {
	if s.version == 3 {
		fmt.Fprint(w, `{"version":"3.10.1"}`)
		return
	}
	w.Header().Set("X-Influxdb-Version", "v2.9.1")
	w.WriteHeader(http.StatusNoContent)
}

func (s *standIn) orgs(w http.ResponseWriter, r *http.Request) {
	if name := r.FormValue("org"); name != "" && name != Org {
		s.fail(w, http.StatusNotFound, "organization not found")
		return
	}
	fmt.Fprintf(w, `{"orgs":[{"id":%q,"name":%q}]}`, orgID, Org)
}

func (s *standIn) create(w http.ResponseWriter, r *http.Request) {
	var body struct{ DB, Name, OrgID string }
	err := json.NewDecoder(r.Body).Decode(&body)
	name, conflict := body.DB, http.StatusConflict
	if s.version == 2 {
		name, conflict = body.Name, http.StatusUnprocessableEntity
	}
	if err != nil || name == "" || s.version == 2 && body.OrgID != orgID {
		s.fail(w, http.StatusBadRequest, "malformed request")
	} else if s.exists(name, true) {
		s.fail(w, conflict, name+" already exists")
	}
}

func (s *standIn) exists(database string, create bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := slices.Contains(s.created, database)
	if !found && create {
		s.store.Query("", fmt.Sprintf("CREATE DATABASE %q", database))
		s.created = append(s.created, database)
	}
	return found
}

func (s *standIn) write2(w http.ResponseWriter, r *http.Request) {
	switch params := r.URL.Query(); {
	case params.Get("org") != Org:
		s.fail(w, http.StatusBadRequest, "please provide the organization")
	case !s.exists(params.Get("bucket"), false):
		s.fail(w, http.StatusNotFound, "bucket not found")
	case params.Get("precision") != "ns":
		s.fail(w, http.StatusBadRequest, "this stand-in takes only the precision ns")
	default:
		s.write(w, r, params.Get("bucket"), "ns", http.StatusUnprocessableEntity)
	}
}

func (s *standIn) write3(w http.ResponseWriter, r *http.Request) {
	params, precision := r.URL.Query(), "s" // its guess for small times
	if params.Get("precision") == "nanosecond" {
		precision = "ns"
	}
	s.exists(params.Get("db"), true)
	s.write(w, r, params.Get("db"), precision, http.StatusBadRequest)
}

func (s *standIn) write(w http.ResponseWriter, r *http.Request, database, precision string, refused int) {
	lines, err := Body(r)
	if err != nil {
		s.fail(w, http.StatusBadRequest, err.Error())
		return
	} else if s.version == 3 && len(lines) > 10<<20 {
		s.fail(w, http.StatusRequestEntityTooLarge, "max request size exceeded")
		return
	}
	params := url.Values{"db": {database}, "precision": {precision}}
	reply, err := http.Post(s.store.URL+"/write?"+params.Encode(), "", bytes.NewReader(lines))
	if err != nil {
		s.fail(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusNoContent {
		s.fail(w, refused, reply.Header.Get("X-Influxdb-Error"))
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// Body returns the lines of a write, which must come under gzip.
func Body(r *http.Request) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "gzip" {
		return nil, fmt.Errorf("the content encoding is %q", encoding)
	}
	zip, err := gzip.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(zip)
}
