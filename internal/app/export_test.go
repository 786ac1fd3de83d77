package app

import "github.com/labstack/echo/v4"

// Routes returns the routes of the router that is listening at URL.
func (s *Server) Routes() []*echo.Route { return s.servers[0].Handler.(*echo.Echo).Routes() }
