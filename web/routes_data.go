package web

func (c *Console) dataRoutes() []route { return nil }
