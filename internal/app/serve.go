package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"peerlens/internal/warehouse/cold"
)

// drainTime is how long requests under way get to finish at shutdown.
const drainTime = 15 * time.Second

// Server is an App that is listening.
type Server struct {
	// URL is where the console and the API are. IngestURL and MetricsURL are "" unless they were asked for.
	URL, IngestURL, MetricsURL string

	servers []*http.Server
	failed  chan error
}

// Serve starts the background jobs and the listeners. Closing the App first lets the requests under way finish.
func (a *App) Serve(o ServeOptions) (*Server, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	secure, err := a.tlsConfig(o)
	if err != nil {
		return nil, err
	}
	capture, err := a.capture(o)
	if err != nil {
		return nil, err
	}
	public, captureOnly := a.routers(o, capture)
	if err := a.serveBuffer(); err != nil {
		return nil, err
	}
	if err := a.readTopic(o.FeedOptions, capture); err != nil {
		return nil, err
	}
	a.Repair.CheckAtStart()
	a.startJobs()
	s := &Server{failed: make(chan error, 3)}
	a.watchFolder(s)
	a.closers = append(a.closers, s.shutDown)
	if s.URL, err = s.listen(o.Listen, public, secure); err != nil {
		return nil, err
	}
	if s.IngestURL, err = s.listen(o.IngestListen, captureOnly, secure); err != nil {
		return nil, err
	}
	if s.MetricsURL, err = s.listen(o.MetricsListen, a.diagnostics(), nil); err != nil {
		return nil, err
	}
	a.Levels.Serving()
	return s, nil
}

// diagnostics is for the operator alone. A profile holds call stacks and sizes, and no event.
func (a *App) diagnostics() http.Handler {
	gauges := prometheus.NewRegistry()
	gauges.MustRegister(a.Health.Gauges(), a.ServiceLevels.Gauges(), cold.Gauges(a.DB))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{prometheus.DefaultGatherer, gauges}, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	return mux
}

// listen speaks plain HTTP if secure is nil.
func (s *Server) listen(address string, handler http.Handler, secure *tls.Config) (url string, err error) {
	if address == "" {
		return "", nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", fmt.Errorf("cannot serve: %w", err)
	}
	server := &http.Server{
		Handler: handler, TLSConfig: secure.Clone(), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		// The server's own messages name clients' addresses.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	s.servers = append(s.servers, server)
	if secure != nil {
		go func() { s.failed <- server.ServeTLS(listener, "", "") }()
		return "https://" + listener.Addr().String(), nil
	}
	go func() { s.failed <- server.Serve(listener) }()
	return "http://" + listener.Addr().String(), nil
}

// Wait returns when ctx ends, or with the error of a listener that fails or of a data folder that is lost.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

func (s *Server) shutDown() error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	var all errgroup.Group
	for _, server := range s.servers {
		all.Go(func() error {
			if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
			return server.Close()
		})
	}
	return all.Wait()
}
