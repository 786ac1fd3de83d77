// Package levels measures the service levels of the platform that runs Peerlens, from events that the platform sends.
// Package slo, in contrast, measures Peerlens itself.
//
// Only the events of one project count. This package makes it, in a tenant of its own (source.go), so no partner can write
// to it or read it. The catalogue turns each level into a question, which passes the query layer's gate like any other.
// figures.go works out budgets from the answers, with no I/O, and check.go opens and ends alerts once a minute.
// docs/operate/service-levels.md defines the figures.
package levels

import (
	"log/slog"

	"peerlens/auth"
	"peerlens/internal/control/store"
	"peerlens/internal/core/plan"
	"peerlens/internal/tenant/tenancy"
	"peerlens/query"
)

// Path is the console's page of all levels. A level's own page is below it.
const Path = "/staff/service-levels"

// Service is what the API and the console call. Each method that takes a Principal needs an operator.
type Service struct {
	db      *store.DB
	auth    *auth.Service
	tenancy *tenancy.Service
	query   *query.Service
	plans   plan.Catalog
	log     *slog.Logger
}

// New returns the service.
func New(db *store.DB, authority *auth.Service, tenants *tenancy.Service, questions *query.Service, plans plan.Catalog, log *slog.Logger) *Service {
	return &Service{db: db, auth: authority, tenancy: tenants, query: questions, plans: plans, log: log}
}
