package viewer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/systole/systole/trace"
)

// errBadRequest marks a request that the page would not make.
var errBadRequest = errors.New("bad request")

// routes serves the page. All under /_/ is private to it.
func (es *editions) routes() http.Handler {
	html, policy := page("")
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
		reply(w, "text/html; charset=utf-8", []byte(html), nil)
	})
	for route, ask := range map[string]question[[]byte]{
		"run": asJSON(func(e *edition, _ *http.Request) (*runView, error) {
			o, err := e.overview()
			return &runView{o, e.name, hashSource(policy)}, err
		}),
		"current": asJSON(func(e *edition, _ *http.Request) (bool, error) { return e.isCurrent(), nil }),
		"survey":  asJSON(func(e *edition, _ *http.Request) (*surveyView, error) { return e.viewSurvey() }),
		"journey": asJSON(askJourney),
		"next":    asJSON(askNext),
		"request": asJSON(func(e *edition, req *http.Request) (*requestView, error) { return e.request(req.FormValue("job")), nil }),
		"step":    asJSON(askStep),
	} {
		mux.Handle("GET /_/"+route, es.answer("application/json", ask))
	}
	mux.Handle("GET /_/frame", es.answer("application/octet-stream", askFrame))
	return mux
}

// A runView is an overview as the server gives it.
type runView struct {
	*overview
	Edition string `json:"edition"`
	Page    string `json:"page"` // changes with the page's script, which a tab may outlive
}

func askJourney(e *edition, req *http.Request) (*journeyView, error) {
	from, err := strconv.Atoi(req.FormValue("from"))
	if err != nil {
		from = nearFocus
	}
	if key, err := keyOf(req); err == nil {
		return e.journeyThrough(req.Context(), key, from)
	}
	return e.journey(req.Context(), req.FormValue("name"), req.FormValue("domain"), from)
}

func askNext(e *edition, req *http.Request) (string, error) {
	tick, err := tickOf(req)
	var f trace.Filter
	if req.Form.Has("domain") {
		f.Domains = []string{req.FormValue("domain")}
	}
	if pe := req.FormValue("pe"); pe != "" {
		err = cmp.Or(err, f.Set("on", pe))
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", errBadRequest, err)
	}
	forward := req.FormValue("direction") != "-1"
	if req.Form.Has("changed") {
		return e.nextChange(tick, forward)
	}
	return e.nextTick(req.Context(), tick, forward, f)
}

func askStep(e *edition, req *http.Request) (*stepView, error) {
	key, err := keyOf(req)
	if err != nil {
		return &stepView{Error: err.Error()}, nil //nolint:nilerr // it came from the address, and the page shows it
	}
	return e.step(key)
}

func askFrame(e *edition, req *http.Request) ([]byte, error) {
	tick, err := tickOf(req)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return e.frame(req.Context(), tick)
}

func tickOf(req *http.Request) (uint64, error) {
	tick, err := strconv.ParseUint(req.FormValue("tick"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a tick", req.FormValue("tick"))
	}
	return tick, nil
}

func keyOf(req *http.Request) (eventKey, error) {
	tick, err := tickOf(req)
	key := eventKey{Tick: tick, Domain: req.FormValue("domain"), Name: req.FormValue("name"), To: req.FormValue("to")}
	key.PE, _ = trace.ParseCoord("(" + req.FormValue("pe") + ")") // it only breaks a tie
	err = cmp.Or(err, key.Kind.UnmarshalText([]byte(req.FormValue("kind"))))
	return key, err
}

// A question is what a request asks of an edition.
type question[T any] func(*edition, *http.Request) (T, error)

func asJSON[T any](ask question[T]) question[[]byte] {
	return func(e *edition, req *http.Request) ([]byte, error) {
		v, err := ask(e, req)
		if err != nil {
			return nil, err
		}
		return json.Marshal(v)
	}
}

// answer puts a question to the request's edition. It withholds an answer that
// may have been read from a file that was being written over.
func (es *editions) answer(contentType string, ask question[[]byte]) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		e, err := es.named(req.FormValue("edition"))
		if err != nil {
			reply(w, "", nil, err)
			return
		}
		body, err := ask(e, req)
		if _, dropped := es.named(e.name); dropped != nil || !e.isIntact() {
			err = errOutdated
		}
		reply(w, contentType, body, err)
	}
}

func reply(w http.ResponseWriter, contentType string, body []byte, err error) {
	switch {
	case errors.Is(err, errOutdated):
		http.Error(w, err.Error(), http.StatusConflict)
	case errors.Is(err, errBadRequest):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body) // a page that has gone needs no answer
	}
}
