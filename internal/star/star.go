// Package star keeps what the operator's BI tools read: the reference data that the operator loads, and the
// copies of control data that the star schema's views join to silver. The views themselves are a migration.
// docs/star-schema.md describes the tables.
package star

import (
	"context"

	"peerlens/auth"
	"peerlens/internal/fleet"
	"peerlens/internal/policies"
	"peerlens/internal/store"
)

// Service keeps the star schema.
type Service struct {
	DB       *store.DB
	Auth     *auth.Service
	Policies *policies.Cache
	Fleet    *fleet.Fleet
}

// pageSize is the most ids, or rates, in one answer.
const pageSize = 1000

// everywhere writes reference data to each placement. Home is the last, since a load compares with what that holds,
// and so a load that failed part-way is made whole by sending it again.
func (s *Service) everywhere(ctx context.Context, write func(fleet.Site) error) error {
	home, err := s.Fleet.Home(ctx)
	if err != nil {
		return err
	}
	if err := s.Fleet.Each(ctx, func(placement string) error {
		site, err := s.Fleet.Open(ctx, placement)
		if err != nil || site == home {
			return err
		}
		return write(site)
	}); err != nil {
		return unavailable(err)
	}
	return unavailable(write(home))
}

// Loaded says what a load did.
type Loaded struct {
	Stored    int `json:"stored"`
	Unchanged int `json:"unchanged"`
}
