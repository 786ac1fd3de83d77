package app

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// rereadAfter is how soon a renewed certificate is served.
const rereadAfter = 10 * time.Second

var certificateExpiry = promauto.NewGauge(prometheus.GaugeOpts{
	Name: "peerlens_tls_expiry_timestamp_seconds", Help: "When the certificate that is served expires, or 0 without one.",
})

// Validate refuses to take passwords and keys over a network in plain HTTP. The command line calls it before
// anything is opened.
func (o ServeOptions) Validate() error {
	if (o.TLSCert == "") != (o.TLSKey == "") {
		return errors.New("--tls-cert and --tls-key go together")
	}
	if o.TLSCert != "" || len(o.TrustedProxy) > 0 {
		return nil
	}
	if err := requireLoopback("--listen", o.Listen); err != nil {
		return err
	}
	return requireLoopback("--ingest-listen", o.IngestListen)
}

func requireLoopback(flag, address string) error {
	if address == "" {
		return nil
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	if !resolved.IP.IsLoopback() {
		return fmt.Errorf("%s %s would take passwords and keys from the network in plain HTTP: "+
			"give --tls-cert and --tls-key, or name the proxy that ends TLS with --trusted-proxy", flag, address)
	}
	return nil
}

// tlsConfig returns nil if no certificate was given.
func (a *App) tlsConfig(o ServeOptions) (*tls.Config, error) {
	if o.TLSCert == "" {
		return nil, nil
	}
	c := &certificate{certFile: o.TLSCert, keyFile: o.TLSKey, now: a.DB.Now, log: a.Log}
	if err := c.read(); err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.get}, nil
}

// certificate is the latest good pair that two files held.
type certificate struct {
	certFile, keyFile string
	now               func() time.Time
	log               *slog.Logger

	mu     sync.Mutex
	pair   *tls.Certificate
	readAt time.Time
}

// get keeps the pair it has while the files do not match, as when a renewal has written only one of them.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.now().Sub(c.readAt).Abs() >= rereadAfter {
		if err := c.read(); err != nil {
			c.log.Warn("tls.unreadable", "error", err)
		}
	}
	return c.pair, nil
}

func (c *certificate) read() error {
	c.readAt = c.now()
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return err
	}
	c.pair = &pair
	certificateExpiry.Set(float64(pair.Leaf.NotAfter.Unix()))
	return nil
}
