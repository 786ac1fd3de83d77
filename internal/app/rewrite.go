package app

import (
	"peerlens/internal/rewrite"
	"peerlens/internal/store"
)

func (a *App) newRewrite() *rewrite.Service { return &rewrite.Service{} }

func (a *App) rewriteJobs() []store.Job { return nil }
