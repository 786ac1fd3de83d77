package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/internal/httpapi"
	"peerlens/query"
)

func (s *Server) questionRoutes() []route {
	return []route{{http.MethodPost, "/v1/projects/:project/query", s.ask}}
}

func (s *Server) ask(c echo.Context, p auth.Principal) error {
	ctx, project := c.Request().Context(), c.Param("project")
	question, err := httpapi.Decode[query.Question](c)
	if err != nil {
		return s.Query.RefuseQuestion(ctx, p, project, err)
	}
	return reply[*query.Answer](c, http.StatusOK)(s.Query.Ask(ctx, p, project, question))
}
