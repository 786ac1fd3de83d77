// Package billing meters what tenants use, prices it, and caps it. It needs no payment provider.
//
// Events are counted from the pipeline's ledger and plans from the tenant's history of plans, so a statement
// is a pure function of the two until its month closes; then it is stored. Months are UTC, and money is in
// whole minor units.
package billing

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"peerlens/auth"
	"peerlens/internal/plan"
	"peerlens/internal/store"
)

// Service is what capture, the API, the console and payments call.
type Service struct {
	DB    *store.DB
	Auth  *auth.Service
	Plans plan.Catalog
	Log   *slog.Logger
	// Paying reports whether a tenant pays for what it uses, and so may have a raised cap.
	// Replace it only before the server starts.
	Paying func(ctx context.Context, q store.Querier, tenantID string) (bool, error)

	// quotas holds a *quota for each tenant that has sent events to this process.
	quotas sync.Map
}

// New returns a service for which a tenant is paying if its plan has a price.
func New(db *store.DB, authority *auth.Service, plans plan.Catalog, log *slog.Logger) *Service {
	return &Service{
		DB: db, Auth: authority, Plans: plans, Log: log,
		Paying: func(ctx context.Context, q store.Querier, tenantID string) (bool, error) {
			tenant, err := store.FindTenant(ctx, q, tenantID)
			return plans[tenant.Plan].PriceMinor > 0, err
		},
	}
}

// Jobs returns the background work.
func (s *Service) Jobs() []store.Job {
	const every = 5 * time.Second
	return []store.Job{
		{Name: "usage.meter", Every: every, Run: s.Meter},
		{Name: "usage.warn", Every: every, Run: s.Warn},
		{Name: "billing.close", Every: every, Run: s.CloseMonths},
	}
}

// each runs work for every item, so that one tenant's trouble holds up no other.
func each[T any](ctx context.Context, items []T, work func(context.Context, T) error) (err error) {
	for _, item := range items {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err = errors.Join(err, work(ctx, item))
	}
	return err
}
