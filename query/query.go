// Package query is the only way to read events.
//
// Every read goes through the gate (gate.go), which authorises it, limits its rate, cuts its range to the
// plan's history and audits it. The gate hands the read a scope, which runs statements as the tenant.
//
// A Question is checked against the catalogues of fields and metrics (question_check.go). A lens (lens.go) turns its
// names into parts of the linked layer, tallies (tally.go) gather those day by day, and answer_build.go lays out the
// rows. Funnels and retention tables scan the same parts. docs/use/questions.md defines the answers.
package query

import (
	"log/slog"
	"time"

	"peerlens/internal/control/audit"
	"peerlens/internal/control/policies"
	"peerlens/internal/control/ratelimit"
	"peerlens/internal/control/store"
	"peerlens/internal/core/plan"
	"peerlens/internal/warehouse/placements"
	"peerlens/query/internal/linked"
)

const (
	questionsPerMinute = 600
	// questionsAtOnce is how many of a tenant's reads of aggregates a server runs at a time.
	questionsAtOnce = 4
)

// Service answers every read. It is safe for concurrent use.
type Service struct {
	db        *store.DB
	audit     *audit.Log
	plans     plan.Catalog
	policies  *policies.Cache
	log       *slog.Logger
	fleet     *placements.Set
	readers   *placements.Pool[readers]
	questions *ratelimit.Window
	turns     ratelimit.Turns
	trainings ratelimit.Turns
	days      *linked.Store
}

// New returns a service, which connects to each placement when it first reads from it.
// It keeps up to cacheBytes of linked days in memory.
func New(db *store.DB, trail *audit.Log, plans plan.Catalog, rules *policies.Cache, set *placements.Set, log *slog.Logger, cacheBytes int) *Service {
	s := &Service{
		db: db, audit: trail, plans: plans, policies: rules, log: log, fleet: set,
		questions: &ratelimit.Window{DB: db, Name: "questions", Limit: questionsPerMinute, Span: time.Minute},
		turns:     ratelimit.Turns{Of: "questions", Each: questionsAtOnce}, days: linked.NewStore(cacheBytes),
		trainings: ratelimit.Turns{Of: "training sets", All: trainingsAtOnce},
	}
	s.readers = placements.NewPool(set, s.openReaders)
	return s
}

// Close closes the connections to the warehouse.
func (s *Service) Close() error { return s.readers.Close() }
