package app

import (
	"peerlens/exports/webhook"
	"peerlens/internal/outbound"
	"peerlens/internal/store"
)

func (a *App) newWebhook() *webhook.Service {
	return webhook.New(webhook.Config{
		DB: a.DB, Auth: a.Auth, Query: a.Query, Keys: a.Keys, Plans: a.Plans, Guard: outbound.Guard{Allowed: a.WebhookAllow}, Log: a.Log,
		Levels: a.Levels,
	})
}

func (a *App) webhookJobs() []store.Job { return a.Webhook.Jobs() }
