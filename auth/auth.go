// Package auth checks credentials (keys, tokens and logins), and is the only maker of a Principal.
//
// A service that acts for a Principal wraps its work in Change, ChangeProject or Read, which check the
// scope and write the audit entry, whether the work succeeds, fails or is refused.
package auth

import (
	"context"

	"peerlens/internal/audit"
	"peerlens/internal/problem"
	"peerlens/internal/secrets"
	"peerlens/internal/store"
)

// Service checks and manages credentials.
type Service struct {
	DB    *store.DB
	Audit *audit.Log
	Keys  *secrets.Keyring
}

// Project returns a project that the caller named, if the caller has the scope over it.
// Another tenant's project is a 404, like a missing one, whatever the scope.
func Project(ctx context.Context, q store.Querier, p Principal, scope Scope, id string) (store.Project, error) {
	project, err := store.FindProject(ctx, q, id)
	if err != nil {
		return store.Project{}, err
	}
	if project.TenantID != p.tenantID || (p.projectID != "" && p.projectID != id) {
		return store.Project{}, problem.NotFound("project")
	}
	if err := p.Require(scope); err != nil {
		return store.Project{}, err
	}
	return project, nil
}
