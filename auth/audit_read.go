package auth

import (
	"cmp"
	"context"

	"peerlens/internal/audit"
	"peerlens/internal/event"
)

// AuditQuery picks a page of the audit log.
type AuditQuery struct {
	// TenantID lets compliance staff read a tenant's chain instead of the platform's.
	TenantID      string
	Before, Limit int64
}

// AuditEntries returns a page of the caller's chain, and records that it was read.
// A caller that is tied to a project sees only that project's entries.
func (s *Service) AuditEntries(ctx context.Context, p Principal, q AuditQuery) (audit.Page, error) {
	scope, purpose := ReadAudit, event.ServiceDelivery
	if p.tenantID == "" {
		scope, purpose = ReviewAudit, event.ComplianceAudit
	}
	return Read(ctx, s, p, scope, "audit.read", func(r *audit.Record) (audit.Page, error) {
		r.ProjectID, r.Purpose = p.projectID, purpose
		tenantID, err := namedTenant(ctx, s.DB, p, q.TenantID, r)
		if err != nil {
			return audit.Page{}, err
		}
		page, err := s.Audit.List(ctx, audit.Selection{
			Chain: cmp.Or(tenantID, audit.Platform), ProjectID: p.projectID, Before: q.Before, Limit: q.Limit,
		})
		r.Detail["rows"] = len(page.Entries)
		return page, err
	})
}
