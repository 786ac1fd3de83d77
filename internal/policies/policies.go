// Package policies builds each project's privacy policy from the control database, and keeps it compiled.
package policies

import (
	"context"
	"sync"

	"peerlens/internal/privacy"
	"peerlens/internal/secrets"
	"peerlens/internal/store"
)

// Cache holds compiled policies. It goes by the project's PolicyVersion and not by age,
// so a new rule binds the very next request on every server.
type Cache struct {
	DB   *store.DB
	Keys *secrets.Keyring
	// DomainEvents are the event names that the operator refuses.
	DomainEvents []string

	compiled sync.Map // project id → versioned
}

type versioned struct {
	version int64
	policy  *privacy.Policy
}

// For returns a policy that is at least as new as project.
func (c *Cache) For(ctx context.Context, project store.Project) (*privacy.Policy, error) {
	if held, ok := c.compiled.Load(project.ID); ok && held.(versioned).version >= project.PolicyVersion {
		return held.(versioned).policy, nil
	}
	config, err := c.Config(ctx, c.DB, project.ID)
	if err != nil {
		return nil, err
	}
	policy, err := privacy.NewPolicy(config)
	if err != nil {
		return nil, err
	}
	c.compiled.Store(project.ID, versioned{config.Version, policy})
	return policy, nil
}

// Config reads all that a project's policy is made from.
func (c *Cache) Config(ctx context.Context, q store.Querier, projectID string) (privacy.Config, error) {
	settings, err := store.Find[struct {
		TenantID      string
		MLTraining    bool
		RetentionDays int
		StrictMode    bool
		PolicyVersion int64
		MaskRules     store.JSON[[]privacy.Rule]
	}](ctx, q, "project", `SELECT p.tenant_id, t.ml_training, t.retention_days, p.strict_mode, p.policy_version,
		coalesce((SELECT rules FROM mask_rule_sets WHERE project_id = p.id ORDER BY policy_version DESC LIMIT 1), '[]') AS mask_rules
		FROM projects p JOIN tenants t ON t.id = p.tenant_id WHERE p.id = $1`, projectID)
	if err != nil {
		return privacy.Config{}, err
	}
	schemas, err := store.All[privacy.Schema](ctx, q,
		`SELECT event_name, version, document FROM event_schemas WHERE project_id = $1 ORDER BY created_at, version`, projectID)
	return privacy.Config{
		TenantID: settings.TenantID, ProjectID: projectID, Version: settings.PolicyVersion,
		ActorKey: c.Keys.Key("actor", settings.TenantID), ValueKey: c.Keys.Key("value", settings.TenantID),
		DomainEvents: c.DomainEvents, MLTraining: settings.MLTraining, RetentionDays: settings.RetentionDays, Strict: settings.StrictMode,
		Schemas: schemas, Rules: settings.MaskRules.V,
	}, err
}
