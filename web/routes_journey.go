package web

func (c *Console) journeyRoutes() []route { return nil }
