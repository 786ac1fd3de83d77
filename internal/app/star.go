package app

import (
	"peerlens/internal/star"
	"peerlens/internal/store"
)

func (a *App) star() *star.Service { return &star.Service{} }

func (a *App) starJobs() []store.Job { return nil }
