package levels

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/store"
	"peerlens/internal/core/plan"
	"peerlens/internal/core/problem"
)

// Source is the project whose events measure the levels.
type Source struct {
	TenantID  string `json:"tenant_id"`
	ProjectID string `json:"project_id"`
	// CheckedAt is when the alerts were last brought up to date, or else when the project was made.
	CheckedAt    store.Time `json:"checked_at"`
	FailingSince store.Time `json:"-"`
}

// NewSource asks for that project. Plan is by default the one that allows the most events.
type NewSource struct {
	Plan string `json:"plan"`
}

// CreatedSource has the key that sends measurements, which cannot be read again.
type CreatedSource struct {
	TenantID  string `json:"tenant_id"`
	ProjectID string `json:"project_id"`
	WriteKey  string `json:"write_key"`
}

// findSource returns nil until there is one.
func findSource(ctx context.Context, q store.Querier) (*Source, error) {
	found, err := store.All[Source](ctx, q, `SELECT tenant_id, project_id, checked_at, failing_since FROM level_source`)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// CreateSource makes the project, in a new tenant. No existing one will do, since others may hold its keys.
func (s *Service) CreateSource(ctx context.Context, p auth.Principal, n NewSource) (CreatedSource, error) {
	largest := slices.MaxFunc(slices.Collect(maps.Values(s.plans)), func(a, b plan.Plan) int {
		return cmp.Or(cmp.Compare(a.EventsPerMonth, b.EventsPerMonth), cmp.Compare(a.Name, b.Name))
	})
	return auth.Change(ctx, s.auth, p, auth.ManageTenants, "service_level.set_up", func(tx *store.Tx, r *audit.Record) (none CreatedSource, err error) {
		if source, err := findSource(ctx, tx); err != nil {
			return none, err
		} else if source != nil {
			return none, problem.Conflict("already_set_up", "The service levels have their project already, in the tenant %s.", source.TenantID)
		}
		key, err := s.tenancy.InsertOwnTenant(ctx, tx, p, r, "Platform services", cmp.Or(n.Plan, largest.Name))
		if err != nil {
			return none, err
		}
		_, err = tx.Exec(ctx, `INSERT INTO level_source (only_row, tenant_id, project_id, checked_at, readings, failing_since) VALUES (1, $1, $2, $3, '{}', 0)`,
			key.TenantID, key.ProjectID, store.At(tx.Now()))
		return CreatedSource{key.TenantID, key.ProjectID, key.Secret}, err
	})
}
