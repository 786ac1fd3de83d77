package web

import "peerlens/auth"

func (c *Console) analyticsRoutes() []route {
	return []route{
		{get, inProject, auth.ReadAggregates, c.showOverview, navEntry{"Analytics", "Overview", "grid"}},
		{get, inProject + "/search", auth.ReadAggregates, c.showSearchQuality, navEntry{"Analytics", "Search quality", "search"}},
		{get, inProject + "/explore", auth.ReadAggregates, c.showExplorer, navEntry{"Analytics", "Explorer", "compass"}},
		{get, inProject + "/events.csv", auth.ReadRows, c.downloadEvents, navEntry{}},
		{get, inProject + "/views", auth.ReadAggregates, c.showSavedViews, navEntry{}},
		{post, inProject + "/views", auth.ReadAggregates, c.saveView, navEntry{}},
		{post, inProject + "/views/:view/delete", auth.ReadAggregates, c.deleteSavedView, navEntry{}},
	}
}
