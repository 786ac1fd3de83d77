// Package query is the only way to read events.
//
// Every read goes through the gate (gate.go), which authorises it, limits its rate, cuts its range to the
// plan's history and audits it. The gate hands the read a scope, which yields the conditions that every
// statement starts from and runs statements as the tenant.
//
// A Question is checked against the catalogues of fields and metrics (question_check.go), turned into SQL
// by pure functions (question_compile.go), and run (question_ask.go). docs/questions.md defines the answers.
package query

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"peerlens/internal/audit"
	"peerlens/internal/plan"
	"peerlens/internal/policies"
	"peerlens/internal/ratelimit"
	"peerlens/internal/store"
	"peerlens/internal/warehouse"
	"peerlens/query/internal/reader"
)

const questionsPerMinute = 600

// Config is what the query layer needs.
type Config struct {
	DB       *store.DB
	Audit    *audit.Log
	Plans    plan.Catalog
	Policies *policies.Cache
	// Reader is a read-only login with a row filter on the tenant.
	Reader warehouse.Endpoint
	// Platform is a login that sees every tenant's rows. Only staff's aggregates use it.
	Platform warehouse.Endpoint
	Log      *slog.Logger
}

// Service answers every read. It is safe for concurrent use.
type Service struct {
	db        *store.DB
	audit     *audit.Log
	plans     plan.Catalog
	policies  *policies.Cache
	log       *slog.Logger
	reader    *reader.Reader
	platform  *reader.Reader
	questions *ratelimit.Window
}

// Open connects to the warehouse. It fails unless the reader's row filter holds on each of warehouse.ReaderTables.
func Open(ctx context.Context, c Config) (*Service, error) {
	r, err := reader.Open(ctx, c.Reader)
	if err != nil {
		return nil, err
	}
	platform, err := reader.OpenUnfiltered(c.Platform)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return &Service{
		db: c.DB, audit: c.Audit, plans: c.Plans, policies: c.Policies, log: c.Log, reader: r, platform: platform,
		questions: &ratelimit.Window{Limit: questionsPerMinute, Span: time.Minute},
	}, nil
}

// Ping reports whether the warehouse answers the reader.
func (s *Service) Ping(ctx context.Context) error { return s.reader.Ping(ctx) }

// Close closes the connections to the warehouse.
func (s *Service) Close() error { return errors.Join(s.reader.Close(), s.platform.Close()) }
