package app

import (
	"context"
	"time"

	"peerlens/internal/store"
)

// summariseAudit runs in every server, since each counts in its own memory the refusals that it does not record.
func (a *App) summariseAudit(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(3 * time.Second):
			if err := a.Audit.Summarise(ctx); err != nil {
				a.Log.Error("audit.unsummarised", "error", err)
			}
		}
	}
}

func (a *App) auditJobs() []store.Job {
	return []store.Job{
		{Name: "audit.checkpoint", Every: 3 * time.Second, Run: a.Audit.Checkpoint},
		{Name: "audit.prune", Every: time.Hour, Run: a.Audit.Prune},
	}
}
