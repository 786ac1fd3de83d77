// Package star keeps what the operator's BI tools read: the reference data that the operator loads, and the
// copies of control data that the star schema's views join to silver. The views themselves are a migration.
// docs/star-schema.md describes the tables.
package star

import (
	"peerlens/auth"
	"peerlens/internal/policies"
	"peerlens/internal/store"
	"peerlens/internal/warehouse"
)

// Service keeps the star schema.
type Service struct {
	DB        *store.DB
	Auth      *auth.Service
	Policies  *policies.Cache
	Warehouse *warehouse.Warehouse
}

// pageSize is the most ids, or rates, in one answer.
const pageSize = 1000

// Loaded says what a load did.
type Loaded struct {
	Stored    int `json:"stored"`
	Unchanged int `json:"unchanged"`
}
