package web

func (c *Console) staffRoutes() []route { return nil }
