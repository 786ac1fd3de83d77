// Package page is what the console's areas share: the request, frames, forms, views, errors and downloads.
package page

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/internal/control/store"
	"peerlens/internal/core/plan"
	"peerlens/internal/services"
	"peerlens/web/ui"
)

const (
	// ThemeCookie is set by the page's script.
	ThemeCookie = "peerlens_theme"
	// FrameKey keeps a signed-in user's frame in the echo context, for the error page.
	FrameKey = "web.frame"
)

// Services names the embedded set, whose own name would hide the method Set of echo.Context.
type Services = services.Set

// Handler answers a request. If it returns an error, the reader gets an error page.
type Handler func(*Request) error

// Request is a request to the console, with what a handler may call. Without a session, Principal and all below it are zero.
type Request struct {
	echo.Context
	Services
	Plans     plan.Catalog
	Log       *slog.Logger
	PublicURL string
	Ctx       context.Context
	Now       time.Time
	Principal auth.Principal
	User      auth.User
	// Tenant and Project are zero for staff. On a page outside any project, Project is the one that was last opened.
	Tenant  store.Tenant
	Project store.Project
	Frame   ui.Frame
}

// Embedded reports whether the page is inside another site's, for a scoped token. It then leads to no page of the console.
func (r *Request) Embedded() bool { return r.Principal.Role() == auth.RoleToken }

// Page answers with body inside the shell.
func (r *Request) Page(status int, title string, body templ.Component) error {
	if r.Frame.Title = title; r.Embedded() {
		return Render(r, status, within(ui.Embedded(r.Frame), body))
	}
	if r.takeRefusal(); r.Frame.Refusal == "" {
		r.Frame.Notice = r.TakeNotice()
	}
	return r.Whole(status, within(ui.Shell(r.Frame), body))
}

// Whole answers with a page that brings its own frame and may have forms.
func (r *Request) Whole(status int, page templ.Component) error {
	var html bytes.Buffer
	if err := page.Render(r.Request().Context(), &html); err != nil {
		return err
	}
	return r.HTMLBlob(status, r.markForms(html.Bytes()))
}

// ContentPolicy lets a page load and post to nothing but this server.
const ContentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Render writes nothing until the whole page is ready, so that a failure can still become an error page.
func Render(e echo.Context, status int, page templ.Component) error {
	var html bytes.Buffer
	if err := page.Render(e.Request().Context(), &html); err != nil {
		return err
	}
	return e.HTMLBlob(status, html.Bytes())
}

// Cookie returns the value of a cookie, or "" if it was not sent.
func Cookie(e echo.Context, name string) string {
	found, err := e.Cookie(name)
	if err != nil {
		return ""
	}
	return found.Value
}

// SoloFrame is the frame of a page that needs no session.
func SoloFrame(e echo.Context, title string) ui.Frame {
	return ui.Frame{Title: title, Theme: Cookie(e, ThemeCookie)}
}

// ProjectHas reports whether the tenant's plan includes a feature.
func ProjectHas(r *Request, f plan.Feature) bool {
	return r.Plans[r.Tenant.Plan].Require(f) == nil
}
