package app

import (
	"peerlens/internal/star"
	"peerlens/internal/store"
)

func (a *App) star() *star.Service {
	return &star.Service{DB: a.DB, Auth: a.Auth, Warehouse: a.Warehouse}
}

func (a *App) starJobs() []store.Job { return nil }
