package app

import (
	"peerlens/internal/health"
	"peerlens/internal/levels"
	"peerlens/internal/outbound"
	"peerlens/internal/store"
)

func (a *App) newHealth() *health.Service {
	return &health.Service{
		DB: a.DB, Auth: a.Auth, Policies: a.Policies, Keys: a.Keys, Log: a.Log, Levels: a.Levels, PingPlacement: a.pingPlacement,
		Guard: outbound.Guard{Allowed: a.WebhookAllow}, Operator: a.ReviewWebhook,
	}
}

func (a *App) healthJobs() []store.Job {
	return []store.Job{a.Health.AlertJob(), levels.PruneJob(a.DB)}
}
