package app

import "peerlens/internal/registry"

// NewRegistry returns the service for schemas and mask rules, which needs no warehouse.
func (c *Control) NewRegistry() *registry.Service {
	return &registry.Service{DB: c.DB, Auth: c.Auth, Policies: c.Policies}
}

func (a *App) newRegistry() *registry.Service {
	r := a.NewRegistry()
	r.RemakeFiles = a.Bulk.Remake
	return r
}
