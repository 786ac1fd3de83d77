package app

import (
	"peerlens/internal/health"
	"peerlens/internal/store"
)

func (a *App) newHealth() *health.Service { return &health.Service{} }

func (a *App) healthJobs() []store.Job { return nil }
