package web

import "github.com/labstack/echo/v4"

func (c *Console) memberRoutes() []route { return nil }

// mountSignIn adds the pages that need no session.
func (c *Console) mountSignIn(e *echo.Echo, page []echo.MiddlewareFunc) {
	e.GET("/login", showLogin, page...)
	e.POST("/login", c.login, page...)
	e.GET(loginCodePath, showLoginCode, page...)
	e.POST(loginCodePath, c.loginCode, page...)
	e.POST("/logout", c.logout, page...)
}
