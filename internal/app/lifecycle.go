package app

import (
	"peerlens/internal/lifecycle"
	"peerlens/internal/store"
)

func (a *App) newLifecycle() *lifecycle.Service { return &lifecycle.Service{} }

func (a *App) lifecycleJobs() []store.Job { return nil }
