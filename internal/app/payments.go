package app

import (
	"peerlens/internal/payments"
	"peerlens/internal/store"
)

func (a *App) newPayments() *payments.Service { return &payments.Service{} }

func (a *App) paymentsJobs() []store.Job { return nil }

// StripeOptions turn on payments.
type StripeOptions struct{}
