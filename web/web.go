// Package web is the console.
package web

import (
	"log/slog"

	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/exports"
	"peerlens/internal/tenancy"
	"peerlens/query"
)

// Console holds what the pages call.
type Console struct {
	Auth    *auth.Service
	Tenancy *tenancy.Service
	Query   *query.Service
	Exports *exports.Service
	Log     *slog.Logger
}

// Mount adds the console's routes.
func (c *Console) Mount(_ *echo.Echo) {}
