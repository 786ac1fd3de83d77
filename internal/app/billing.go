package app

import (
	"peerlens/internal/billing"
	"peerlens/internal/store"
)

func (a *App) newBilling() *billing.Service { return &billing.Service{} }

func (a *App) billingJobs() []store.Job { return nil }
