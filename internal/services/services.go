// Package services is the one list of what the API and the console may call.
package services

import (
	"peerlens/auth"
	"peerlens/exports"
	"peerlens/exports/bulk"
	"peerlens/exports/reports"
	"peerlens/exports/training"
	"peerlens/exports/webhook"
	"peerlens/internal/ops/health"
	"peerlens/internal/ops/levels"
	"peerlens/internal/ops/star"
	"peerlens/internal/purge/erasure"
	"peerlens/internal/purge/lifecycle"
	"peerlens/internal/purge/rewrite"
	"peerlens/internal/tenant/billing"
	"peerlens/internal/tenant/consent"
	"peerlens/internal/tenant/registry"
	"peerlens/internal/tenant/stripe"
	"peerlens/internal/tenant/tenancy"
	"peerlens/query"
)

// Set holds the services. Each authorises and audits its own calls, and none exports what it depends on,
// so a handler has no way to the warehouse but through Query.
type Set struct {
	Auth      *auth.Service
	Tenancy   *tenancy.Service
	Query     *query.Service
	Exports   *exports.Service
	Star      *star.Service
	Registry  *registry.Service
	Health    *health.Service
	Rewrite   *rewrite.Service
	Webhook   *webhook.Service
	Bulk      *bulk.Service
	Reports   *reports.Service
	Training  *training.Service
	Consent   *consent.Service
	Erasure   *erasure.Service
	Lifecycle *lifecycle.Service
	Billing   *billing.Service
	Payments  *stripe.Service
	// ServiceLevels are the platform's own.
	ServiceLevels *levels.Service
}
