// Package health tells a project what became of its events and what is new in them: the pipeline
// ledger, recent rejects, the review list that package sighting fills, and that list's daily alert.
// It tells the operator the state of the whole pipeline, on request and as metrics. It sees no value of any event.
package health

import (
	"context"
	"log/slog"

	"peerlens/auth"
	"peerlens/internal/audit"
	"peerlens/internal/event"
	"peerlens/internal/levels"
	"peerlens/internal/outbound"
	"peerlens/internal/policies"
	"peerlens/internal/secrets"
	"peerlens/internal/store"
)

// Service is what the API and the console call. Each method that takes a Principal authorises it.
type Service struct {
	DB       *store.DB
	Auth     *auth.Service
	Policies *policies.Cache
	Keys     *secrets.Keyring
	Guard    outbound.Guard
	Log      *slog.Logger
	Levels   *levels.Recorder
	// PingPlacement reports whether a placement answers.
	PingPlacement func(ctx context.Context, name string) error
	// Operator, if set, gets every project's alerts.
	Operator *Webhook
}

// readProject is an audited read of a project that the caller named.
func readProject[T any](ctx context.Context, s *Service, p auth.Principal, scope auth.Scope, purpose event.Purpose, action, projectID string,
	read func(store.Project, *audit.Record) (T, error),
) (none T, err error) {
	project, err := s.Auth.AllowProject(ctx, p, scope, action, projectID)
	if err != nil {
		return none, err
	}
	return auth.Read(ctx, s.Auth, p, scope, action, func(r *audit.Record) (T, error) {
		r.ProjectID, r.Purpose = project.ID, purpose
		return read(project, r)
	})
}
