package web

import "peerlens/auth"

func (c *Console) settingsRoutes() []route {
	const settings, keys = inProject + "/settings", inProject + "/keys"
	return []route{
		{get, settings, auth.Configure, c.showProject, navEntry{"Settings", "Project", "settings"}},
		{post, settings, auth.Configure, c.updateProject, navEntry{}},
		{post, settings + "/projects", auth.Configure, c.createProject, navEntry{}},
		{post, settings + "/training", auth.Configure, c.setProjectTraining, navEntry{}},

		{get, keys, auth.Configure, c.listKeys, navEntry{"Settings", "Keys", "key"}},
		{get, keys + "/new", auth.Configure, c.showKeyForm, navEntry{}},
		{post, keys + "/new", auth.Configure, c.createKey, navEntry{}},
		{get, keys + "/:key", auth.Configure, c.showKey, navEntry{}},
		{post, keys + "/:key/rotate", auth.Configure, c.rotateKey, navEntry{}},
		{post, keys + "/:key/revoke", auth.Configure, c.revokeKey, navEntry{}},
	}
}
