package ingest

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/klauspost/compress/s2"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

// A pass costs much the same for a project with one event as with fifty. So the inbox is left to fill for a time that
// grows with the projects of the last pass, unless it holds a full one.
const (
	sortEvery                   = 100 * time.Millisecond
	restPerProject, longestRest = time.Millisecond, 2 * time.Second
	fullPassBytes, fullPassRows = maxInboxBytes / 2, 5000
	sortTimeout                 = time.Minute
)

// sortJob turns a placement's part of the inbox into batches.
func (p *Pipeline) sortJob(placement string) jobs.Job {
	q := newQueue(route{placement: placement})
	var due time.Time
	most := fullPassBytes
	return jobs.Job{Name: "inbox." + placement, Every: sortEvery, Run: func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, sortTimeout)
		defer cancel()
		parcels, full, err := p.nextPass(ctx, placement, most)
		if err != nil || len(parcels) == 0 || !full && time.Now().Before(due) && !p.quiet(parcels) {
			return err
		}
		projects, err := p.sort(ctx, q, parcels)
		// A pass may have failed for its size.
		if err != nil {
			most = max(most/2, fullPassBytes/64)
		} else {
			most = min(2*most, fullPassBytes)
		}
		if err == nil && sizeOf(parcels) >= fullPassBytes/8 {
			err = p.db.Settle(ctx)
		}
		due = time.Now().Add(min(time.Duration(projects)*restPerProject, longestRest))
		return store.UnlessOvertaken(p.placements.Suspect(ctx, placement, err))
	}}
}

// quiet reports whether the feed has paused, so that waiting would gather nothing.
func (p *Pipeline) quiet(parcels []*parcel) bool {
	return p.db.Now().Sub(parcels[len(parcels)-1].ReceivedAt.Time()) > 3*sortEvery
}

func (p *Pipeline) nextPass(ctx context.Context, placement string, most int) (parcels []*parcel, full bool, err error) {
	parcels, err = store.All[*parcel](ctx, p.db, `SELECT id, received_at, bytes FROM inbox WHERE placement = $1 ORDER BY id LIMIT $2`, placement, fullPassRows)
	bytes := 0
	for i, parcel := range parcels {
		if bytes += parcel.Bytes; bytes >= most {
			return parcels[:i+1], true, nil
		}
	}
	return parcels, len(parcels) == fullPassRows, err
}

// sort commits the parcels' events as batches of one project each, and deletes the parcels in the same transaction.
func (p *Pipeline) sort(ctx context.Context, q *queue, parcels []*parcel) (projects int, err error) {
	site, err := p.placements.Open(ctx, q.placement)
	if err == nil {
		err = site.Ping(ctx) // so that an outage does not have the same rows read over and over
	}
	if err != nil {
		return 0, err
	}
	byAge := func(a, b *parcel) int { return cmp.Compare(a.ReceivedAt, b.ReceivedAt) }
	s := sorting{Pipeline: p, piles: map[sortKey]*pile{}, end: slices.MaxFunc(parcels, byAge).ReceivedAt + 1}
	if err := s.readPlans(ctx, slices.MinFunc(parcels, byAge).ReceivedAt); err != nil {
		return 0, err
	}
	var ids []string
	for _, parcel := range parcels {
		if err := s.add(ctx, parcel.ID); err != nil {
			return 0, err
		}
		ids = append(ids, parcel.ID)
	}
	group, err := s.conformed(ctx)
	if err != nil {
		return 0, err
	}
	err = p.commit(ctx, q, func(context.Context) (placements.Site, error) { return site, nil }, group, func(tx *store.Tx, _ []writer.Batch) error {
		present, err := store.AllIn[string](ctx, tx, `SELECT id FROM inbox WHERE id IN`, ids)
		if err == nil && len(present) < len(ids) {
			return store.ErrOvertaken
		}
		for i := 0; err == nil && i < len(ids); i++ {
			err = tx.Put(ctx, `DELETE FROM inbox WHERE id = $1`, ids[i])
		}
		return err
	})
	for i := 0; err == nil && i < len(group); i++ {
		group[i].reportCommitted(ctx)
	}
	return len(group), err
}

// sorting is the batches of one pass.
type sorting struct {
	*Pipeline
	// plans has the times at which tenants have changed plan since the first parcel came, in order.
	plans map[string][]store.Time
	// end is after the last parcel came. A change of plan that plans lacks is no earlier.
	end   store.Time
	piles map[sortKey]*pile
	// inOrder has those and the full ones, in the order of their first events.
	inOrder []*pile
}

// pile is a batch whose events are still rows.
type pile struct {
	*Batch
	rows     []string
	rowBytes int
}

// sortKey is what the ledger and the bills count apart.
type sortKey struct {
	projectID      string
	hour, nextPlan store.Time
}

func (s *sorting) readPlans(ctx context.Context, after store.Time) error {
	changes, err := store.All[struct {
		TenantID string
		Since    store.Time
	}](ctx, s.db, `SELECT tenant_id, since FROM tenant_plans WHERE since > $1 ORDER BY since`, after)
	s.plans = map[string][]store.Time{}
	for _, c := range changes {
		s.plans[c.TenantID] = append(s.plans[c.TenantID], c.Since)
	}
	return err
}

// open returns a parcel of the inbox with its rows.
func (p *Pipeline) open(ctx context.Context, id string) (*parcel, error) {
	if held := p.deposited.Take(id); held != nil {
		return held, nil
	}
	stored, err := store.Get[parcel](ctx, p.db, `SELECT received_at, notes, packed FROM inbox WHERE id = $1`, id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, store.ErrOvertaken
	} else if err == nil {
		stored.rows, err = s2.Decode(nil, stored.Packed)
	}
	return &stored, err
}

func (s *sorting) add(ctx context.Context, id string) error {
	p, err := s.open(ctx, id)
	if err != nil {
		return err
	}
	// Nothing writes to the rows again.
	for rows := unsafe.String(unsafe.SliceData(p.rows), len(p.rows)); err == nil && rows != ""; {
		var row, projectID, tenantID string
		if row, projectID, tenantID, rows, err = cutRow(rows); err == nil {
			to := s.pileFor(tenantID, projectID, p.ReceivedAt)
			to.rows, to.rowBytes = append(to.rows, row), to.rowBytes+len(row)+eventOverhead
		}
	}
	if err != nil {
		return fmt.Errorf("%s in the inbox: %w", id, err)
	}
	for projectID, r := range p.Notes.V {
		b := s.pileFor(r.TenantID, projectID, p.ReceivedAt)
		b.removed = addCounts(b.removed, r.Removed)
		for i, reason := range r.Rejected {
			b.rejected[reason] += r.Counts[i]
		}
	}
	return nil
}

func (s *sorting) pileFor(tenantID, projectID string, received store.Time) *pile {
	key := sortKey{projectID: projectID, hour: received / store.Time(time.Hour.Milliseconds()), nextPlan: s.end}
	if i := slices.IndexFunc(s.plans[tenantID], func(since store.Time) bool { return since > received }); i >= 0 {
		key.nextPlan = s.plans[tenantID][i]
	}
	to := s.piles[key]
	if to == nil || to.rowBytes >= maxCommitBytes {
		key.projectID = strings.Clone(projectID) // so that it keeps no block of rows in memory
		to = &pile{Batch: s.batchOf(store.Project{ID: key.projectID, TenantID: strings.Clone(tenantID)}, received)}
		to.nextPlan, s.piles[key], s.inOrder = key.nextPlan, to, append(s.inOrder, to)
	}
	return to
}

// conformed applies the erasures and rotations that came while the events waited, and leaves out deleted projects.
func (s *sorting) conformed(ctx context.Context) (group []*Batch, err error) {
	ids := map[string]bool{}
	for _, b := range s.inOrder {
		ids[b.project.ID] = true
	}
	current, err := s.policies.CurrentOf(ctx, slices.Collect(maps.Keys(ids)))
	for _, b := range s.inOrder {
		if policy := current[b.project.ID]; policy != nil && err == nil {
			b.addRows(b.rows)
			b.rows = nil
			b.reportAnonymized(ctx)
			group, err = append(group, b.Batch), s.policies.Conform(ctx, policy, b.events)
		}
	}
	return group, err
}
