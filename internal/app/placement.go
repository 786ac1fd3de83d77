package app

import "peerlens/internal/placement"

// Placements returns the service that adds placements and moves tenants.
func (a *App) Placements() *placement.Service {
	return &placement.Service{DB: a.DB, Auth: a.Auth, Plans: a.Plans, Fleet: a.Fleet, Pipeline: a.Pipeline, Query: a.Query}
}
