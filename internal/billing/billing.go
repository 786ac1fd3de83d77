// Package billing meters what tenants use, prices it, and caps it. It needs no payment provider.
//
// Events are counted from the pipeline's ledger and plans from the tenant's history of plans, so a statement
// is a pure function of the two until its month closes; then it is stored. Months are UTC, and money is in
// whole minor units.
package billing

import (
	"context"
	"log/slog"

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
