package app

import (
	"peerlens/internal/billing"
	"peerlens/internal/store"
)

func (a *App) newBilling() *billing.Service { return billing.New(a.DB, a.Auth, a.Plans, a.Log) }

func (a *App) billingJobs() []store.Job { return a.Billing.Jobs() }
