package app

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"go.yaml.in/yaml/v3"

	"peerlens/internal/health"
	"peerlens/internal/outbound"
	"peerlens/internal/plan"
	"peerlens/internal/privacy"
)

// Options say where an installation lives. Every command takes them, and the tags make them flags.
type Options struct {
	Data          string         `default:"peerlens-data" type:"path" placeholder:"DIR" help:"Folder for the data, the secrets and config.yaml."`
	Database      string         `placeholder:"URL" help:"Your own PostgreSQL for the control database, as postgres://user:password@host:port/database. By default it is SQLite, in the data folder."`
	ClickHouse    string         `name:"clickhouse" placeholder:"URL" help:"Your own ClickHouse, as http(s)://user:password@host:port/database. By default one is started for you."`
	EngineLibrary string         `type:"path" placeholder:"FILE" help:"A copy of libchdb.so, so that nothing is fetched."`
	Tombstones    string         `type:"path" placeholder:"FILE" help:"The journal of erasures and deletions that a restore applies again. Best on another disk; by default in the data folder."`
	WebhookAllow  []netip.Prefix `placeholder:"CIDR" help:"Private ranges that tenants' webhooks and S3 endpoints may reach."`

	ClickHouseReplicated bool `name:"clickhouse-replicated" help:"Replicate the tables between the hosts in --clickhouse."`

	StripeOptions
	KafkaOptions

	Log *slog.Logger `kong:"-"`
	// Progress shows the first download of the engine.
	Progress io.Writer        `kong:"-"`
	Now      func() time.Time `kong:"-"`
	// Specification is openapi.yaml.
	Specification []byte `kong:"-"`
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
}

// Config is the operator's config.yaml, over the defaults.
type Config struct {
	Plans        plan.Catalog
	DomainEvents []string
	// ReviewWebhook, if set, gets the daily alerts of every project.
	ReviewWebhook *health.Webhook
	// AlertWebhook, if set, is told of a breach of isolation.
	AlertWebhook *health.Webhook
}

func readConfig(dir string) (Config, error) {
	config := Config{Plans: plan.Defaults(), DomainEvents: privacy.DefaultDomainEvents}
	path := filepath.Join(dir, "config.yaml")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	if err == nil {
		err = config.override(text)
	}
	if err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// override applies the file. A plan keeps the default of each field that the file leaves out.
func (c *Config) override(text []byte) error {
	file := struct {
		Plans         map[string]yaml.Node `yaml:"plans"`
		Currency      string               `yaml:"currency"`
		DomainEvents  *[]string            `yaml:"domain_events"`
		ReviewWebhook *health.Webhook      `yaml:"review_webhook"`
		AlertWebhook  *health.Webhook      `yaml:"alert_webhook"`
	}{Currency: plan.DefaultCurrency, DomainEvents: &c.DomainEvents}
	if err := decodeStrictly(text, &file); err != nil {
		return err
	}
	c.ReviewWebhook, c.AlertWebhook = file.ReviewWebhook, file.AlertWebhook
	// Only the server needs --webhook-allow, so the address is left for it to check when it connects.
	anywhere := outbound.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}}
	for name, hook := range map[string]*health.Webhook{"review_webhook": c.ReviewWebhook, "alert_webhook": c.AlertWebhook} {
		if hook == nil {
			continue
		}
		if err := hook.Validate(anywhere); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for name, node := range file.Plans {
		p := c.Plans[name]
		fields, err := yaml.Marshal(&node)
		if err == nil {
			err = decodeStrictly(fields, &p)
		}
		if p.Name = name; err == nil {
			err = p.Validate()
		}
		if err != nil {
			return fmt.Errorf("plan %s: %w", name, err)
		}
		c.Plans[name] = p
	}
	return c.Plans.SetCurrency(file.Currency)
}

func decodeStrictly(text []byte, into any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
