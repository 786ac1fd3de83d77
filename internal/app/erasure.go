package app

import (
	"peerlens/internal/erasure"
	"peerlens/internal/store"
)

func (a *App) newErasure() *erasure.Service { return &erasure.Service{} }

func (a *App) erasureJobs() []store.Job { return nil }
