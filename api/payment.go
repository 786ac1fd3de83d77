package api

import "github.com/labstack/echo/v4"

func (s *Server) paymentRoutes() []route { return nil }

// mountStripeEvents adds the route that Stripe calls, which takes its signature in place of a key.
func (s *Server) mountStripeEvents(_ *echo.Echo) {}
