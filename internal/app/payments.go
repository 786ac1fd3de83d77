package app

import (
	"time"

	"peerlens/internal/payments"
	"peerlens/internal/store"
)

// StripeOptions turn on payments.
type StripeOptions struct {
	StripeKey           string `and:"stripe" placeholder:"KEY" help:"Stripe's secret key, which turns on payments. Give it as the variable, which other users cannot see."`
	StripeWebhookSecret string `and:"stripe" placeholder:"SECRET" help:"The signing secret of your webhook endpoint at Stripe. Give it as the variable too."`
	StripeURL           string `name:"stripe-url" default:"https://api.stripe.com" placeholder:"URL" help:"Where Stripe's API is."`
}

func (a *App) newPayments() *payments.Service {
	s := &payments.Service{DB: a.DB, Audit: a.Audit, Auth: a.Auth, Tenancy: a.Tenancy, Billing: a.Billing, Plans: a.Plans, Log: a.Log}
	if a.StripeKey != "" && a.StripeWebhookSecret != "" {
		s.Stripe = payments.NewStripe(a.StripeURL, a.StripeKey, a.StripeWebhookSecret)
		a.Billing.Paying = payments.Paying
	}
	return s
}

func (a *App) paymentsJobs() []store.Job {
	if a.Payments.Stripe == nil {
		return nil
	}
	return []store.Job{
		{Name: "payments.subscriptions", Every: time.Minute, Run: a.Payments.FollowSubscriptions},
		{Name: "payments.overage", Every: time.Minute, Run: a.Payments.ReportOverage},
	}
}
