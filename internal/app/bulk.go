package app

import (
	"path/filepath"

	"peerlens/exports/bulk"
	"peerlens/internal/outbound"
	"peerlens/internal/store"
)

func (a *App) newBulk() *bulk.Service {
	return bulk.New(bulk.Config{
		DB: a.DB, Auth: a.Auth, Query: a.Query, Plans: a.Plans, Keys: a.Keys, Log: a.Log,
		Guard: outbound.Guard{Allowed: a.WebhookAllow}, Folder: bulk.Folder(filepath.Join(a.Data, "exports")),
	})
}

func (a *App) bulkJobs() []store.Job { return a.Bulk.Jobs() }
