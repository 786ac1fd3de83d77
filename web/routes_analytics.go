package web

import "peerlens/auth"

func (c *Console) analyticsRoutes() []route {
	return []route{
		{get, inProject, auth.ReadAggregates, c.showOverview, navEntry{"Analytics", "Overview", "grid"}},
		{get, inProject + "/events.csv", auth.ReadRows, c.downloadEvents, navEntry{}},
	}
}
