package app

import (
	"context"
	"time"

	"peerlens/internal/rewrite"
	"peerlens/internal/store"
	"peerlens/internal/warehouse"
)

// newRewrite is where a further place that holds events' values joins, as one of Layers.
func (a *App) newRewrite() *rewrite.Service {
	return &rewrite.Service{
		DB: a.DB, Auth: a.Auth, Fleet: a.Fleet, Pipeline: a.Pipeline, Policies: a.Policies, Gold: a.Gold(),
		Layers: []rewrite.Layer{a.remakeExports},
	}
}

func (a *App) remakeExports(ctx context.Context, r warehouse.Rewrite) error {
	return a.Bulk.Remake(ctx, r.ProjectID, time.UnixMilli(r.During.From), time.UnixMilli(r.During.To))
}

func (a *App) rewriteJobs() []store.Job { return a.Rewrite.Jobs() }
