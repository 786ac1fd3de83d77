package web

import "peerlens/auth"

const (
	usagePath      = "/usage"
	usageStaffPath = "/staff/statements"
)

func (c *Console) usageRoutes() []route {
	return []route{
		{get, usagePath, auth.ReadUsage, c.showUsage, navEntry{"Settings", "Usage", "chart"}},
		{post, usagePath + "/cap", auth.ManageBilling, c.setUsageCap, navEntry{}},
		{get, usageStaffPath, auth.ManageTenants, c.showUsageBook, navEntry{"Platform", "Statements", "card"}},
	}
}
