// Package tenancy manages tenants, their plans and their projects.
package tenancy

import (
	"peerlens/auth"
	"peerlens/internal/audit"
	"peerlens/internal/plan"
	"peerlens/internal/store"
)

// Service manages tenants and projects. Every change is audited in its own transaction.
type Service struct {
	DB    *store.DB
	Audit *audit.Log
	Auth  *auth.Service
	Plans plan.Catalog
}
