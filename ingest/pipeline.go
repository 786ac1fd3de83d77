// Package ingest takes events in. Every way in goes through one Pipeline:
//
//	Begin → Add (validate, anonymise; all in memory) → Commit (bronze, then the batch ledger) → the loader → silver
//
// Commit returns only when both writes are synced. A batch that reached bronze but not the ledger was
// never acknowledged and is never loaded. With a buffer, Kafka stands in for bronze until the loader
// has moved the batch there.
//
// A feed's batch mixes the events of many tenants, and a row of bronze for each would hold one or two. So it is
// acknowledged once it is in the inbox, a table of the control database, and many such are then sorted and committed together.
package ingest

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"peerlens/ingest/internal/loader"
	"peerlens/internal/control/jobs"
	"peerlens/internal/control/policies"
	"peerlens/internal/control/ratelimit"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/privacy"
	"peerlens/internal/warehouse/kafka"
	"peerlens/internal/warehouse/placements"
)

// CommitBound is the longest time from the start of a request's batch until it is committed or never will be:
// the wait for a turn, the write, and a margin for reading its events.
const CommitBound = 2*commitTimeout + 6*time.Second

// Pipeline turns what senders wrote into stored events.
type Pipeline struct {
	db         *store.DB
	placements *placements.Set
	policies   *policies.Cache
	log        *slog.Logger
	loader     *loader.Loader
	buffer     *kafka.Buffer
	budget     budget
	refusals   refusals
	checking   *ratelimit.Turns
	queues     sync.Map // route → *queue
	directory  directory
	deposits   line[*deposit]
	// deposited has the parcels that this process has just put into the inbox, with their rows not compressed.
	deposited loader.Cache[*parcel]
}

// NewPipeline returns a pipeline that takes batches. They are loaded while some process calls Run.
func NewPipeline(f *placements.Set, p *policies.Cache) *Pipeline {
	return &Pipeline{
		db: f.DB, placements: f, policies: p, log: f.Log, loader: loader.New(f, p), checking: newTurns(runtime.GOMAXPROCS(0)),
		refusals: refusals{counts: map[refusedProject]map[privacy.Reject]int64{}}, deposits: newLine[*deposit](),
	}
}

// UseBuffer has live events go through Kafka whenever it takes them, or with nil never. It comes before any other call.
func (p *Pipeline) UseBuffer(b *kafka.Buffer) { p.buffer, p.loader.Buffer = b, b }

// TellLoads has the events of each load passed to loaded, just before reads begin to count them. Call it before Run.
func (p *Pipeline) TellLoads(loaded func(placement string, after, through uint64, events []*event.Event)) {
	p.loader.Loaded = loaded
}

// Run loads each placement's batches whenever this process holds its lease, and writes down refused requests, until ctx ends.
func (p *Pipeline) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { jobs.Job{Name: "refusals", Every: time.Second, Run: p.writeRefusals}.Repeat(ctx, p.log) })
	p.loader.Run(ctx, p.sortJob)
	group.Wait()
}

// Drain returns once everything committed so far can be queried.
func (p *Pipeline) Drain(ctx context.Context) error {
	return p.placements.Each(ctx, func(placement string) error { return loader.Wait(ctx, p.db, placement, false) })
}

// DrainPlacement is Drain for one placement whose lease the caller may hold.
// It returns holdings.ErrRepairing rather than wait for a repair, which needs that lease.
func (p *Pipeline) DrainPlacement(ctx context.Context, placement string) error {
	return loader.Wait(ctx, p.db, placement, true)
}

// Reprocess restores from bronze the events that silver has lost, and returns how many. It covers those that
// occurred from from to to, in one project or, with "", in all. They keep their sequence numbers,
// so nothing is billed or delivered again.
func (p *Pipeline) Reprocess(ctx context.Context, projectID string, from, to time.Time) (int, error) {
	return p.loader.Restore(ctx, loader.Restoration{ProjectID: projectID, From: from, To: to})
}

// Refill puts lost events back into silver.
type Refill = loader.Refill

// Refill starts one at a placement whose lease the caller holds.
func (p *Pipeline) Refill(site placements.Site) *Refill { return p.loader.Refill(site) }

// Advance readies a placement for rows from elsewhere, whose sequence numbers are at most through.
func (p *Pipeline) Advance(ctx context.Context, site placements.Site, through uint64) error {
	return p.loader.Advance(ctx, site, through)
}

// Adopt makes a placement drop the repeats of a tenant's rows, once they have been copied to it after Advance,
// or put back. With "" it does so for every tenant.
func (p *Pipeline) Adopt(ctx context.Context, site placements.Site, tenantID string, through uint64) error {
	return p.loader.Adopt(ctx, site, tenantID, through)
}
