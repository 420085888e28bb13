package viewer

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/systole/systole/trace"
)

// keptEditions lets several tabs follow a growing trace, each at its own pace.
const keptEditions = 4

// errOutdated tells the page to load the trace afresh.
var errOutdated = errors.New("the trace has changed")

// An edition is the trace and the run compared with, as their files were at one
// moment. The page names its edition in each request, so that it never mixes two.
type edition struct {
	*subject
	name   string
	stamps []stamp // none if no file is watched
	close  func()
}

// A stamp tells whether a file has changed since it was taken.
type stamp struct {
	path     string
	size     int64
	modified time.Time
	head     string // a trace's first header has a number that no other has
	busy     bool
}

// stampOf gives a file that cannot be read the stamp of an empty one.
func stampOf(path string) stamp {
	const headBytes = 256
	s := stamp{path: path, busy: trace.IsBusy(path)}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return s
	}
	s.size = info.Size()
	s.modified = info.ModTime()
	if f, err := os.Open(path); err == nil {
		defer f.Close()
		head, _ := io.ReadAll(io.LimitReader(f, headBytes))
		s.head = string(head)
	}
	return s
}

// isCurrent reports whether the files are as they were.
func (e *edition) isCurrent() bool {
	return !slices.ContainsFunc(e.stamps, func(s stamp) bool { return stampOf(s.path) != s })
}

// isIntact reports whether the files have at most grown, so that what is read from them holds.
func (e *edition) isIntact() bool {
	return !slices.ContainsFunc(e.stamps, func(s stamp) bool {
		now := stampOf(s.path)
		return now.size < s.size || !strings.HasPrefix(now.head, s.head)
	})
}

// editions opens a new edition whenever the page wants the latest and a file has changed.
type editions struct {
	ctx  context.Context
	r    *trace.Reader
	opts Options

	mu   sync.Mutex
	kept []*edition // the latest last
}

// named returns a kept edition, or the latest for no name.
func (es *editions) named(name string) (*edition, error) {
	es.mu.Lock()
	defer es.mu.Unlock()
	if name != "" {
		i := slices.IndexFunc(es.kept, func(e *edition) bool { return e.name == name })
		if i < 0 {
			return nil, errOutdated
		}
		return es.kept[i], nil
	}
	if n := len(es.kept); n > 0 && es.kept[n-1].isCurrent() {
		return es.kept[n-1], nil
	}
	e, err := es.open()
	if err != nil {
		return nil, err
	}
	es.kept = append(es.kept, e)
	if len(es.kept) > keptEditions {
		es.kept[0].close()
		es.kept = slices.Delete(es.kept, 0, 1)
	}
	return e, nil
}

func (es *editions) open() (*edition, error) {
	if err := es.ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(es.ctx)
	var opened []*trace.Reader
	e := &edition{name: rand.Text()}
	e.close = func() {
		cancel()
		for _, r := range opened {
			r.Close()
		}
	}
	reopen := func(path string, given *trace.Reader) (*trace.Reader, error) {
		if path == "" {
			return given, nil
		}
		e.stamps = append(e.stamps, stampOf(path)) // before opening, so that no change goes unseen
		r, err := trace.Open(path)
		if err == nil {
			opened = append(opened, r)
		}
		return r, err
	}
	opts := es.opts
	r, err := reopen(opts.Path, es.r)
	if err == nil {
		opts.Diff, err = reopen(opts.DiffPath, opts.Diff)
	}
	if err != nil {
		e.close()
		return nil, err
	}
	e.subject = newSubject(ctx, r, r, trace.Filter{}, opts)
	e.growing = opts.Path != "" && e.stamps[0].busy
	go e.survey() //nolint:errcheck // it starts while the page does, and requests get its error, even for a panic
	return e, nil
}

// closeAll returns the damage that the latest edition has shown, if its files are still so.
func (es *editions) closeAll() (damage error) {
	es.mu.Lock()
	defer es.mu.Unlock()
	for i, e := range es.kept {
		if i == len(es.kept)-1 && e.isCurrent() && !e.growing {
			if found, _ := e.survey(); found != nil {
				damage = found.damage
			}
		}
		e.close()
	}
	es.kept = nil
	return damage
}
