package app

import (
	"net/http"
	"slices"
	"time"

	"peerlens/ingest"
	"peerlens/internal/control/slo"
	"peerlens/internal/core/httpapi"
)

// callerPatience is how long a caller must have waited for its hanging up to count against the service.
const callerPatience = 5 * time.Second

var questionRoutes = []string{
	"/v1/projects/:project/query", "/v1/projects/:project/funnel", "/v1/projects/:project/retention",
	"/v1/projects/:project/paths", "/v1/projects/:project/explain", "/v1/projects/:project/dashboards/:dashboard/answers",
	"/v1/projects/:project/experiment", "/v1/projects/:project/experiments/:experiment/results",
	"/v1/projects/:project/totals", "/v1/projects/:project/benchmarks", "/v1/projects/:project/benchmarks/series",
}

// startLevels comes before all that is measured starts, so that its last write follows their end.
func (a *App) startLevels() {
	a.Levels = slo.NewRecorder(a.DB, a.Log)
	a.Pipeline.MeasureFreshness(a.Levels)
	a.Go(a.Levels.Run)
}

// measure counts a request towards the service levels. A 4xx is left out, or anyone could raise them without a key.
func (a *App) measure(r httpapi.Answered) {
	failed := r.Status >= http.StatusInternalServerError
	switch {
	case r.Method == http.MethodOptions, !failed && r.Status >= http.StatusMultipleChoices:
	case failed && r.Abandoned && r.Took < callerPatience:
	case ingest.Captures(r.Route):
		a.Levels.Record(slo.Capture, r.Took, !failed)
	case slices.Contains(questionRoutes, r.Route):
		a.Levels.Record(slo.Questions, r.Took, !failed)
	}
}
