package app

import (
	"errors"
	"io"
	"log/slog"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"peerlens/internal/control/mail"
	"peerlens/internal/warehouse/engine/bucket"
)

// Options say where an installation lives. Every command takes them, and the tags make them flags.
type Options struct {
	Data          string         `default:"peerlens-data" type:"path" placeholder:"DIR" help:"Folder for the data, the secrets and config.yaml."`
	Database      string         `placeholder:"URL" help:"Your own PostgreSQL for the control database, as postgres://user:password@host:port/database. By default it is SQLite, in the data folder."`
	ClickHouse    string         `name:"clickhouse" placeholder:"URL" help:"Your own ClickHouse, as http(s)://user:password@host:port/database. By default one is started for you."`
	EngineLibrary string         `type:"path" placeholder:"FILE" help:"A copy of libchdb.so, so that nothing is fetched."`
	Tombstones    string         `type:"path" placeholder:"FILE" help:"The journal of erasures, revoked keys and all else that a restore applies again. Best on another disk; by default in the data folder."`
	WebhookAllow  []netip.Prefix `placeholder:"CIDR" help:"Private ranges that tenants' webhooks and S3 endpoints may reach."`
	CacheMB       int            `name:"cache-mb" placeholder:"N" help:"Memory for the days that were read lately, in MB. By default it is an eighth of the machine's or the container's."`

	ClickHouseReplicated bool `name:"clickhouse-replicated" help:"Replicate the tables between the hosts in --clickhouse."`

	PublicURL string `name:"public-url" placeholder:"URL" help:"Where people reach the console, such as https://analytics.example.com, for the links that it gives out."`

	StripeOptions
	ColdOptions
	KafkaOptions
	MailOptions

	Log *slog.Logger `kong:"-"`
	// Progress shows the first download of the engine.
	Progress io.Writer        `kong:"-"`
	Now      func() time.Time `kong:"-"`
	// Specification is openapi.yaml.
	Specification []byte `kong:"-"`
}

// cacheBytes returns CacheMB in bytes, or its default.
func (o Options) cacheBytes() int {
	if o.CacheMB > 0 {
		return o.CacheMB << 20
	}
	memory, _ := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)() // with neither it is 0
	return max(128<<20, int(memory/8))
}

// ServeOptions are what only a running server needs.
type ServeOptions struct {
	Listen        string         `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Address for the console and the API."`
	IngestListen  string         `placeholder:"ADDR" help:"A second address that only takes events."`
	MetricsListen string         `placeholder:"ADDR" help:"Address for Prometheus metrics, which are served nowhere else."`
	TLSCert       string         `name:"tls-cert" type:"path" placeholder:"FILE" help:"PEM certificate chain for --listen and --ingest-listen. A renewed one needs no restart."`
	TLSKey        string         `name:"tls-key" type:"path" placeholder:"FILE" help:"The certificate's PEM private key."`
	TrustedProxy  []netip.Prefix `placeholder:"CIDR" help:"Proxies whose X-Forwarded-Proto, X-Forwarded-For and country header are believed."`
	CountryHeader string         `placeholder:"NAME" help:"Header in which a trusted proxy gives a browser's country."`
	GeoIP         string         `name:"geoip" type:"existingfile" placeholder:"FILE" help:"MaxMind-format file that gives a browser's country and region."`

	FeedOptions
}

// StripeOptions turn on payments.
type StripeOptions struct {
	StripeKey           string `and:"stripe" placeholder:"KEY" help:"Stripe's secret key, which turns on payments. Give it as the variable, which other users cannot see."`
	StripeWebhookSecret string `and:"stripe" placeholder:"SECRET" help:"The signing secret of your webhook endpoint at Stripe. Give it as the variable too."`
	StripeURL           string `name:"stripe-url" default:"https://api.stripe.com" placeholder:"URL" help:"Where Stripe's API is."`
}

// ColdOptions turn on cold storage.
type ColdOptions struct {
	BucketOptions
	ColdAfter *int `placeholder:"MONTHS" help:"How many months after its end a month moves to cold storage; 3 by default."`
}

// BucketOptions give the built-in engine a bucket.
type BucketOptions = bucket.Options

// MailOptions turn on e-mail.
type MailOptions = mail.Options

// publicURL returns PublicURL without a final slash.
func (o Options) publicURL() (string, error) {
	text := strings.TrimSuffix(o.PublicURL, "/")
	if u, err := url.Parse(text); text != "" && (err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || text != u.Scheme+"://"+u.Host) {
		return "", errors.New("--public-url must look like https://analytics.example.com, with no path")
	}
	return text, nil
}
