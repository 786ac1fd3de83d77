package app

import (
	"time"

	"peerlens/internal/engine"
	"peerlens/internal/fleet"
	"peerlens/internal/star"
	"peerlens/internal/store"
)

// Star returns the keeper of the star schema and its reference data.
func (a *App) Star() *star.Service {
	return &star.Service{DB: a.DB, Auth: a.Auth, Policies: a.Policies, Fleet: a.Fleet}
}

// BIAccess returns the switch of the login for BI tools.
func (c *Control) BIAccess() star.Access { return star.Access{Auth: c.Auth, Keys: c.Keys} }

func (a *App) starJobs() []store.Job {
	jobs := []store.Job{a.Fleet.Apart("star.sync", 10*time.Second, a.Star().SyncAt)}
	if a.Engine != nil {
		gateway := star.Gateway{Access: a.BIAccess(), Engine: a.Engine, EnginePassword: fleet.Password(a.Keys, engine.BIUser)}
		jobs = append(jobs, store.Job{Name: "star.gateway", Every: time.Second, Run: gateway.Run})
	}
	return jobs
}
