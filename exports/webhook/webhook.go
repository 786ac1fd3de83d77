// Package webhook posts a project's events to its endpoints: signed, in order, and at least once.
//
// An endpoint is a cursor over the loader's sequence numbers. A worker cuts the next stretch into a batch,
// which is a row with an id and a range, and tries it until it is delivered or dropped. Each attempt reads
// the events again through package query, so no event is kept here and a backlog costs nothing.
//
// An endpoint has four lanes, each in its own order: live, notice, resend and replay. They take turns,
// so one request is in flight, and a batch that fails holds back only its own lane.
//
// Cutting a batch compares and swaps the cursor, and starting or ending an attempt the batch's count of
// attempts. A worker that stalled past its lease can repeat one request, and can change nothing.
package webhook

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"peerlens/auth"
	"peerlens/internal/audit"
	"peerlens/internal/levels"
	"peerlens/internal/outbound"
	"peerlens/internal/plan"
	"peerlens/internal/ratelimit"
	"peerlens/internal/secrets"
	"peerlens/internal/store"
	"peerlens/query"
)

// The limits that users are told of.
const (
	// MaxEndpoints is how many endpoints a project may have.
	MaxEndpoints = 10
	// MaxBatchEvents and MaxBatchBytes bound a batch when it is cut.
	MaxBatchEvents = 1000
	MaxBatchBytes  = 1_000_000

	requestTimeout = 15 * time.Second
	retryFor       = 24 * time.Hour
	keepFor        = 30 * 24 * time.Hour
	testsPerMinute = 30
)

// Config is what a Service needs.
type Config struct {
	DB     *store.DB
	Auth   *auth.Service
	Query  *query.Service
	Keys   *secrets.Keyring
	Plans  plan.Catalog
	Guard  outbound.Guard
	Log    *slog.Logger
	Levels *levels.Recorder
}

// Service manages endpoints, and its Jobs deliver to them.
type Service struct {
	Config
	client *http.Client
	tests  *ratelimit.Window
}

// New returns a service, which delivers nothing until its Jobs run.
func New(c Config) *Service {
	tests := &ratelimit.Window{DB: c.DB, Name: "webhook-tests", Limit: testsPerMinute, Span: time.Minute}
	return &Service{Config: c, client: c.Guard.Client(requestTimeout), tests: tests}
}

// Jobs are the delivery, and the removal of old records.
func (s *Service) Jobs() []store.Job {
	return []store.Job{
		{Name: "webhook.deliver", Every: tick, Run: s.dispatch},
		{Name: "webhook.prune", Every: time.Minute, Run: s.prune},
	}
}

// change runs an audited change to an endpoint that the caller named.
func change[T any](ctx context.Context, s *Service, p auth.Principal, action, projectID, id string,
	apply func(*store.Tx, endpoint, *audit.Record) (T, error),
) (T, error) {
	return auth.ChangeProject(ctx, s.Auth, p, auth.Configure, action, projectID, func(tx *store.Tx, project store.Project, r *audit.Record) (none T, err error) {
		// This locks the row, so that what is read next stays true.
		if _, err := tx.Exec(ctx, `UPDATE webhooks SET paused = paused WHERE id = $1 AND project_id = $2`, id, project.ID); err != nil {
			return none, err
		}
		e, err := findEndpoint(ctx, tx, p, project.ID, id)
		if err != nil {
			return none, err
		}
		r.Detail["webhook"] = e.ID
		return apply(tx, e, r)
	})
}

// look runs an audited read about an endpoint that the caller named.
func look[T any](ctx context.Context, s *Service, p auth.Principal, action, projectID, id string, read func(endpoint) (T, error)) (none T, err error) {
	project, err := s.Auth.AllowProject(ctx, p, auth.Configure, action, projectID)
	if err != nil {
		return none, err
	}
	return auth.Read(ctx, s.Auth, p, auth.Configure, action, func(r *audit.Record) (T, error) {
		r.ProjectID = project.ID
		e, err := findEndpoint(ctx, s.DB, p, project.ID, id)
		if err != nil {
			return none, err
		}
		r.Detail["webhook"] = e.ID
		return read(e)
	})
}

func (s *Service) requirePlan(name string) error { return s.Plans[name].Require(plan.Webhooks) }
