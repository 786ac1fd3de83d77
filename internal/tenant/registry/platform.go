package registry

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/journal"
	"peerlens/internal/control/policies"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
	"peerlens/internal/privacy"
)

// The operator's rules and schemas hold in every project, and a change to them raises every project's policy version.

// PlatformRuleSet is the operator's mask rules.
type PlatformRuleSet struct {
	Rules []privacy.Rule `json:"rules"`
}

const partnersProjects = ` WHERE tenant_id IN (SELECT id FROM tenants t WHERE ` + store.Partners + `)`

var (
	raiseEveryPolicy = journal.NewStatement("platform.raise_policies", `UPDATE projects SET policy_version = policy_version + 1`+partnersProjects)
	setPlatformRules = journal.NewStatement("platform.set_rules",
		`INSERT INTO settings (name, value) VALUES ('platform_rules', $1) ON CONFLICT (name) DO UPDATE SET value = $1`)
	spreadRules = journal.NewStatement("platform.spread_rules", `INSERT INTO mask_rule_sets (project_id, policy_version, rules, created_at, platform_rules)
		SELECT id, policy_version, coalesce((SELECT rules FROM mask_rule_sets WHERE project_id = p.id ORDER BY policy_version DESC LIMIT 1), '[]'),
			CAST($1 AS BIGINT), `+policies.PlatformRules+` FROM projects p`+partnersProjects)
	addPlatformSchema = journal.NewStatement("platform.add_schema",
		`INSERT INTO platform_schemas (event_name, version, document, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`)
	removePlatformSchema = journal.NewStatement("platform.remove_schema", `DELETE FROM platform_schemas WHERE event_name = $1 AND version = $2`)
)

// PlatformRules returns the operator's mask rules.
func (s *Service) PlatformRules(ctx context.Context, p auth.Principal) (PlatformRuleSet, error) {
	if err := s.auth.Allow(ctx, p, auth.ManageTenants, "platform_rules.read"); err != nil {
		return PlatformRuleSet{}, err
	}
	return platformRules(ctx, s.db)
}

func platformRules(ctx context.Context, q store.Querier) (PlatformRuleSet, error) {
	row, err := store.Get[struct{ Rules store.JSON[[]privacy.Rule] }](ctx, q, `SELECT `+policies.PlatformRules+` AS rules`)
	return PlatformRuleSet{row.Rules.V}, err
}

// SetPlatformRules replaces them all, as SetRules does a project's.
func (s *Service) SetPlatformRules(ctx context.Context, p auth.Principal, set PlatformRuleSet) (PlatformRuleSet, error) {
	return auth.Change(ctx, s.auth, p, auth.ManageTenants, "platform_rules.set", func(tx *store.Tx, r *audit.Record) (PlatformRuleSet, error) {
		if err := checkRules(set.Rules); err != nil {
			return set, err
		}
		r.Detail["rules"] = len(set.Rules)
		if now, err := platformRules(ctx, tx); err != nil || slices.Equal(now.Rules, set.Rules) {
			return set, err
		}
		if _, err := setPlatformRules.Exec(ctx, tx, store.JSON[[]privacy.Rule]{V: set.Rules}); err != nil {
			return set, err
		}
		if _, err := raiseEveryPolicy.Exec(ctx, tx); err != nil {
			return set, err
		}
		_, err := spreadRules.Exec(ctx, tx, store.At(tx.Now()))
		return set, err
	})
}

const selectPlatformSchemas = `SELECT event_name, version, document, created_at, TRUE AS platform FROM platform_schemas `

// PlatformSchemas lists the operator's schemas, with their documents.
func (s *Service) PlatformSchemas(ctx context.Context, p auth.Principal) ([]Schema, error) {
	if err := s.auth.Allow(ctx, p, auth.ManageTenants, "platform_schema.list"); err != nil {
		return nil, err
	}
	rows, err := store.All[storedSchema](ctx, s.db, selectPlatformSchemas+`ORDER BY event_name, created_at, version`)
	list := make([]Schema, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		list[i], err = rows[i].describe()
	}
	return list, err
}

// PutPlatformSchema registers a version for all tenants. Putting the same document again changes nothing.
func (s *Service) PutPlatformSchema(ctx context.Context, p auth.Principal, d Draft) (Schema, error) {
	schema, err := auth.Change(ctx, s.auth, p, auth.ManageTenants, "platform_schema.register", func(tx *store.Tx, r *audit.Record) (Schema, error) {
		c, err := s.compile(d)
		if err != nil {
			return Schema{}, err
		}
		r.Detail["event_name"], r.Detail["version"], r.Detail["digest"] = c.EventName, c.Version, digest(c.Document)
		added, err := addPlatformSchema.Exec(ctx, tx, c.EventName, c.Version, string(c.Document), store.At(tx.Now()))
		if err == nil && added > 0 {
			_, err = raiseEveryPolicy.Exec(ctx, tx)
		}
		if err != nil {
			return Schema{}, err
		}
		row, err := store.Get[storedSchema](ctx, tx, selectPlatformSchemas+`WHERE event_name = $1 AND version = $2`, c.EventName, c.Version)
		if err != nil || !bytes.Equal(row.Document, c.Document) {
			return Schema{}, cmp.Or(err, versionExists(c.Version))
		}
		return row.describe()
	})
	if err != nil {
		return Schema{}, err
	}
	projects, err := store.All[string](ctx, s.db, `SELECT project_id FROM bulk_exports UNION SELECT project_id FROM bulk_destinations`)
	return schema, cmp.Or(err, s.remakeFiles(ctx, projects...))
}

// DeletePlatformSchema takes a version out of force.
func (s *Service) DeletePlatformSchema(ctx context.Context, p auth.Principal, eventName, version string) error {
	_, err := auth.Change(ctx, s.auth, p, auth.ManageTenants, "platform_schema.delete", func(tx *store.Tx, r *audit.Record) (int64, error) {
		if removed, err := removePlatformSchema.Exec(ctx, tx, eventName, version); err != nil || removed == 0 {
			return 0, cmp.Or[error](err, problem.NotFound("schema"))
		}
		r.Detail["event_name"], r.Detail["version"] = eventName, version
		return raiseEveryPolicy.Exec(ctx, tx)
	})
	return err
}
