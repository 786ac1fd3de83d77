package app

import (
	"peerlens/internal/erasure"
	"peerlens/internal/store"
)

func (a *App) newErasure() *erasure.Service {
	return &erasure.Service{
		DB: a.DB, Auth: a.Auth, Keys: a.Keys, Journal: a.Journal, Policies: a.Policies,
		Fleet: a.Fleet, Pipeline: a.Pipeline, Rewrite: a.Rewrite, Webhook: a.Webhook,
	}
}

func (a *App) erasureJobs() []store.Job { return a.Erasure.Jobs() }
