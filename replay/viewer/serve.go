package viewer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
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
// damaged. The page says so too, and names the ticks that it cannot vouch for.
func Serve(ctx context.Context, l net.Listener, r *trace.Reader, opts Options) error {
	addr, ok := l.Addr().(*net.TCPAddr)
	if !ok || !addr.IP.IsLoopback() {
		return errors.Join(fmt.Errorf("the viewer serves only on loopback, not on %v", l.Addr()), l.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	es := &editions{ctx: ctx, r: r, opts: opts}
	if _, err := es.named(""); err != nil {
		return errors.Join(err, l.Close())
	}
	server := &http.Server{
		Handler:           guard(addr.IP.String(), es.routes()),
		ReadHeaderTimeout: 30 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	context.AfterFunc(ctx, func() { server.Close() })
	err := server.Serve(l)
	cancel()
	damage := es.closeAll()
	if errors.Is(err, http.ErrServerClosed) {
		return damage
	}
	return err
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
