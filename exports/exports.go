// Package exports gets event rows out to their own tenant. It reads them through the query layer only.
package exports

import "peerlens/query"

// Service serves pulls.
type Service struct {
	Query *query.Service
}
