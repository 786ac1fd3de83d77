package app

import (
	"peerlens/internal/registry"
	"peerlens/internal/store"
)

func (a *App) newRegistry() *registry.Service { return &registry.Service{} }

func (a *App) registryJobs() []store.Job { return nil }
