package web

import "peerlens/auth"

const (
	staffTenantsPath  = "/staff/tenants"
	staffPlansPath    = "/staff/plans"
	staffAcrossPath   = "/staff/aggregates"
	staffRequestsPath = "/staff/declassifications"
	staffAuditPath    = "/staff/audit"
	staffBrandPath    = "/staff/brand"
	auditPath         = "/audit"
)

func (c *Console) staffRoutes() []route {
	// Both staff roles have this scope, and nobody else.
	const anyStaff = auth.AskAcross
	return []route{
		{get, staffTenantsPath, auth.ManageTenants, c.showStaffTenants, navEntry{"Platform", "Tenants", "building"}},
		{post, staffTenantsPath, auth.ManageTenants, c.createStaffTenant, navEntry{}},
		{get, staffTenantsPath + "/:tenant", auth.ManageTenants, c.showStaffTenant, navEntry{}},
		{post, staffTenantsPath + "/:tenant", auth.ManageTenants, c.saveStaffTenant, navEntry{}},
		{post, staffTenantsPath + "/:tenant/invitations", auth.ManageTenants, c.inviteStaffTenantUser, navEntry{}},
		{post, staffTenantsPath + "/:tenant/users/:user/reset", auth.ManageTenants, c.resetStaffTenantUser, navEntry{}},
		{get, staffPlansPath, auth.ManageTenants, c.showStaffPlans, navEntry{"Platform", "Plans and peers", "scale"}},
		{post, staffPlansPath, auth.ManageTenants, c.saveStaffBenchmarkRules, navEntry{}},
		{get, staffAuditPath, auth.ReviewAudit, c.showAuditReview, navEntry{"Platform", "Audit review", "list"}},
		{get, staffAuditPath + "/export", auth.ReviewAudit, c.exportAudit, navEntry{}},
		{post, staffAuditPath + "/verify", auth.ReviewAudit, c.verifyAudit, navEntry{}},
		{get, staffAcrossPath, auth.AskAcross, c.showStaffAcross, navEntry{"Platform", "Aggregates", "chart"}},
		{get, "/staff/pipeline", auth.ManageTenants, c.showStaffPipeline, navEntry{"Platform", "Pipeline", "activity"}},
		{get, staffRequestsPath, anyStaff, c.showStaffRequests, navEntry{"Platform", "Declassification", "shield"}},
		{post, staffRequestsPath + "/:request", anyStaff, c.decideStaffRequest, navEntry{}},
		{get, staffBrandPath, auth.ManageTenants, c.showBrand, navEntry{"Platform", "Branding", "settings"}},
		{post, staffBrandPath, auth.ManageTenants, c.saveBrand, navEntry{}},
	}
}

func (c *Console) auditRoutes() []route {
	return []route{
		{get, auditPath, auth.ReadAudit, c.showAuditLog, navEntry{"Settings", "Audit log", "list"}},
		{get, auditPath + "/export", auth.ReadAudit, c.exportAudit, navEntry{}},
	}
}
