package writer

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// ReaderTables are the tables that the query layer reads. Each has a tenant_id column, a row filter on it,
// and one row of CanaryTenant.
var ReaderTables = []string{"silver", "gold", "totals"}

// SharedTables hold the operator's reference data, which every tenant's questions may use.
var SharedTables = []string{"property_versions", "supplier_versions", "currency_rates"}

// CanaryTenant owns one row in each of ReaderTables, so that the row filters can be tested on an empty warehouse.
const CanaryTenant = "canary"

// CanaryTime returns what to add to a search for that row, so that it looks into no cold part.
func CanaryTime(table string) string {
	if table == "silver" {
		return " AND " + within(Stretch{0, 1})
	}
	return ""
}

// Endpoint is one login on a ClickHouse server.
type Endpoint struct {
	// URL is http(s)://user:password@host:port/database. Its parameter alt_hosts lists the other replicas.
	URL string
	// Replicated says that the tables are, or are to be, replicated between the URL's hosts.
	Replicated bool
	// Dial, if set, connects in place of the URL's host.
	Dial func(context.Context) (net.Conn, error)
}

// Options returns the driver's options for the endpoint. Everything goes over HTTP, which is the
// protocol that can stream whole blocks in and out.
func (e Endpoint) Options() (*clickhouse.Options, error) {
	// The parsers' errors quote the URL, and it holds a password.
	bad := errors.New("a ClickHouse URL must look like http(s)://user:password@host:port/database")
	u, err := url.Parse(e.URL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || len(u.Path) < 2 {
		return nil, bad
	}
	if query := u.Query(); u.Scheme == "https" && !query.Has("secure") {
		query.Set("secure", "true")
		u.RawQuery = query.Encode()
	}
	options, err := clickhouse.ParseDSN(u.String())
	if err != nil {
		return nil, bad
	}
	options.MaxOpenConns, options.MaxIdleConns = 64, 16
	options.DialTimeout, options.ReadTimeout = 5*time.Second, time.Hour
	// Whatever the server's zone is, a statement means what it does on the built-in engine.
	options.Settings["session_timezone"] = "UTC"
	// DialTimeout covers all hosts together, and one that is silent must leave time for the next.
	dialer := net.Dialer{Timeout: options.DialTimeout / time.Duration(max(1, len(options.Addr)))}
	options.DialContext = func(ctx context.Context, host string) (net.Conn, error) { return dialer.DialContext(ctx, "tcp", host) }
	if e.Dial != nil {
		options.DialContext = func(ctx context.Context, _ string) (net.Conn, error) { return e.Dial(ctx) }
		options.TransportFunc = func(t *http.Transport) (http.RoundTripper, error) {
			t.Proxy = nil
			return t, nil
		}
	}
	options.DialContext = counting(options.DialContext)
	return options, nil
}

func (e Endpoint) open(settings clickhouse.Settings) (clickhouse.Conn, error) {
	options, err := e.Options()
	if err != nil {
		return nil, err
	}
	maps.Copy(options.Settings, settings)
	return clickhouse.Open(options)
}
