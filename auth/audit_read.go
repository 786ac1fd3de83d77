package auth

import (
	"cmp"
	"context"
	"net/http"

	"peerlens/internal/control/audit"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
)

// AuditQuery picks a page of the audit log.
type AuditQuery struct {
	audit.Filter
	// TenantID lets compliance staff read one tenant's chain.
	TenantID string
	// Before pages AuditEntries, and Cursor pages ReviewAuditEntries.
	Before int64
	Cursor string
	Limit  int64
}

// AuditEntries returns a page of the caller's chain, which for staff is the platform's, and records that
// it was read. A caller that is tied to a project sees only that project's entries.
func (s *Service) AuditEntries(ctx context.Context, p Principal, q AuditQuery) (audit.Page, error) {
	return Read(ctx, s, p, auditScope(p), "audit.read", func(r *audit.Record) (audit.Page, error) {
		selection, err := s.auditSelection(ctx, p, q, r)
		if err != nil {
			return audit.Page{}, err
		}
		selection.Chain = cmp.Or(selection.Chain, audit.Platform)
		page, err := s.audit.List(ctx, selection)
		r.Detail["rows"] = len(page.Entries)
		return page, err
	})
}

// ReviewAuditEntries returns a page of all chains to compliance staff, and records that it was read.
func (s *Service) ReviewAuditEntries(ctx context.Context, p Principal, q AuditQuery) (audit.ReviewPage, error) {
	return Read(ctx, s, p, ReviewAudit, "audit.review", func(r *audit.Record) (audit.ReviewPage, error) {
		selection, err := s.auditSelection(ctx, p, q, r)
		if err != nil {
			return audit.ReviewPage{}, err
		}
		page, err := s.audit.Review(ctx, selection)
		r.Detail["rows"] = len(page.Entries)
		return page, err
	})
}

// ExportAudit records an export of the caller's chain and returns it, to be written. Compliance staff get
// the tenant's that they name, or else all.
func (s *Service) ExportAudit(ctx context.Context, p Principal, tenantID string) (audit.Export, error) {
	return Read(ctx, s, p, auditScope(p), "audit.export", func(r *audit.Record) (audit.Export, error) {
		selection, err := s.auditSelection(ctx, p, AuditQuery{TenantID: tenantID}, r)
		if err := cmp.Or(err, p.RequireWholeTenant()); err != nil {
			return audit.Export{}, err
		}
		export, err := s.audit.Export(ctx, selection.Chain)
		r.Detail["rows"] = export.Entries
		return export, err
	})
}

// VerifyAudit checks every chain for compliance staff, and records that.
func (s *Service) VerifyAudit(ctx context.Context, p Principal) (audit.Report, error) {
	return Read(ctx, s, p, ReviewAudit, "audit.verify", func(r *audit.Record) (audit.Report, error) {
		report, err := s.audit.Verify(ctx)
		r.Purpose, r.Detail["entries"], r.Detail["findings"] = event.ComplianceAudit, report.Entries, len(report.Findings)
		return report, err
	})
}

// AuditPublicKey returns the key that checks an export.
func (s *Service) AuditPublicKey(ctx context.Context, p Principal) (string, error) {
	if err := s.Allow(ctx, p, auditScope(p), "audit.public_key"); err != nil {
		return "", err
	}
	return s.audit.PublicKey(), nil
}

func auditScope(p Principal) Scope {
	if p.tenantID == "" {
		return ReviewAudit
	}
	return ReadAudit
}

// auditSelection confines q to what p may see, and notes its shape in r.
func (s *Service) auditSelection(ctx context.Context, p Principal, q AuditQuery, r *audit.Record) (audit.Selection, error) {
	r.ProjectID, r.Purpose = p.projectID, event.ServiceDelivery
	if p.tenantID == "" {
		r.Purpose = event.ComplianceAudit
	}
	if names := q.Names(); len(names) > 0 {
		r.Detail["filters"] = names
	}
	chain, err := namedTenant(ctx, s.db, p, q.TenantID, r)
	if err != nil && p.tenantID == "" && problem.From(err).Status == http.StatusNotFound {
		// A deleted tenant's chain outlives it.
		chain, err = store.Find[string](ctx, s.db, "tenant", `SELECT chain FROM audit_heads WHERE chain = $1`, q.TenantID)
		r.Detail["deleted_tenant"] = chain
	}
	if err == nil && p.tenantID != "" && q.ProjectID != "" {
		_, err = Project(ctx, s.db, p, ReadAudit, q.ProjectID)
	}
	q.ProjectID = cmp.Or(p.projectID, q.ProjectID)
	return audit.Selection{Filter: q.Filter, Chain: chain, Before: q.Before, Cursor: q.Cursor, Limit: q.Limit}, err
}

// DeletedChains lists, for compliance staff, the tenants that are gone and whose chains are still there.
func (s *Service) DeletedChains(ctx context.Context, p Principal) ([]string, error) {
	if err := s.Allow(ctx, p, ReviewAudit, "audit.review"); err != nil {
		return nil, err
	}
	return store.All[string](ctx, s.db, `SELECT chain FROM audit_heads h WHERE chain <> $1 AND NOT EXISTS (SELECT 1 FROM tenants t WHERE t.id = h.chain)`, audit.Platform)
}

// NameActors puts into words those of some actors that still exist. A tenant learns of staff only that they are staff.
func (s *Service) NameActors(ctx context.Context, p Principal, actors []string) (map[string]string, error) {
	if err := s.Allow(ctx, p, auditScope(p), "audit.read"); err != nil {
		return nil, err
	}
	type holder struct{ ID, TenantID, Name string }
	users, err := store.AllIn[holder](ctx, s.db, `SELECT id, coalesce(tenant_id, '') AS tenant_id, email AS name FROM users WHERE id IN`, actors)
	keys, errKeys := store.AllIn[holder](ctx, s.db, `SELECT id, coalesce(tenant_id, '') AS tenant_id, 'Key ' || trim(name || ' ' || hint) AS name FROM api_keys WHERE id IN`, actors)
	names := map[string]string{audit.Canary: "Automatic isolation check", monitorActor: "Measurement of service levels", Command().actor: "A command on the server (staff)"}
	for _, h := range append(users, keys...) {
		switch {
		case h.TenantID == "" && p.tenantID == "":
			names[h.ID] = h.Name + " (staff)"
		case h.TenantID == "":
			names[h.ID] = "The platform (staff)"
		case p.tenantID == "" || h.TenantID == p.tenantID:
			names[h.ID] = h.Name
		}
	}
	return names, cmp.Or(err, errKeys)
}
