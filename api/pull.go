package api

import (
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/exports"
	"peerlens/internal/httpapi"
	"peerlens/internal/problem"
	"peerlens/query"
)

func (s *Server) pullRoutes() []route {
	return []route{{http.MethodGet, "/v1/projects/:project/analytics", s.pull}}
}

// pullRequest is a pull's query string.
type pullRequest struct {
	format string
	during query.Range
	csv    exports.CSVOptions
	page   int
	cursor string
}

func readPull(c echo.Context) (pullRequest, error) {
	r := pullRequest{format: "json", page: 1}
	err := echo.QueryParamsBinder(c).String("format", &r.format).
		String("period", &r.during.Period).String("from", &r.during.From).String("to", &r.during.To).String("timezone", &r.during.Timezone).
		Bool("raw", &r.csv.Raw).Bool("bom", &r.csv.BOM).Int("page", &r.page).String("cursor", &r.cursor).BindError()
	if bad, ok := errors.AsType[*echo.BindingError](err); ok {
		return r, problem.Invalid("%s is not valid: page is a number, and raw and bom are true or false.", bad.Field)
	}
	paged := c.QueryParam("page") != ""
	switch {
	case r.format != "csv" && r.format != "json":
		return r, problem.Invalid("format must be csv or json.")
	case r.format != "json" && (paged || r.cursor != ""):
		return r, problem.Invalid("page and cursor are for format=json; a file holds the whole range.")
	case paged && r.cursor != "":
		return r, problem.Invalid("Give either page or cursor, but not both.")
	}
	return r, httpapi.OnlyParameters(c, "format", "period", "from", "to", "timezone", "raw", "bom", "page", "cursor")
}

func (s *Server) pull(c echo.Context, p auth.Principal) error {
	ctx, project := c.Request().Context(), c.Param("project")
	r, err := readPull(c)
	switch {
	case err != nil:
		return s.Query.RefusePull(ctx, p, project, err)
	case r.cursor != "":
		return reply[*exports.Page](c, http.StatusOK)(s.Exports.PullNext(ctx, p, project, r.cursor))
	case r.format == "json":
		return reply[*exports.Page](c, http.StatusOK)(s.Exports.PullPage(ctx, p, project, r.during, r.page))
	}
	return s.Exports.PullCSV(ctx, p, project, r.during, r.csv, func(file exports.File) io.Writer {
		c.Response().Header().Set("X-Truncated", strconv.FormatBool(file.Truncated))
		c.Response().Header().Set("X-Total-Count", strconv.FormatInt(file.Total, 10))
		return httpapi.Download(c, file.Name, file.ContentType)
	})
}
