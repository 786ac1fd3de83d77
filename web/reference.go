package web

import (
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/web/internal/manual"
)

const referenceTitle = "API reference"

// reference is the specification as a manual, read once.
type reference struct {
	once   sync.Once
	manual manual.Manual
	err    error
}

func (r *reference) read(specification []byte) (manual.Manual, error) {
	r.once.Do(func() { r.manual, r.err = manual.Read(specification) })
	return r.manual, r.err
}

// The specification is part of the binary, so every console in a process has the same one.
var theReference reference

func (c *Console) referenceRoutes() []route {
	return []route{{get, "/reference", auth.ReadAggregates, func(r *request) error {
		m, err := theReference.read(c.Specification)
		if err != nil {
			return err
		}
		return r.page(http.StatusOK, referenceTitle, referenceBody(m))
	}, navEntry{"Help", referenceTitle, "book"}}}
}

// mountReference adds the same page for developers who have a key and no login.
func (c *Console) mountReference(e *echo.Echo, page []echo.MiddlewareFunc) {
	e.GET("/docs", func(e echo.Context) error {
		m, err := theReference.read(c.Specification)
		if err != nil {
			return err
		}
		return render(e, http.StatusOK, referenceAlone(soloFrame(e, referenceTitle), m))
	}, page...)
}
