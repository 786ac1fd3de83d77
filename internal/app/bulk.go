package app

import (
	"peerlens/exports/bulk"
	"peerlens/internal/store"
)

func (a *App) newBulk() *bulk.Service { return &bulk.Service{} }

func (a *App) bulkJobs() []store.Job { return nil }
