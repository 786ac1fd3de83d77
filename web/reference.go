package web

import "github.com/labstack/echo/v4"

func (c *Console) referenceRoutes() []route { return nil }

func (c *Console) mountReference(_ *echo.Echo, _ []echo.MiddlewareFunc) {}
