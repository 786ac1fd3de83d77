package ingest

import (
	"context"
	"fmt"
	"time"

	"peerlens/internal/ledger"
	"peerlens/internal/problem"
	"peerlens/internal/sighting"
	"peerlens/internal/store"
	"peerlens/internal/warehouse"
)

const (
	// commitTimeout bounds the wait for a turn, and then the write.
	commitTimeout = 12 * time.Second
	// maxCommitBytes stops a commit from gathering more batches.
	maxCommitBytes = 32 << 20
)

func cannotStore(cause error) error {
	return problem.Unavailable(cause, "Events cannot be stored right now. Send the same batch again; repeats count once.")
}

// commitAll gives all the batches that are waiting one write, so a sync is shared and nobody waits for a timer.
func (p *Pipeline) commitAll(ctx context.Context) {
	watcher := sighting.NewWatcher()
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-p.waiting:
			group := p.gather(first)
			err := p.commit(ctx, watcher, group)
			if err != nil {
				watcher.Reset()
				err = cannotStore(err)
			}
			for _, b := range group {
				b.done <- err
			}
		}
	}
}

func (p *Pipeline) gather(first *Batch) []*Batch {
	group := []*Batch{first}
	for size := first.bytes; size < maxCommitBytes; {
		select {
		case b := <-p.waiting:
			group, size = append(group, b), size+b.bytes
		default:
			return group
		}
	}
	return group
}

func (p *Pipeline) commit(ctx context.Context, watcher *sighting.Watcher, group []*Batch) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	notes, err := p.takeNotes(ctx, watcher, group)
	if err != nil {
		return err
	}
	rows, sizes := bronzeRows(group)
	if len(rows) > 0 {
		if err := p.Warehouse.AppendBronze(ctx, rows); err != nil {
			return err
		}
	}
	for i, row := range rows {
		p.loader.Fresh.Put(row.ID, row.Events, sizes[i])
	}
	return p.DB.Tx(ctx, func(tx *store.Tx) error {
		for i, row := range rows {
			if _, err := tx.Exec(ctx, `INSERT INTO batches (id, tenant_id, project_id, received_at, events, bytes)
				VALUES ($1, $2, $3, $4, $5, $6)`, row.ID, row.TenantID, row.ProjectID, row.ReceivedAt, len(row.Events), sizes[i]); err != nil {
				return err
			}
		}
		if err := tallyOf(group).Write(ctx, tx); err != nil {
			return err
		}
		return writeNotes(ctx, tx, watcher, notes)
	})
}

// bronzeRows joins the batches of each project and hour, the unit of the ledger, and returns each row's size in memory.
func bronzeRows(group []*Batch) (rows []warehouse.Batch, sizes []int) {
	type slot struct {
		projectID string
		hour      time.Time
	}
	places := map[slot]int{}
	for _, b := range group {
		if len(b.events) == 0 {
			continue
		}
		s := slot{b.project.ID, b.received.Time().Truncate(time.Hour)}
		i, ok := places[s]
		if !ok {
			i, places[s] = len(rows), len(rows)
			// Ids sort by time, so batches are loaded in the order that they were acknowledged.
			id := store.NewID(fmt.Sprintf("%016x", time.Now().UnixNano()))
			rows = append(rows, warehouse.Batch{ID: id, TenantID: b.project.TenantID, ProjectID: b.project.ID, ReceivedAt: int64(b.received)})
			sizes = append(sizes, 0)
		}
		b.receipt = Receipt{row: rows[i].ID, first: len(rows[i].Events), Events: len(b.events)}
		for _, e := range b.events {
			e.Seq = uint64(len(rows[i].Events))
			rows[i].Events = append(rows[i].Events, e)
		}
		sizes[i] += b.bytes
	}
	return rows, sizes
}

func tallyOf(group []*Batch) ledger.Tally {
	tally := ledger.Tally{}
	for _, b := range group {
		add := func(counter string, n int64) { tally.Add(b.project.TenantID, b.project.ID, b.received, counter, n) }
		add(ledger.Received, int64(len(b.events)))
		for reason, n := range b.rejected {
			add(ledger.Received, n)
			add(ledger.Rejected+reason.Code, n)
		}
		for kind, n := range b.capture.Removed() {
			add(ledger.Removed+kind, int64(n))
		}
	}
	return tally
}
