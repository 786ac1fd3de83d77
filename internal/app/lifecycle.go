package app

import (
	"peerlens/internal/lifecycle"
	"peerlens/internal/store"
)

func (a *App) newLifecycle() *lifecycle.Service {
	return &lifecycle.Service{
		DB: a.DB, Auth: a.Auth, Journal: a.Journal, Fleet: a.Fleet, Pipeline: a.Pipeline, Gold: a.Gold(), Log: a.Log,
		RemakeFiles: a.Bulk.Remake, SweepFiles: a.Bulk.Sweep, SyncStar: a.Star().SyncAt, CloseBills: a.Billing.CloseAccount,
	}
}

func (a *App) lifecycleJobs() []store.Job { return a.Lifecycle.Jobs() }
