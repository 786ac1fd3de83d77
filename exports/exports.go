// Package exports gets event rows out to their own tenant. It reads them through the query layer only,
// so purposes, privacy classes, plan history and the audit log apply to everything here.
package exports

import (
	"peerlens/internal/secrets"
	"peerlens/query"
)

// Service serves pulls.
type Service struct {
	Query *query.Service
	Keys  *secrets.Keyring
}
