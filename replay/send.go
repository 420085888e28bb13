package replay

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/replay/internal/influx"
	"github.com/systole/systole/trace"
)

// A Server is an InfluxDB database, and how to send to it. Only URL and
// Database are needed.
type Server struct {
	URL      string
	Database string // in InfluxDB 2, the bucket
	// Version is 1, 2 or 3. By default the server is asked.
	Version     int
	Credentials Credentials
	// CAFile names PEM certificates to trust besides the system's.
	CAFile string
	// Force goes on where a replay would pass the server's default limits, or
	// where the server has this run from a trace with other events.
	Force bool

	Writers    int // requests at once; 4 by default, and at most 64
	BatchLines int // the most in a request; 10,000 by default
	BatchBytes int // the most in a request, before gzip; 4 MiB by default
	// Timeout bounds one write, at 30 seconds by default. A count gets 20 times as long.
	Timeout time.Duration
	// RetryFor bounds the repeats of a request that got no answer, a 429 or a
	// 5xx, at 30 seconds by default. If it is negative there are none.
	RetryFor time.Duration
	// Log, if set, is told of each repeat, by several goroutines at once.
	Log func(message string)
}

const maxWriters = 64

// ErrMiscount marks, for [errors.Is], a replay after which the server holds
// more or fewer points than were sent.
var ErrMiscount = errors.New("the server does not hold what was sent")

// Send loads a trace into a server, creating the database if it may, and then
// counts the points there. If the credentials may not count, the report says so
// and that is no error. After any failure Send can simply be called again.
//
// Once sending has begun there is a report, even with an error. From a cut or
// damaged trace Send delivers all that is sound, and then returns the trace's error.
func Send(ctx context.Context, server Server, r *trace.Reader, opts Options) (*Report, error) {
	client, err := server.newClient()
	if err != nil {
		return nil, refusal{err}
	}
	defer client.Close()
	p, err := newPlan(ctx, r, opts)
	if err != nil {
		return nil, err
	}
	if err := p.prepare(ctx, client, server.Force); err != nil {
		return nil, err
	}
	report := p.newReport()
	report.Server = client.Name()
	if err = p.send(ctx, client, &server, report); err == nil {
		err = p.verify(ctx, client, report)
	}
	return report, errors.Join(err, p.fault)
}

// newClient fills in the defaults of s.
func (s *Server) newClient() (*influx.Client, error) {
	if s.Writers < 0 || s.Writers > maxWriters {
		return nil, fmt.Errorf("%d writers are not between 1 and %d", s.Writers, maxWriters)
	} else if s.BatchLines < 0 || s.BatchBytes < 0 || s.Timeout < 0 {
		return nil, errors.New("the size of a batch and the time-out must be positive")
	}
	s.Writers, s.BatchLines, s.BatchBytes = cmp.Or(s.Writers, 4), cmp.Or(s.BatchLines, 10_000), cmp.Or(s.BatchBytes, 4<<20)
	roots, err := loadRoots(s.CAFile)
	if err != nil {
		return nil, err
	}
	c := &s.Credentials
	return influx.New(influx.Config{
		URL: s.URL, Database: s.Database, Version: s.Version, RootCAs: roots, Connections: s.Writers,
		Token: c.Token, Username: c.Username, Password: c.Password, Org: c.Org,
		Timeout: cmp.Or(s.Timeout, 30*time.Second), RetryFor: cmp.Or(s.RetryFor, 30*time.Second), Log: s.Log,
	})
}

func loadRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}

// prepare makes every check that needs the server, and only then the database.
func (p *plan) prepare(ctx context.Context, client *influx.Client, force bool) (err error) {
	if err := client.Connect(ctx); err != nil {
		return err
	}
	var load load
	if !force {
		load, err = p.estimate(ctx)
		if err != nil {
			return err
		}
		if err := p.checkLimits(load, client.Version()); err != nil {
			return err
		}
	}
	p.digest, err = digestOf(ctx, p.reader)
	if err != nil {
		return err
	}
	known, err := p.reconcile(ctx, client, force)
	if err != nil {
		return err
	}
	if !force && !known {
		if err := p.checkRoom(ctx, client, load); err != nil {
			return err
		}
	}
	return client.Create(ctx)
}

func (p *plan) send(ctx context.Context, client *influx.Client, server *Server, report *Report) error {
	group, ctx := errgroup.WithContext(ctx)
	toSend := make(chan *batch, server.Writers+1)
	source := newBatcher(ctx, cap(toSend), 1, server.BatchBytes, nil)
	var mu sync.Mutex // guards the report
	deliver := func(b *batch) error {
		b.encode(p)
		if err := client.Write(ctx, b.text); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		p.progress(report, b.points)
		source.free <- b
		return nil
	}
	// The first batch is the run's own point, and goes alone. Whatever part of
	// the rest arrives, the next attempt can then learn how it was laid out.
	source.full = func(first *batch) error {
		source.maxLines = server.BatchLines
		source.full = func(b *batch) error {
			toSend <- b
			return nil
		}
		return deliver(first)
	}
	group.Go(task.Guard(func() error {
		defer close(toSend)
		return source.run(p)
	}))
	for range server.Writers {
		group.Go(task.Guard(func() error {
			for b := range toSend {
				if err := deliver(b); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	return group.Wait()
}
