package web

func (c *Console) settingsRoutes() []route { return nil }
