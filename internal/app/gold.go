package app

import "peerlens/internal/store"

func (a *App) goldJobs() []store.Job { return nil }
