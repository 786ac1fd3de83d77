package web

func (c *Console) lifecycleRoutes() []route { return nil }
