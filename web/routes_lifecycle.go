package web

import "peerlens/auth"

func (c *Console) lifecycleRoutes() []route {
	const requests, keeping = inProject + "/privacy", inProject + "/keeping"
	return []route{
		{get, requests, auth.Configure, c.showPrivacyRequests, navEntry{"Data", "Privacy requests", "users"}},
		{post, requests + "/erasures", auth.Configure, c.eraseSubject, navEntry{}},
		{post, requests + "/access", auth.ReadRows, c.downloadSubject, navEntry{}},
		{get, keeping, auth.ReadSettings, c.showKeeping, navEntry{"Settings", "Data retention", "calendar"}},
		{post, keeping, auth.Configure, c.shortenKeeping, navEntry{}},
		{post, keeping + "/delete", auth.Configure, c.deleteProject, navEntry{}},
	}
}
