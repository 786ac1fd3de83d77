package app

import (
	"context"

	"peerlens/auth"
	"peerlens/internal/isolation"
)

// Isolation returns the standing check that tenants cannot read each other.
func (a *App) Isolation() *isolation.Service {
	s := &isolation.Service{
		DB: a.DB, Audit: a.Audit, Pipeline: a.Pipeline, Query: a.Query, Log: a.Log,
		Retire: func(ctx context.Context, tenantID string) error {
			_, err := a.Lifecycle.DeleteTenant(ctx, auth.Command(), tenantID)
			return err
		},
	}
	if a.AlertWebhook != nil {
		s.Alert = func(ctx context.Context, body []byte) string { return a.Health.Post(ctx, *a.AlertWebhook, body) }
	}
	return s
}
