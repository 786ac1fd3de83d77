package app

import (
	"peerlens/internal/registry"
	"peerlens/internal/store"
)

// NewRegistry returns the service for schemas and mask rules, which needs no warehouse.
func (c *Control) NewRegistry() *registry.Service {
	return &registry.Service{DB: c.DB, Auth: c.Auth, Policies: c.Policies}
}

func (a *App) newRegistry() *registry.Service { return a.NewRegistry() }

func (a *App) registryJobs() []store.Job { return nil }
