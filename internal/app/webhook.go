package app

import (
	"peerlens/exports/webhook"
	"peerlens/internal/store"
)

func (a *App) newWebhook() *webhook.Service { return &webhook.Service{} }

func (a *App) webhookJobs() []store.Job { return nil }
