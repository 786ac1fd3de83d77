package web

import "github.com/labstack/echo/v4"

func (c *Console) mountEmbed(_ *echo.Echo) {}
