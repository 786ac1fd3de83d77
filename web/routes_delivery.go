package web

func (c *Console) deliveryRoutes() []route { return nil }
