package viewer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/trace"
)

// Serve shows a trace at the root of l until the context ends, and closes l.
//
// A trace holds all of a run's data, so l must listen on a loopback address, and
// a request must be addressed to that address or to localhost.
//
// Serve returns nil when the context ends, unless it has found the trace cut or
// damaged. The page says so too, and shows what is sound.
func Serve(ctx context.Context, l net.Listener, r *trace.Reader, opts Options) error {
	addr, ok := l.Addr().(*net.TCPAddr)
	if !ok || !addr.IP.IsLoopback() {
		return errors.Join(fmt.Errorf("the viewer serves only on loopback, not on %v", l.Addr()), l.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := newSubject(ctx, r, r, trace.Filter{}, opts)
	go s.survey() //nolint:errcheck // it starts while the browser does, and requests get its error, even for a panic
	server := &http.Server{
		Handler:           guard(addr.IP.String(), s.routes()),
		ReadHeaderTimeout: 30 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	if found, _ := s.survey(); found != nil {
		return found.damage
	}
	return nil
}

// guard refuses what another site's page may ask: by a name of its own that it
// has pointed at this address, or directly. The port is free, for tunnels.
func guard(ip string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Content-Type-Options", "nosniff")
		host := (&url.URL{Host: req.Host}).Hostname()
		switch site := req.Header.Get("Sec-Fetch-Site"); {
		case host != ip && !strings.EqualFold(host, "localhost"):
			http.Error(w, "the viewer answers only as "+ip+" or localhost", http.StatusForbidden)
		case req.URL.Path != "/" && (site == "cross-site" || site == "same-site"):
			http.Error(w, "the viewer answers only its own page", http.StatusForbidden)
		default:
			// The server would only drop the connection, and leave the page with no reason to show.
			if err := task.Guard(func() error { next.ServeHTTP(w, req); return nil })(); err != nil {
				reply(w, "", nil, err)
			}
		}
	})
}

// routes serves the page. All under /_/ is private to it.
func (s *subject) routes() http.Handler {
	html, policy := page("")
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
		reply(w, "text/html; charset=utf-8", []byte(html), nil)
	})
	mux.Handle("GET /_/run", answer(func(*http.Request) (*overview, error) { return s.overview() }))
	mux.Handle("GET /_/survey", answer(func(*http.Request) (*surveyView, error) { return s.viewSurvey() }))
	mux.Handle("GET /_/journey", answer(func(req *http.Request) (*journeyView, error) {
		return s.journey(req.Context(), req.FormValue("name"), req.FormValue("domain"))
	}))
	mux.Handle("GET /_/step", answer(func(req *http.Request) (*stepView, error) {
		tick, err := tickOf(req)
		key := eventKey{Tick: tick, Domain: req.FormValue("domain"), Name: req.FormValue("name"), To: req.FormValue("to")}
		if err := cmp.Or(err, key.Kind.UnmarshalText([]byte(req.FormValue("kind")))); err != nil {
			return &stepView{Error: err.Error()}, nil //nolint:nilerr // it came from the address, and the page shows it
		}
		key.PE, _ = trace.ParseCoord("(" + req.FormValue("pe") + ")") // it only breaks a tie
		return s.step(req.Context(), key)
	}))
	mux.HandleFunc("GET /_/frame", func(w http.ResponseWriter, req *http.Request) {
		tick, err := tickOf(req)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		frame, err := s.frame(req.Context(), tick)
		reply(w, "application/octet-stream", frame, err)
	})
	return mux
}

func tickOf(req *http.Request) (uint64, error) {
	tick, err := strconv.ParseUint(req.FormValue("tick"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a tick", req.FormValue("tick"))
	}
	return tick, nil
}

func answer[T any](ask func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		var text []byte
		v, err := ask(req)
		if err == nil {
			text, err = json.Marshal(v)
		}
		reply(w, "application/json", text, err)
	}
}

func reply(w http.ResponseWriter, contentType string, body []byte, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // a page that has gone needs no answer
}
