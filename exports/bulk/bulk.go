// Package bulk exports any range of a project's events in the background, as one file for each UTC day.
//
// An export is pinned to a sequence number and moves in steps, each of which is recorded in the control
// database: list the days that have rows, make one day's file, write the manifest. So it resumes after a
// restart, and tenants take turns. Its files stay in a Folder and are fetched by link, or go to a
// Destination, the tenant's S3 bucket. A daily destination gets one export a day, of what was stored since the last.
// If its format is Iceberg, that run ends with one commit to a table, and also replaces the days that have changed.
package bulk

import (
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"peerlens/auth"
	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
	"peerlens/internal/core/outbound"
	"peerlens/internal/core/plan"
	"peerlens/internal/core/secrets"
	"peerlens/query"
)

// Limits for one tenant. Daily runs count towards neither MaxRunning nor MaxStored.
const (
	MaxRunning      = 3
	MaxStored       = 20
	MaxDestinations = 10
)

const (
	// KeepFor is how long an export and its stored files last once it has ended.
	KeepFor = 7 * day
	// LinkLife is how long a link works.
	LinkLife = time.Hour

	day = 24 * time.Hour
	// workers is how many tenants' exports run at one time.
	workers = 4
)

// Service is what the API and the console call.
type Service struct {
	db     *store.DB
	auth   *auth.Service
	query  *query.Service
	plans  plan.Catalog
	keys   *secrets.Keyring
	guard  outbound.Guard
	folder Folder
	log    *slog.Logger

	transport *http.Transport
	wake      chan struct{}
	// busy holds the ids of the tenants that a worker is taking a step for.
	busy sync.Map
}

// New returns a service. Exports move only while its Jobs run.
func New(db *store.DB, authority *auth.Service, q *query.Service, plans plan.Catalog,
	keys *secrets.Keyring, guard outbound.Guard, folder Folder, log *slog.Logger,
) *Service {
	transport := guard.Transport()
	transport.ResponseHeaderTimeout = time.Minute
	return &Service{
		db: db, auth: authority, query: q, plans: plans, keys: keys, guard: guard, folder: folder, log: log,
		transport: transport, wake: make(chan struct{}, 1),
	}
}

// Jobs returns the background work.
func (s *Service) Jobs() []jobs.Job {
	family := []jobs.Job{
		{Name: "bulk.schedule", Every: time.Second, Run: s.schedule},
		{Name: "bulk.sweep", Every: time.Minute, Run: s.Sweep},
	}
	for i := range workers {
		family = append(family, jobs.Job{Name: fmt.Sprint("bulk.work.", i), Every: 2 * time.Second, Wake: s.wake, Run: s.work})
	}
	return family
}

func (s *Service) wakeWorker() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}
