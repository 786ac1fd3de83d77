package web

func (c *Console) usageRoutes() []route { return nil }
