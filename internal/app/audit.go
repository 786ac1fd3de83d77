package app

import (
	"time"

	"peerlens/internal/store"
)

func (a *App) auditJobs() []store.Job {
	return []store.Job{
		{Name: "audit.checkpoint", Every: 3 * time.Second, Run: a.Audit.Checkpoint},
		{Name: "audit.prune", Every: time.Hour, Run: a.Audit.Prune},
	}
}
