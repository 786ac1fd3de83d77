package auth

import (
	"context"
	"slices"
	"strings"

	"peerlens/internal/control/audit"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
)

// NewKey asks for a key.
type NewKey struct {
	Role Role   `json:"role"`
	Name string `json:"name"`
	// ProjectID is required for a write or browser key. It ties a read, export or admin key to that project.
	ProjectID string `json:"project_id"`
	// Surface, on a key that sends events, overrides each event's own.
	Surface string `json:"surface"`
	// Origins are the sites that may use a browser key.
	Origins []string `json:"origins"`
	// Signed gives a write or ingest key a signing secret, and makes every request with it need a signature.
	Signed bool `json:"signed"`
}

// CreateKey makes a key of the caller's tenant or, for Command, a staff key.
// A caller that is tied to a project makes keys for that project only.
func (s *Service) CreateKey(ctx context.Context, p Principal, n NewKey) (IssuedKey, error) {
	return Change(ctx, s, p, keyScope(p), "key.create", func(tx *store.Tx, r *audit.Record) (IssuedKey, error) {
		key, err := n.describe(p.tenantID)
		if err != nil {
			return IssuedKey{}, err
		}
		if n.ProjectID == "" {
			err = p.RequireWholeTenant()
		} else {
			_, err = Project(ctx, tx, p, Configure, n.ProjectID)
		}
		if err != nil {
			return IssuedKey{}, err
		}
		if err := checkNotMonitored(ctx, tx, n); err != nil {
			return IssuedKey{}, err
		}
		key.FromStaff = p.fromStaff
		issued, err := issue(ctx, tx, key)
		issued.SigningSecret = s.signingSecret(issued.Key)
		issued.note(r)
		return issued, err
	})
}

// FirstKeys makes, by role, the write, read and admin key of a tenant that p is creating in tx.
func FirstKeys(ctx context.Context, tx *store.Tx, p Principal, project store.Project) (map[Role]IssuedKey, error) {
	if err := p.Require(ManageTenants); err != nil {
		return nil, err
	}
	keys := map[Role]IssuedKey{}
	for role, projectID := range map[Role]string{RoleWrite: project.ID, RoleRead: "", RoleAdmin: ""} {
		key, err := issue(ctx, tx, Key{Role: role, Name: "Default", TenantID: project.TenantID, ProjectID: projectID, FromStaff: true})
		if err != nil {
			return nil, err
		}
		keys[role] = key
	}
	return keys, nil
}

// keyScope is what it takes to manage the keys on the caller's side: the staff's, or its tenant's.
func keyScope(p Principal) Scope {
	if p.Can(ManageStaff) {
		return ManageStaff
	}
	return Configure
}

func (k Key) note(r *audit.Record) {
	r.ProjectID, r.Detail["key_id"], r.Detail["role"] = k.ProjectID, k.ID, k.Role
}

func (n NewKey) describe(tenantID string) (key Key, err error) {
	if err := n.check(tenantID == ""); err != nil {
		return Key{}, err
	}
	key = Key{Role: n.Role, TenantID: tenantID, ProjectID: n.ProjectID, Surface: n.Surface, Signed: n.Signed}
	if n.Name != "" {
		if key.Name, err = store.CleanName(n.Name); err != nil {
			return Key{}, err
		}
	}
	key.Origins.V, err = normalOrigins("origins", n.Origins)
	return key, err
}

func (n NewKey) check(staff bool) error {
	sends := n.Role == RoleWrite || n.Role == RoleBrowser
	switch {
	case staff && !n.Role.isStaff() && n.Role != RoleIngest:
		return problem.Invalid("The role of a staff key must be operator, compliance, ml or ingest.")
	case !staff && !sends && n.Role != RoleRead && n.Role != RoleExport && n.Role != RoleAdmin:
		return problem.Invalid("The field role must be write, browser, read, export or admin.")
	case sends && n.ProjectID == "":
		return problem.Invalid("A %s key needs a project_id.", n.Role)
	case !sends && n.Role != RoleIngest && n.Surface != "":
		return problem.Invalid("Only a key that sends events has a surface.")
	case n.Surface != "" && !slices.Contains(event.Surfaces, n.Surface):
		return problem.Invalid("The field surface must be one of %s.", strings.Join(event.Surfaces, ", "))
	case n.Role == RoleBrowser && len(n.Origins) == 0:
		return problem.Invalid("A browser key needs origins, such as https://www.example.com.")
	case n.Role != RoleBrowser && len(n.Origins) > 0:
		return problem.Invalid("Only a browser key has origins.")
	case n.Role != RoleWrite && n.Role != RoleIngest && n.Signed:
		return problem.Invalid("Only a write or ingest key can be signed.")
	}
	return nil
}
