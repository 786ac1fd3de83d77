package ingest

import (
	"bytes"
	"net/http"

	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/internal/httpapi"
	"peerlens/internal/plan"
	"peerlens/internal/privacy"
	"peerlens/internal/problem"
)

// Server is capture over HTTP.
type Server struct {
	Pipeline *Pipeline
	Auth     *auth.Service
	Plans    plan.Catalog
	Geo      Geo

	rates  rates
	budget budget
}

// Mount adds the capture routes.
func (s *Server) Mount(e *echo.Echo) {
	e.POST("/v1/events", s.postEvents)
	e.OPTIONS("/v1/events", preflight)
}

// Verdict is the answer to a batch.
type Verdict struct {
	Accepted int         `json:"accepted"`
	Rejected []Rejection `json:"rejected"`
}

// Rejection is why the event at Index, from 0, was refused.
type Rejection struct {
	Index  int    `json:"index"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (s *Server) postEvents(c echo.Context) error {
	sender, err := s.sender(c, httpapi.Bearer(c.Request()))
	if err != nil {
		return err
	}
	loan := &loan{budget: &s.budget, tenantID: sender.TenantID()}
	defer loan.repay()
	body := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	if err := readBody(c.Request(), loan, body); err != nil {
		return err
	}
	events, err := splitEvents(body.Bytes())
	if err != nil {
		return err
	}
	if err := loan.grow(len(events) * eventOverhead); err != nil {
		return err
	}
	verdict, err := s.store(c.Request(), sender, events)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusAccepted, verdict)
}

// sender checks the key and, for a browser key, the page that it is used from.
func (s *Server) sender(c echo.Context, key string) (auth.Principal, error) {
	sender, err := s.Auth.Authenticate(c.Request().Context(), key)
	if err != nil {
		return sender, err
	}
	if sender.Role() == auth.RoleBrowser {
		origin := c.Request().Header.Get(echo.HeaderOrigin)
		if !sender.AllowsOrigin(origin) {
			return sender, problem.Forbidden("origin_not_allowed", "This browser key does not list the request's Origin.")
		}
		header := c.Response().Header()
		header.Set(echo.HeaderAccessControlAllowOrigin, origin)
		header.Set(echo.HeaderAccessControlExposeHeaders, echo.HeaderRetryAfter)
		header.Add(echo.HeaderVary, echo.HeaderOrigin)
	}
	return sender, sender.Require(auth.SendEvents)
}

// store runs one request's events through the pipeline.
func (s *Server) store(r *http.Request, sender auth.Principal, events [][]byte) (Verdict, error) {
	project, err := auth.Project(r.Context(), s.Pipeline.DB, sender, auth.SendEvents, sender.ProjectID())
	if err != nil {
		return Verdict{}, err
	}
	tenantPlan, err := s.Plans.Find(project.Plan)
	if err != nil {
		return Verdict{}, cannotStore(err)
	}
	origin := privacy.Origin{Surface: sender.Surface(), Browser: sender.Role() == auth.RoleBrowser, UserAgent: r.UserAgent()}
	if err := s.rates.take(project.TenantID, tenantPlan, origin.Browser, len(events)); err != nil {
		return Verdict{}, err
	}
	// With a write key the peer is the partner's server, whose country says nothing about the actor.
	if origin.Browser {
		origin.Geo = s.Geo.ofRequest(r)
	}
	batch, err := s.Pipeline.Begin(r.Context(), project, origin)
	if err != nil {
		return Verdict{}, err
	}
	verdict := Verdict{Rejected: []Rejection{}}
	for i, raw := range events {
		if reject := batch.Add(raw); reject != nil {
			verdict.Rejected = append(verdict.Rejected, Rejection{i, reject.Code, reject.Detail})
		}
	}
	verdict.Accepted = batch.Accepted()
	return verdict, batch.Commit(r.Context())
}

// preflight lets any page ask, since a preflight carries no key. The request itself is checked against the key's origins.
func preflight(c echo.Context) error {
	header := c.Response().Header()
	header.Set(echo.HeaderAccessControlAllowOrigin, "*")
	header.Set(echo.HeaderAccessControlAllowMethods, http.MethodPost)
	header.Set(echo.HeaderAccessControlAllowHeaders, "Authorization, Content-Type, Content-Encoding")
	header.Set(echo.HeaderAccessControlMaxAge, "86400")
	return c.NoContent(http.StatusNoContent)
}
