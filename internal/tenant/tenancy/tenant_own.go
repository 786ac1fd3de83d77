package tenancy

import (
	"context"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/store"
)

// InsertOwnTenant makes a tenant for the platform itself, which is no partner's peer, as part of an operator's change r.
// It returns the write key of the tenant's one project.
func (s *Service) InsertOwnTenant(ctx context.Context, tx *store.Tx, p auth.Principal, r *audit.Record, name, plan string) (none auth.IssuedKey, err error) {
	id, err := s.insertTenant(ctx, tx, NewTenant{Name: name, Plan: plan})
	if err != nil {
		return none, err
	}
	project, err := insertProject(ctx, tx, id, NewProject{Name: "Default"})
	if err != nil {
		return none, err
	}
	keys, err := auth.FirstKeys(ctx, tx, p, project)
	if err != nil {
		return none, err
	}
	r.Concerns(id)
	r.Detail["plan"], r.Detail["key_ids"] = plan, []string{keys[auth.RoleWrite].ID, keys[auth.RoleRead].ID, keys[auth.RoleAdmin].ID}
	return keys[auth.RoleWrite], setBenchmarkOptOut(ctx, tx, id, new(true), r)
}
