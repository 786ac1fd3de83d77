package app

import "peerlens/internal/store"

func (a *App) auditJobs() []store.Job { return nil }
