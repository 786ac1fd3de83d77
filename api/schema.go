package api

import (
	"encoding/json"
	"net/http"

	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/internal/httpapi"
	"peerlens/internal/registry"
)

func (s *Server) schemaRoutes() []route {
	return []route{
		{http.MethodPut, "/v1/projects/:project/schemas/:event_name/:version", s.putSchema},
		{http.MethodGet, "/v1/projects/:project/mask-rules", s.getRules},
		{http.MethodPut, "/v1/projects/:project/mask-rules", s.putRules},
	}
}

func (s *Server) putSchema(c echo.Context, p auth.Principal) error {
	document, err := httpapi.Decode[json.RawMessage](c)
	if err != nil {
		return err
	}
	draft := registry.Draft{EventName: c.Param("event_name"), Version: c.Param("version"), Document: document}
	return reply[registry.Draft](c, http.StatusOK)(s.Registry.PutSchema(c.Request().Context(), p, c.Param("project"), draft))
}

func (s *Server) getRules(c echo.Context, p auth.Principal) error {
	return reply[registry.RuleSet](c, http.StatusOK)(s.Registry.Rules(c.Request().Context(), p, c.Param("project")))
}

func (s *Server) putRules(c echo.Context, p auth.Principal) error {
	// A whole set is decoded, so that what GET answers can be edited and sent back.
	body, err := httpapi.Decode[registry.RuleSet](c)
	if err != nil {
		return err
	}
	return reply[registry.RuleSet](c, http.StatusOK)(s.Registry.SetRules(c.Request().Context(), p, c.Param("project"), body.Rules))
}
