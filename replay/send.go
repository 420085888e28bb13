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

	// InfluxDB 3 answers writes only once a second, and so has larger defaults.
	Writers    int // requests at once; 4 or 16 by default, and at most 64
	BatchLines int // the most in a request; 10,000 or 50,000 by default
	BatchBytes int // the most in a request, before gzip; 4 or 8 MiB by default
	// Timeout bounds one write, at 30 seconds by default. A count gets 20 times as long.
	Timeout time.Duration
	// RetryFor bounds the repeats of a request that got no answer, a 429 or a
	// 5xx, at 30 seconds by default, or 6 minutes for a 429. It also bounds the
	// wait for acknowledged points to show in a count. If it is negative there is none.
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
//
// A trace that is still growing is followed to its end, and stored as the very
// points of a later Send. Should it turn out damaged or replaced, Send stops there.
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
	d := &delivery{plan: p, client: client, server: server}
	if err := d.prepare(ctx); err != nil {
		return nil, err
	}
	err = d.sendRun(ctx)
	if err == nil {
		err = d.sendRest(ctx)
	}
	report := p.report(d.sent)
	report.Server = client.Name()
	if err == nil && !p.abandoned {
		err = d.verify(ctx, report)
	}
	return report, errors.Join(err, p.fault)
}

// A delivery is a plan on its way to a server.
type delivery struct {
	*plan
	client *influx.Client
	server Server
	sent   Points

	estimator *estimator // nil under Force
	known     bool       // the database has the run in this schema already
	unread    error      // why it could not be asked about the run, if so
}

func (s *Server) newClient() (*influx.Client, error) {
	if s.Writers < 0 || s.Writers > maxWriters {
		return nil, fmt.Errorf("%d writers are not between 1 and %d", s.Writers, maxWriters)
	} else if s.BatchLines < 0 || s.BatchBytes < 0 || s.Timeout < 0 {
		return nil, errors.New("the size of a batch and the time-out must be positive")
	}
	roots, err := loadRoots(s.CAFile)
	if err != nil {
		return nil, err
	}
	c := &s.Credentials
	return influx.New(influx.Config{
		URL: s.URL, Database: s.Database, Version: s.Version, RootCAs: roots, Connections: maxWriters,
		Token: c.Token, Username: c.Username, Password: c.Password, Org: c.Org,
		Timeout: cmp.Or(s.Timeout, 30*time.Second), RetryFor: s.RetryFor, Log: s.Log,
	})
}

// fillDefaults sizes the requests for a version of the server.
func (s *Server) fillDefaults(version int) {
	defaults := Server{Writers: 4, BatchLines: 10_000, BatchBytes: 4 << 20}
	if version == 3 {
		defaults = Server{Writers: 16, BatchLines: 50_000, BatchBytes: 8 << 20}
	}
	s.Writers = cmp.Or(s.Writers, defaults.Writers)
	s.BatchLines = cmp.Or(s.BatchLines, defaults.BatchLines)
	s.BatchBytes = cmp.Or(s.BatchBytes, defaults.BatchBytes)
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

// prepare makes every check that it can before it creates the database.
func (d *delivery) prepare(ctx context.Context) error {
	if err := d.client.Connect(ctx); err != nil {
		return err
	}
	d.server.fillDefaults(d.client.Version())
	if !d.server.Force {
		d.estimator = newEstimator(d.plan, d.client)
		if err := d.estimator.survey(ctx); err != nil {
			return err
		}
	}
	if d.following {
		d.watch = d
	}
	if err := d.reconcile(ctx); err != nil {
		return err
	}
	if d.estimator != nil && !d.known {
		if err := d.estimator.checkRoom(ctx); err != nil {
			return err
		}
	}
	return d.createDatabase(ctx)
}

// sendRun sends the run's own point, which goes first and alone. Whatever part
// of the rest arrives, the next attempt can then learn how it was laid out.
func (d *delivery) sendRun(ctx context.Context) error {
	if d.following && d.known {
		return nil
	}
	if err := d.announce(func(line []byte) error { return d.client.Write(ctx, line) }); err != nil {
		return err
	}
	if d.announced {
		d.progress(&d.sent, Points{Summary: 1})
	}
	if d.KeepStart && !d.known {
		return d.readStartBack(ctx)
	}
	return nil
}

func (d *delivery) sendRest(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	server := &d.server
	toSend := make(chan *batch, server.Writers+1)
	source := newBatcher(ctx, cap(toSend), server.BatchLines, server.BatchBytes, func(b *batch) error {
		if d.following && d.estimator != nil {
			if err := d.estimator.check(); err != nil {
				return err
			}
		}
		toSend <- b
		return nil
	})
	var mu sync.Mutex // guards d.sent
	deliver := func(b *batch) error {
		b.encode(d.plan)
		if err := d.client.Write(ctx, b.text); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		d.progress(&d.sent, b.points)
		source.free <- b
		return nil
	}
	group.Go(task.Guard(func() error {
		defer close(toSend)
		return source.run(d.plan)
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

func (d *delivery) sawEvents(s *segment) {
	if d.estimator != nil {
		d.estimator.add(s)
	}
}

func (d *delivery) sawEnd(ctx context.Context) error {
	d.KeepStart = false // the start is settled
	return d.reconcile(ctx)
}
