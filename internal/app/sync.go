package app

import (
	"peerlens/internal/store"
)

func (a *App) syncJobs() []store.Job { return nil }
