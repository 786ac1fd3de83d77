// Package demo invents a dozen travel businesses and their visitors, and sends what those do through the
// real ingest pipeline: first a history, then live traffic.
package demo

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"peerlens/auth"
	"peerlens/exports/bulk"
	"peerlens/exports/reports"
	"peerlens/ingest"
	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
	"peerlens/internal/ops/levels"
	"peerlens/internal/ops/star"
	"peerlens/internal/privacy"
	"peerlens/internal/tenant/registry"
	"peerlens/internal/tenant/tenancy"
)

const (
	batchSize = 10_000
	// senders is how many partners send their history at once.
	senders = 3
	// A live session starts every sessionSeconds.
	sessionSeconds = 4
	// oddityCount sizes the untidy part of the busiest partner's history.
	oddityCount = 180
)

// Demo fills an empty installation. Call Seed once, and then Flow.
type Demo struct {
	Auth     *auth.Service
	Tenancy  *tenancy.Service
	Pipeline *ingest.Pipeline
	Registry *registry.Service
	Star     *star.Service
	Bulk     *bulk.Service
	Reports  *reports.Service
	Levels   *levels.Service
	Log      *slog.Logger

	feeds []feed
	// platform is what the platform reports of its own services.
	platform feed
}

// feed is a partner's traffic and the project that takes it.
type feed struct {
	*traffic
	project store.Project
}

// Access is the way in to the busiest partner, and to the staff's pages.
type Access struct {
	tenancy.Created
	Partner, Email, Password string
	Staff                    []StaffLogin
}

// Seed makes the partners and their history, and returns once all of it can be queried.
// It refuses an installation that has any tenant.
func (d *Demo) Seed(ctx context.Context) (Access, error) {
	existing, err := d.Tenancy.ListTenants(ctx, auth.Command())
	if err != nil {
		return Access{}, err
	}
	if len(existing) > 0 {
		return Access{}, errors.New("this installation already has tenants, and the demo only fills an empty one")
	}
	now := time.Now()
	access, err := d.createPartners(ctx, now)
	if err != nil {
		return Access{}, err
	}
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(senders)
	for _, f := range d.feeds {
		group.Go(func() error { return d.sendHistory(sending, f) })
	}
	group.Go(func() error { return d.createPeople(sending, &access) })
	group.Go(func() error { return d.loadReference(sending, now) })
	group.Go(func() error { return d.seedPlatform(sending, now) })
	if err := group.Wait(); err != nil {
		return Access{}, err
	}
	if err := d.Pipeline.Drain(ctx); err != nil {
		return Access{}, err
	}
	return access, errors.Join(d.Levels.Check(ctx), d.leaveTraces(ctx))
}

// Flow sends live traffic until ctx ends. Every other new session is the busiest partner's.
func (d *Demo) Flow(ctx context.Context) {
	for tick := 0; ctx.Err() == nil; tick++ {
		now := time.Now()
		switch turn := tick / (2 * sessionSeconds); tick % (2 * sessionSeconds) {
		case 0:
			d.feeds[0].startSession(now)
		case sessionSeconds:
			d.feeds[1+turn%(len(d.feeds)-1)].startSession(now)
		}
		for _, f := range d.feeds {
			if err := d.send(ctx, f.project, f.due(now)); err != nil && ctx.Err() == nil {
				d.Log.Warn("demo.send", "error", err)
			}
		}
		if err := d.send(ctx, d.platform.project, d.platform.measurements(now.Add(-time.Second), time.Second)); err != nil && ctx.Err() == nil {
			d.Log.Warn("demo.send", "error", err)
		}
		jobs.Sleep(ctx, time.Until(now.Add(time.Second)))
	}
}

func (d *Demo) createPartners(ctx context.Context, now time.Time) (access Access, err error) {
	for i, p := range partners {
		created, err := d.Tenancy.CreateTenant(ctx, auth.Command(), tenancy.NewTenant{Name: p.name, Plan: p.plan})
		if err != nil {
			return Access{}, err
		}
		admin := auth.OnBehalfOf(created.TenantID, "demo")
		// All but the last allow training, which is enough for a set. An event keeps the choice under which it was stored.
		if i < len(partners)-1 {
			if _, err := d.Tenancy.UpdateTenant(ctx, admin, tenancy.TenantSettings{MLTraining: new(true)}); err != nil {
				return Access{}, err
			}
		}
		project, err := d.Tenancy.UpdateProject(ctx, admin, created.ProjectID, tenancy.ProjectSettings{Name: &p.domain})
		if err != nil {
			return Access{}, err
		}
		d.feeds = append(d.feeds, feed{newTraffic(i, now), project})
		if i == 0 {
			access = Access{Created: created, Partner: p.name}
		}
	}
	if d.feeds[0].project, err = d.setPolicy(ctx, d.feeds[0].project); err != nil {
		return Access{}, err
	}
	return access, nil
}

func (d *Demo) sendHistory(ctx context.Context, f feed) error {
	for events := range f.history() {
		if err := d.send(ctx, f.project, events); err != nil {
			return err
		}
	}
	if f.project.ID != d.feeds[0].project.ID {
		return nil
	}
	return d.send(ctx, f.project, f.oddities(f.end, oddityCount))
}

func (d *Demo) send(ctx context.Context, project store.Project, events []draft) error {
	for part := range slices.Chunk(events, batchSize) {
		batch, err := d.Pipeline.Begin(ctx, project, privacy.Origin{})
		if err != nil {
			return err
		}
		for _, e := range part {
			raw, err := json.Marshal(e)
			if err != nil {
				return err
			}
			// Some events are made to be rejected, and the ledger shows them.
			batch.Add(raw)
		}
		if err := batch.Commit(ctx); err != nil {
			return err
		}
	}
	return nil
}
