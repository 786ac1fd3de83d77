package registry

import (
	"bytes"
	"context"
	"encoding/json"

	"peerlens/auth"
	"peerlens/internal/audit"
	"peerlens/internal/privacy/schema"
	"peerlens/internal/problem"
	"peerlens/internal/store"
)

// Draft is a version of an event's schema that may not be registered yet.
type Draft struct {
	EventName string          `json:"event_name"`
	Version   string          `json:"version"`
	Document  json.RawMessage `json:"document"`
}

// PutSchema registers a version.
func (s *Service) PutSchema(ctx context.Context, p auth.Principal, projectID string, d Draft) (Draft, error) {
	return auth.ChangeProject(ctx, s.Auth, p, auth.Configure, "schema.register", projectID,
		func(tx *store.Tx, project store.Project, _ *audit.Record) (Draft, error) {
			if _, err := schema.Compile(d.Document); err != nil {
				return d, problem.Invalid("The schema is refused: %v.", err)
			}
			if _, err := raisePolicy(ctx, tx, project.ID); err != nil {
				return d, err
			}
			held, err := store.Get[[]byte](ctx, tx, `INSERT INTO event_schemas (project_id, event_name, version, document, created_at)
				VALUES ($1, $2, $3, $4, $5) ON CONFLICT (project_id, event_name, version) DO UPDATE SET version = $3 RETURNING document`,
				project.ID, d.EventName, d.Version, string(d.Document), store.At(tx.Now()))
			if err == nil && !bytes.Equal(held, d.Document) {
				err = problem.Conflict("version_exists", "That version has another document, and versions never change.")
			}
			return d, err
		})
}
