// Package placements knows which ClickHouse database holds each tenant's events, and connects to it.
//
// A placement is one such database, with all the tables, a loader and an index of seen ids of its own, so one that
// is down holds up no other. Sequence numbers come from one counter, so they stay distinct when a tenant moves.
// Package move has the operator's changes: adding a placement, and moving a tenant.
package placements

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
	"peerlens/internal/core/secrets"
	"peerlens/internal/warehouse/engine"
	"peerlens/internal/warehouse/writer"
)

// Config is what a Set works with.
type Config struct {
	DB   *store.DB
	Keys *secrets.Keyring
	Log  *slog.Logger
	// Installation is the id that each database is marked with.
	Installation string
	// Main is the writer's login at the placement Main, unless that has been removed.
	Main writer.Endpoint
	// Engine is nil unless the built-in engine holds Main.
	Engine *engine.Engine
}

// Set is the writer's connections to all placements. Each opens when it is first needed.
type Set struct {
	Config
	writers *Pool[*writer.Warehouse]
}

// Site is an open placement.
type Site struct {
	Placement string
	*writer.Warehouse
}

// New returns a set with nothing open yet.
func New(c Config) *Set {
	s := &Set{Config: c}
	s.writers = NewPool(s, s.connect)
	s.writers.writes = true
	return s
}

// Close closes the connections.
func (s *Set) Close() error { return s.writers.Close() }

// Open returns a placement, migrated and known to be this installation's.
func (s *Set) Open(ctx context.Context, placement string) (Site, error) {
	return s.At(ctx, store.Placed{Placement: placement})
}

// At is Open for a caller who has just read a project, which spares a look at the placement's row.
func (s *Set) At(ctx context.Context, at store.Placed) (Site, error) {
	w, err := s.writers.At(ctx, at)
	return Site{at.Placement, w}, err
}

// reachTimeout is how long a placement has to answer Reach.
const reachTimeout = 20 * time.Second

// Reach is Open for work that also serves other placements. It fails soon if this one does not answer.
func (s *Set) Reach(ctx context.Context, placement string) (Site, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	site, err := s.Open(ctx, placement)
	if err == nil {
		if err = site.Ping(ctx); err != nil {
			err = unreachable(err)
		}
	}
	return site, err
}

// OfTenant opens the placement that holds a tenant now.
func (s *Set) OfTenant(ctx context.Context, tenantID string) (Site, error) {
	tenant, err := store.FindTenant(ctx, s.DB, tenantID)
	if err != nil {
		return Site{}, err
	}
	return s.Open(ctx, tenant.Placement)
}

// Home opens the oldest shared placement. The operator's reference data is read from it.
func (s *Set) Home(ctx context.Context) (Site, error) {
	name, err := store.Get[string](ctx, s.DB, `SELECT name FROM placements WHERE ready AND isolation = $1 ORDER BY created_at, name LIMIT 1`, Logical)
	if err != nil {
		return Site{}, err
	}
	return s.Open(ctx, name)
}

// Each calls visit for every placement that may hold tenants, the oldest first. One that fails does not stop the others.
func (s *Set) Each(ctx context.Context, visit func(placement string) error) error {
	names, err := Names(ctx, s.DB)
	for _, name := range names {
		if failed := s.Suspect(ctx, name, visit(name)); failed != nil {
			err = errors.Join(err, fmt.Errorf("placement %s: %w", name, failed))
		}
	}
	return err
}

// connect takes a lease, since two servers that start together would both create and mark the database.
func (s *Set) connect(ctx context.Context, p Placement, l Logins) (w *writer.Warehouse, err error) {
	if w, err = writer.Open(ctx, l.Writer); err != nil {
		return nil, err
	}
	if lost := w.KeeperLost(); lost != nil {
		s.Log.Error("warehouse.read_only", "placement", p.Name, "error", lost)
	}
	ready, err := w.Migrated(ctx)
	switch {
	case err != nil:
	case ready && p.Bound:
		err = s.bind(ctx, p.Name, w)
	default:
		err = jobs.Exclusively(ctx, s.DB, "setup."+p.Name, func(ctx context.Context) error {
			if err := w.Migrate(ctx); err != nil {
				return err
			}
			return s.bind(ctx, p.Name, w)
		})
	}
	if err == nil {
		err = w.KeepSpareMarks(ctx)
	}
	if err != nil {
		database, _ := l.Writer.Database() // it has just been opened
		return nil, errors.Join(fmt.Errorf("database %s: %w", database, err), w.Close())
	}
	return w, nil
}

// Mark is what the database of a placement is marked with.
func (s *Set) Mark(placement string) string { return s.Installation + "/" + placement }

// bind refuses a database that is not this placement's, as when one command lacks --clickhouse.
// Events acknowledged into it would never be seen again.
func (s *Set) bind(ctx context.Context, name string, w *writer.Warehouse) error {
	p, err := Find(ctx, s.DB, name)
	if err != nil {
		return err
	}
	mark, err := w.Installation(ctx)
	switch {
	case err != nil:
		return err
	case mark == "" && !p.Bound:
		err = w.Claim(ctx, s.Mark(name))
	case mark != s.Mark(name) && name == Main:
		return errors.New("this ClickHouse database is not the one that the data folder belongs to; give every command the same --data and --clickhouse")
	case mark != s.Mark(name):
		return errors.New("this ClickHouse database is empty where it should not be, or belongs to another placement or installation")
	}
	if err == nil && !p.Bound {
		_, err = s.DB.Exec(ctx, `UPDATE placements SET bound = TRUE WHERE name = $1`, name)
	}
	return err
}
