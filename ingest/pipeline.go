// Package ingest takes events in. Every way in goes through one Pipeline:
//
//	Begin → Add (validate, anonymise; all in memory) → Commit (bronze, then the batch ledger) → the loader → silver
//
// Commit returns only when both writes are synced. A batch that reached bronze but not the ledger was
// never acknowledged and is never loaded.
package ingest

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"peerlens/ingest/internal/loader"
	"peerlens/internal/policies"
	"peerlens/internal/secrets"
	"peerlens/internal/store"
	"peerlens/internal/warehouse"
)

// CommitBound is the longest time from the start of a request's batch until it is committed or never will be:
// the wait for a turn, the write, and a margin for reading its events.
const CommitBound = 2*commitTimeout + 6*time.Second

// Config is what a Pipeline works with.
type Config struct {
	DB        *store.DB
	Warehouse *warehouse.Warehouse
	Policies  *policies.Cache
	Keys      *secrets.Keyring
	Log       *slog.Logger
}

// Pipeline turns what senders wrote into stored events.
type Pipeline struct {
	Config
	loader  *loader.Loader
	waiting chan *Batch
}

// NewPipeline returns a pipeline. It takes batches while Run is running.
func NewPipeline(c Config) *Pipeline {
	return &Pipeline{Config: c, loader: loader.New(c.DB, c.Warehouse, c.Policies, c.Keys, c.Log), waiting: make(chan *Batch)}
}

// Run commits batches, and loads them whenever this process holds the loader's lease, until ctx ends.
func (p *Pipeline) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { p.commitAll(ctx) })
	p.DB.Work(ctx, p.Log, "loader", p.loader.Job())
	running.Wait()
}

// Drain returns once everything committed so far can be queried.
func (p *Pipeline) Drain(ctx context.Context) error { return loader.Wait(ctx, p.DB) }

// Reprocess restores from bronze the events that silver has lost, and returns how many. It covers those that
// occurred from from to to, in one project or, with "", in all. They keep their sequence numbers,
// so nothing is billed or delivered again.
func (p *Pipeline) Reprocess(ctx context.Context, projectID string, from, to time.Time) (int, error) {
	return p.loader.Restore(ctx, loader.Restoration{ProjectID: projectID, From: from, To: to})
}

// Exclusively runs work, which changes stored events, while no process restores or rewrites any. Loading goes on.
func (p *Pipeline) Exclusively(ctx context.Context, work func(context.Context) error) error {
	return p.loader.Exclusively(ctx, work)
}
