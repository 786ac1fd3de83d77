package api

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

func (s *Server) accountRoutes() []route {
	return []route{
		{http.MethodGet, "/v1/tenant", s.getTenant},
		{http.MethodPatch, "/v1/tenant", s.updateTenant},
		{http.MethodGet, "/v1/plans", s.listPlans},
		{http.MethodGet, "/v1/users", s.listUsers},

		{http.MethodGet, "/v1/projects", s.listProjects},
		{http.MethodPost, "/v1/projects", s.createProject},
		{http.MethodGet, "/v1/projects/:project", s.getProject},
		{http.MethodPatch, "/v1/projects/:project", s.updateProject},

		{http.MethodGet, "/v1/keys", s.listKeys},
		{http.MethodPost, "/v1/keys", s.createKey},
		{http.MethodPost, "/v1/keys/:key/rotate", s.rotateKey},
		{http.MethodPost, "/v1/keys/:key/revoke", s.revokeKey},

		{http.MethodGet, "/v1/staff/tenants", s.listTenants},
		{http.MethodPost, "/v1/staff/tenants", s.createTenant},
		{http.MethodGet, "/v1/staff/tenants/:tenant", s.findTenant},
		{http.MethodPatch, "/v1/staff/tenants/:tenant", s.setTerms},
		{http.MethodGet, "/v1/staff/tenants/:tenant/users", s.listUsers},
		{http.MethodPost, "/v1/staff/tenants/:tenant/users", s.createUser},
		{http.MethodPatch, "/v1/staff/tenants/:tenant/users/:user", s.setRole},
		{http.MethodDelete, "/v1/staff/tenants/:tenant/users/:user", s.removeUser},
		{http.MethodPut, "/v1/staff/tenants/:tenant/users/:user/password", s.setPassword},
	}
}

// listed answers with a service's list as the one field of an object, or with its error.
func listed[T any](c echo.Context, field string) func([]T, error) error {
	return func(items []T, err error) error {
		return reply[map[string][]T](c, http.StatusOK)(map[string][]T{field: items}, err)
	}
}
