package app

import (
	"peerlens/internal/rewrite"
	"peerlens/internal/store"
)

// newRewrite is where a further place that holds events' values joins, as one of Layers.
func (a *App) newRewrite() *rewrite.Service {
	return &rewrite.Service{DB: a.DB, Auth: a.Auth, Warehouse: a.Warehouse, Pipeline: a.Pipeline, Policies: a.Policies, Gold: a.Gold()}
}

func (a *App) rewriteJobs() []store.Job { return a.Rewrite.Jobs() }
