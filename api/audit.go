package api

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/internal/audit"
	"peerlens/internal/problem"
)

func (s *Server) auditRoutes() []route {
	return []route{{http.MethodGet, "/v1/audit", s.listAudit}}
}

func (s *Server) listAudit(c echo.Context, p auth.Principal) error {
	q := auth.AuditQuery{TenantID: c.QueryParam("tenant")}
	for name, value := range map[string]*int64{"before": &q.Before, "limit": &q.Limit} {
		if text := c.QueryParam(name); text != "" {
			var err error
			if *value, err = strconv.ParseInt(text, 10, 64); err != nil || *value < 1 {
				return problem.Invalid("The parameter %s must be a whole number above 0.", name)
			}
		}
	}
	return reply[audit.Page](c, http.StatusOK)(s.Auth.AuditEntries(c.Request().Context(), p, q))
}
