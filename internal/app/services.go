package app

import (
	"context"

	"peerlens/auth"
	"peerlens/exports"
	"peerlens/exports/bulk"
	"peerlens/exports/reports"
	"peerlens/exports/training"
	"peerlens/exports/webhook"
	"peerlens/ingest"
	"peerlens/internal/control/jobs"
	"peerlens/internal/core/outbound"
	"peerlens/internal/ops/health"
	"peerlens/internal/ops/isolation"
	"peerlens/internal/ops/levels"
	"peerlens/internal/ops/move"
	"peerlens/internal/ops/star"
	"peerlens/internal/purge"
	"peerlens/internal/purge/erasure"
	"peerlens/internal/purge/lifecycle"
	"peerlens/internal/purge/repair"
	"peerlens/internal/purge/rewrite"
	"peerlens/internal/tenant/billing"
	"peerlens/internal/tenant/consent"
	"peerlens/internal/tenant/registry"
	"peerlens/internal/tenant/stripe"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
	"peerlens/query"
)

// maxStartRepairs is how many broken parts in a row a start repairs before it gives up.
const maxStartRepairs = 10

// start makes the services, and runs the pipeline.
func (a *App) start(ctx context.Context) error {
	a.Query = query.New(a.DB, a.Audit, a.Plans, a.Policies, a.Placements, a.Log, a.cacheBytes())
	a.closers = append(a.closers, a.Query.Close)
	if err := a.openBuffer(); err != nil {
		return err
	}
	a.Pipeline = ingest.NewPipeline(a.Placements, a.Policies)
	a.startLevels()
	a.Pipeline.UseBuffer(a.Buffer)
	a.Pipeline.TellLoads(query.UpkeepOf(a.Query).Loaded)
	a.makeServices()
	err := a.proveMain(ctx)
	// The proof reads a row of each table, which a broken part can prevent.
	for try := 0; try < maxStartRepairs && len(writer.Suspects(err)) > 0; try++ {
		if err = a.Repair.Attend(ctx, placements.Main); err == nil {
			err = a.proveMain(ctx)
		}
	}
	if err != nil {
		return err
	}
	a.Go(a.Pipeline.Run)
	a.Go(func(ctx context.Context) { jobs.Work(ctx, a.DB, a.Log, "repairs", a.Repair.Jobs()...) })
	a.Go(func(ctx context.Context) { jobs.Work(ctx, a.DB, a.Log, "cold.watch", cold.WatchJobs(a.Placements)...) })
	return nil
}

func (a *App) makeServices() {
	guard, paying := outbound.Guard{Allowed: a.WebhookAllow}, billing.ByPlan(a.Plans)
	var client *stripe.Stripe
	if a.StripeKey != "" && a.StripeWebhookSecret != "" {
		client, paying = stripe.NewStripe(a.StripeURL, a.StripeKey, a.StripeWebhookSecret), stripe.Paying
	}
	a.Billing = billing.New(a.DB, a.Audit, a.Auth, a.Plans, paying, a.Log)
	a.Payments = stripe.New(a.DB, a.Audit, a.Auth, a.Tenancy, a.Billing, a.Plans, a.Log, client)

	a.Exports = exports.New(a.DB, a.Query, a.Keys)
	a.Webhook = webhook.New(a.DB, a.Auth, a.Query, a.Plans, a.Keys, guard, a.Levels, a.Log)
	a.Bulk = bulk.New(a.DB, a.Auth, a.Query, a.Plans, a.Keys, guard, bulk.Folder(a.path("exports")), a.Log)
	a.Reports = reports.New(a.DB, a.Auth, a.Query, a.Webhook, a.Log)
	a.Training = training.New(a.DB, a.Audit, a.Auth, a.Query)
	a.Registry = registry.New(a.DB, a.Auth, a.Policies, a.Bulk)

	a.Gold = query.UpkeepOf(a.Query).Keeper()
	a.Star = star.New(a.DB, a.Auth, a.Policies, a.Placements, query.UpkeepOf(a.Query).LeftOut, a.Engine != nil)
	a.Consent = consent.New(a.Auth, a.Journal, a.Policies, a.Placements, consent.Hooks{RemakeFiles: a.Bulk.Remake, LinkStar: a.Star.LinkAt})
	a.Purges = purge.New(a.DB, a.Placements, a.Log, a.derivedStores()...)
	a.Repair = repair.New(a.Audit, a.Auth, a.Placements, a.Pipeline, a.Purges)
	a.Rewrite = rewrite.New(a.DB, a.Audit, a.Auth, a.Placements, a.Pipeline, a.Policies, a.Purges)
	a.Erasure = erasure.New(a.DB, a.Audit, a.Auth, a.Keys, a.Journal, a.Policies, a.Pipeline, a.Purges, a.Webhook)
	a.Lifecycle = lifecycle.New(a.DB, a.Audit, a.Auth, a.Journal, a.Placements, a.Pipeline, a.Purges, a.Log, lifecycle.Hooks{
		RemakeFiles: a.Bulk.Remake, SweepFiles: a.Bulk.Sweep, SweepGold: a.Gold.Sweep, SyncStar: a.Star.SyncAt, CloseBills: a.Billing.CloseAccount,
		Untotalled: query.UpkeepOf(a.Query).Untotalled,
	})

	a.Health = health.New(a.DB, a.Auth, a.Policies, a.Keys, guard, a.Log, a.Levels, a.pingPlacement, a.ReviewWebhook)
	a.ServiceLevels = levels.New(a.DB, a.Auth, a.Tenancy, a.Query, a.Plans, a.Log)
	a.Moves = move.NewService(a.DB, a.Audit, a.Auth, a.Plans, a.Placements, a.Pipeline, a.Query, a.Purges, a.Gold)
	var alert isolation.Alerter
	if a.AlertWebhook != nil {
		alert = func(ctx context.Context, body []byte) string { return a.Health.Post(ctx, *a.AlertWebhook, body) }
	}
	a.Isolation = isolation.New(a.DB, a.Audit, a.Pipeline, a.Query, a.Log, alert, func(ctx context.Context, tenantID string) error {
		_, err := a.Lifecycle.DeleteTenant(ctx, auth.Command(), tenantID)
		return err
	})
}

// BIAccess returns the switch of the login for BI tools.
func (c *Control) BIAccess() star.Access { return star.Access{DB: c.DB, Auth: c.Auth, Keys: c.Keys} }
