package app

import (
	"context"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/ratelimit"
	"peerlens/internal/control/slo"
	"peerlens/query"
)

// JobFamilies returns a server's background jobs, by the name of the lease that each family runs under.
func (a *App) JobFamilies() map[string][]jobs.Job {
	families := map[string][]jobs.Job{
		"audit": {
			{Name: "audit.checkpoint", Every: 3 * time.Second, Run: a.Audit.Checkpoint},
			{Name: "audit.prune", Every: time.Hour, Run: a.Audit.Prune},
		},
		"billing":   a.Billing.Jobs(),
		"cold":      {a.Cold().Job()},
		"consents":  a.Consent.Jobs(),
		"damage":    {a.Repair.CheckJob(), a.Repair.MergeJob()},
		"exports":   a.Bulk.Jobs(),
		"isolation": {a.Isolation.Job()},
		"journal":   {a.Changes.Job()},
		"levels":    {a.ServiceLevels.Job()},
		"lifecycle": a.Lifecycle.Jobs(),
		"moves":     a.Moves.Jobs(),
		"purges":    {a.Purges.Job()},
		"reports":   {a.Reports.Job()},
		"gold":      a.Gold.Jobs(),
		"star":      {a.Placements.Apart("star.sync", 10*time.Second, a.Star.FollowAt), a.Placements.Apart("star.link", 10*time.Second, a.Star.LinkAt)},
		"upkeep":    append(ratelimit.Jobs(a.DB), a.Health.AlertJob(), a.Erasure.Job(), a.Auth.Job(), a.Training.Job(), slo.PruneJob(a.DB)),
		"webhooks":  a.Webhook.Jobs(),
	}
	if a.Payments.On() {
		families["payments"] = []jobs.Job{
			{Name: "payments.subscriptions", Every: time.Minute, Run: a.Payments.FollowSubscriptions},
			{Name: "payments.overage", Every: time.Minute, Run: a.Payments.ReportOverage},
		}
	}
	if a.Outbox != nil {
		families["mail"] = []jobs.Job{a.Outbox.Job()}
	}
	if a.Engine != nil {
		families["star"] = append(families["star"], jobs.Job{Name: "star.gateway", Every: time.Second, Run: a.BIAccess().Gateway(a.Engine).Run})
	}
	return families
}

func (a *App) startJobs() {
	for name, family := range a.JobFamilies() {
		a.Go(func(ctx context.Context) { jobs.Work(ctx, a.DB, a.Log, "jobs."+name, family...) })
	}
	// Each server counts in its own memory the refusals that it does not record, and holds its own policies and days.
	a.repeat(3*time.Second, "audit.unsummarised", a.Audit.Summarise)
	a.repeat(time.Minute, "policies.unswept", a.Policies.Sweep)
	a.repeat(3*time.Second, "days.untidied", query.UpkeepOf(a.Query).Tidy)
	a.Go(func(ctx context.Context) {
		for jobs.Sleep(ctx, 250*time.Millisecond) {
			query.UpkeepOf(a.Query).ReadAhead(ctx)
		}
	})
	a.Go(a.paceCollector)
}

// repeat runs a pass over this server's own memory, which needs no lease. It logs an error as failure.
func (a *App) repeat(every time.Duration, failure string, pass func(context.Context) error) {
	a.Go(func(ctx context.Context) {
		for jobs.Sleep(ctx, every) {
			if err := pass(ctx); err != nil {
				a.Log.Error(failure, "error", err)
			}
		}
	})
}
