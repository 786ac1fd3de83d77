package ingest

import (
	_ "embed"
	"net/http"

	"github.com/labstack/echo/v4"
)

//go:embed tracker.js
var tracker []byte

func getTracker(c echo.Context) error {
	header := c.Response().Header()
	header.Set(echo.HeaderCacheControl, "public, max-age=3600")
	header.Set(echo.HeaderAccessControlAllowOrigin, "*") // for a script tag with an integrity attribute
	return c.Blob(http.StatusOK, "text/javascript; charset=utf-8", tracker)
}
