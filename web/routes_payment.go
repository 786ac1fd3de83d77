package web

func (c *Console) paymentRoutes() []route { return nil }
