package api

import "github.com/labstack/echo/v4"

func (s *Server) bulkRoutes() []route { return nil }

// mountBulkFiles adds the routes that take a link in place of a key.
func (s *Server) mountBulkFiles(_ *echo.Echo) {}
