package influxtest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// What a stand-in knows.
const (
	Org        = "lab"
	OrgID      = "0123456789abcdef"
	AdminToken = "admin-5ecret=="
	WriteToken = "write-5ecret==" // may neither create nor read
	// GuestToken may do all that AdminToken may, but belongs to another organization.
	GuestToken = "guest-5ecret=="
)

// A Product is the server that a stand-in plays.
type Product struct {
	Version int // 2 or 3
	// Cloud has no version in its ping, and no InfluxQL name for a bucket until one is made.
	Cloud bool
	// Lag is how long after its acknowledgement a write can be read.
	Lag time.Duration
	// MaxFiles is the most files that a query of version 3 may read: 432 by default.
	MaxFiles int
}

// A standIn has the paths, authentication, parameters and errors that the
// documents and source of InfluxDB 2 and 3 describe. A real 1.x behind it
// stores the points and answers InfluxQL.
type standIn struct {
	Product
	store   *Daemon
	lagging sync.WaitGroup

	mu       sync.Mutex
	created  []string
	mappings map[string]string  // from database/policy to bucket
	files    map[string][]int64 // the start of each ten minutes in which a database has points
}

// StandIn starts a stand-in, and returns its URL.
func StandIn(t testing.TB, product Product, store *Daemon) string {
	s := &standIn{Product: product, store: store, mappings: map[string]string{}, files: map[string][]int64{}}
	mux := http.NewServeMux()
	if s.Version == 2 {
		mux.HandleFunc("GET /ping", s.ping)
		mux.Handle("/query", s.allow(s.query2, WriteToken))
		mux.Handle("GET /api/v2/orgs", s.allow(s.orgs))
		mux.Handle("GET /api/v2/buckets", s.allow(s.buckets))
		mux.Handle("POST /api/v2/buckets", s.allow(s.create))
		mux.Handle("GET /api/v2/dbrps", s.allow(s.listMappings))
		mux.Handle("POST /api/v2/dbrps", s.allow(s.addMapping))
		mux.Handle("POST /api/v2/write", s.allow(s.write2, WriteToken))
	} else {
		mux.Handle("GET /ping", s.allow(s.ping, WriteToken))
		mux.Handle("/query", s.allow(s.query3))
		mux.Handle("POST /api/v3/configure/database", s.allow(s.create))
		mux.Handle("POST /api/v3/write_lp", s.allow(s.write3, WriteToken))
	}
	server := httptest.NewServer(mux)
	t.Cleanup(s.lagging.Wait)
	t.Cleanup(server.Close)
	return server.URL
}

func (s *standIn) fail(w http.ResponseWriter, code int, message string) {
	body := map[string]string{"error": message}
	if s.Version == 2 {
		body = map[string]string{"code": strings.ToLower(http.StatusText(code)), "message": message}
	}
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func tokenOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if scheme != "Token" && scheme != "Bearer" {
		return ""
	}
	return token
}

// allow lets through the tokens that may do everything, and some others.
func (s *standIn) allow(next http.HandlerFunc, others ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch token := tokenOf(r); {
		case token == AdminToken || token == GuestToken || slices.Contains(others, token):
			next(w, r)
		case token == WriteToken && s.Version == 3:
			s.fail(w, http.StatusForbidden, "the token may not do this")
		default:
			s.fail(w, http.StatusUnauthorized, "unauthorized access")
		}
	}
}

func (s *standIn) ping(w http.ResponseWriter, _ *http.Request) {
	switch {
	case s.Version == 3:
		fmt.Fprint(w, `{"version":"3.10.1"}`)
		return
	case s.Cloud:
		w.Header().Set("X-Influxdb-Build", "Cloud")
	default:
		w.Header().Set("X-Influxdb-Version", "v2.9.1")
	}
	w.WriteHeader(http.StatusNoContent)
}

func (s *standIn) orgs(w http.ResponseWriter, r *http.Request) {
	if name, id := r.FormValue("org"), r.FormValue("orgID"); name != "" && name != Org || id != "" && id != OrgID {
		s.fail(w, http.StatusNotFound, fmt.Sprintf("organization name %q not found", name))
		return
	}
	fmt.Fprintf(w, `{"orgs":[{"id":%q,"name":%q}]}`, OrgID, Org)
}

// A bucket's id is its name here.
func (s *standIn) buckets(w http.ResponseWriter, r *http.Request) {
	name := r.FormValue("name")
	if r.FormValue("orgID") != OrgID || !s.exists(name, false) {
		s.fail(w, http.StatusNotFound, fmt.Sprintf("bucket %q not found", name))
		return
	}
	fmt.Fprintf(w, `{"buckets":[{"id":%q,"name":%[1]q}]}`, name)
}

func (s *standIn) listMappings(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []string
	for name, bucket := range s.mappings {
		if bucket == r.FormValue("bucketID") {
			database, policy, _ := strings.Cut(name, "/")
			found = append(found, fmt.Sprintf(`{"database":%q,"retention_policy":%q}`, database, policy))
		}
	}
	fmt.Fprintf(w, `{"content":[%s]}`, strings.Join(found, ","))
}

func (s *standIn) addMapping(w http.ResponseWriter, r *http.Request) {
	var body map[string]string
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil || body["orgID"] != OrgID || body["retention_policy"] == "" {
		s.fail(w, http.StatusBadRequest, "malformed request")
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mappings[body["database"]+"/"+body["retention_policy"]] = body["bucketID"]
	w.WriteHeader(http.StatusCreated)
}

// query2 looks only in the token's own organization, and among the buckets that it may read.
func (s *standIn) query2(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	bucket := s.mappings[r.FormValue("db")+"/"+cmp.Or(r.FormValue("rp"), "autogen")]
	s.mu.Unlock()
	if bucket == "" || tokenOf(r) != AdminToken {
		fmt.Fprintf(w, `{"results":[{"statement_id":0,"error":%q}]}`, "database not found: "+r.FormValue("db"))
		return
	}
	s.query(w, bucket, r.FormValue("q"))
}

var timeBound = regexp.MustCompile(`time (>=|<=|=) (-?\d+)`)

const fileSpan = int64(10 * time.Minute)

func (s *standIn) query3(w http.ResponseWriter, r *http.Request) {
	statement := r.FormValue("q")
	s.mu.Lock()
	files := slices.Clone(s.files[r.FormValue("db")])
	s.mu.Unlock()
	for _, bound := range timeBound.FindAllStringSubmatch(statement, -1) {
		at, _ := strconv.ParseInt(bound[2], 10, 64)
		files = slices.DeleteFunc(files, func(start int64) bool {
			return bound[1] != "<=" && start+fileSpan <= at || bound[1] != ">=" && start > at
		})
	}
	if limit := cmp.Or(s.MaxFiles, 432); strings.HasPrefix(statement, "SELECT") && len(files) > limit {
		s.fail(w, http.StatusInternalServerError, fmt.Sprintf("Query would exceed file limit of %d parquet files", limit))
		return
	}
	s.query(w, r.FormValue("db"), statement)
}

func (s *standIn) query(w http.ResponseWriter, database, statement string) {
	reply, err := http.PostForm(s.store.URL+"/query", url.Values{"db": {Stored(database)}, "q": {statement}, "epoch": {"ns"}, "chunked": {"true"}})
	if err != nil {
		s.fail(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	defer reply.Body.Close()
	w.WriteHeader(reply.StatusCode)
	_, _ = io.Copy(w, reply.Body)
}

func (s *standIn) create(w http.ResponseWriter, r *http.Request) {
	var body struct{ DB, Name, OrgID string }
	err := json.NewDecoder(r.Body).Decode(&body)
	name, conflict := body.DB, http.StatusConflict
	if s.Version == 2 {
		name, conflict = body.Name, http.StatusUnprocessableEntity
	}
	if err != nil || name == "" || s.Version == 2 && body.OrgID != OrgID {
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
		s.store.Query("", fmt.Sprintf("CREATE DATABASE %q", Stored(database)))
		s.created = append(s.created, database)
		if !s.Cloud {
			name, policy, _ := strings.Cut(database, "/")
			s.mappings[name+"/"+cmp.Or(policy, "autogen")] = database
		}
	}
	return found
}

// Stored returns the database in which a stand-in's store keeps a bucket.
func Stored(bucket string) string { return strings.ReplaceAll(bucket, "/", "_") }

func (s *standIn) write2(w http.ResponseWriter, r *http.Request) {
	switch params := r.URL.Query(); {
	case params.Get("org") == "":
		s.fail(w, http.StatusBadRequest, "please provide the organization")
	case params.Get("org") != Org && params.Get("org") != OrgID:
		s.fail(w, http.StatusNotFound, fmt.Sprintf("organization name %q not found", params.Get("org")))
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
	} else if s.Version == 3 && len(lines) > 10<<20 {
		s.fail(w, http.StatusRequestEntityTooLarge, "max request size exceeded")
		return
	}
	s.noteFiles(database, lines)
	params := url.Values{"db": {Stored(database)}, "precision": {precision}}
	if s.Lag > 0 {
		s.lagging.Go(func() {
			time.Sleep(s.Lag)
			_ = s.forward(params, lines) // Cloud, too, can lose points after its answer
		})
	} else if err := s.forward(params, lines); err != nil {
		s.fail(w, refused, err.Error())
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (s *standIn) forward(params url.Values, lines []byte) error {
	reply, err := http.Post(s.store.URL+"/write?"+params.Encode(), "", bytes.NewReader(lines))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusNoContent {
		return errors.New(reply.Header.Get("X-Influxdb-Error"))
	}
	return nil
}

func (s *standIn) noteFiles(database string, lines []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range strings.Lines(string(lines)) {
		at, _ := strconv.ParseInt(strings.TrimSpace(line[strings.LastIndexByte(line, ' ')+1:]), 10, 64)
		if start := at - at%fileSpan; !slices.Contains(s.files[database], start) {
			s.files[database] = append(s.files[database], start)
		}
	}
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
