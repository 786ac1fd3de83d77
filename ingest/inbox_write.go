package ingest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/ledger"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
	"peerlens/internal/privacy"
)

// A placement's part of the inbox takes no more once its events would have this size in memory, or it has a row of this age. That bounds the control
// database in an outage, and how far a tenant can pass its cap, which does not count the events there.
const (
	maxInboxBytes = 384 << 20
	maxInboxAge   = time.Minute
)

var errInboxFull = errors.New("the inbox is full, since a placement is slow or down")

// parcel is a row of the inbox: the events of one mixed batch that go to one placement.
type parcel struct {
	ID, Placement string
	ReceivedAt    store.Time
	Events, Bytes int
	Notes         store.JSON[map[string]*remark]
	// Packed is rows, compressed.
	Packed []byte
	rows   []byte
}

// remark is what the ledger counts for a project besides its accepted events.
type remark struct {
	TenantID string           `json:"tenant_id"`
	Rejected []privacy.Reject `json:"rejected,omitempty"`
	Counts   []int64          `json:"counts,omitempty"`
	Removed  map[string]int   `json:"removed,omitempty"`
}

// deposit is what one mixed batch writes to the control database.
type deposit struct {
	// known is the number of the last change to a tenant that the batch has followed.
	known    int64
	received store.Time
	portions []portion
	parcels  []*parcel
	// rowBytes is the size of all rows, most of which go to the first parcel as a rule.
	rowBytes int
	strays   map[privacy.Reject]int64
	done     chan error
}

func (d *deposit) size() int { return sizeOf(d.parcels) }

func sizeOf(parcels []*parcel) (size int) {
	for _, p := range parcels {
		size += p.Bytes
	}
	return size
}

func (d *deposit) add(e entry, row []byte) {
	project := e.to.project
	at := slices.IndexFunc(d.parcels, func(p *parcel) bool { return p.Placement == project.Placement })
	if at < 0 {
		at, d.parcels = len(d.parcels), append(d.parcels, &parcel{ID: timedID(), Placement: project.Placement, ReceivedAt: d.received})
		d.parcels[at].Notes.V, d.parcels[at].rows = map[string]*remark{}, make([]byte, 0, d.rowBytes)
		d.rowBytes = 0
	}
	p := d.parcels[at]
	if e.reject == nil {
		if p.rows, p.Events, p.Bytes = append(p.rows, row...), p.Events+1, p.Bytes+len(row)+eventOverhead; e.to.removed == nil {
			return
		}
	}
	r := p.Notes.V[project.ID]
	if r == nil {
		r = &remark{TenantID: project.TenantID, Removed: e.to.removed}
		p.Notes.V[project.ID] = r
	}
	if e.reject == nil {
		return
	}
	if last := len(r.Rejected) - 1; last >= 0 && r.Rejected[last] == *e.reject {
		r.Counts[last]++
	} else {
		r.Rejected, r.Counts, p.Bytes = append(r.Rejected, *e.reject), append(r.Counts, 1), p.Bytes+eventOverhead
	}
}

// InboxSince returns the earlier of a time and that at which the oldest event in the inbox came.
func InboxSince(ctx context.Context, q store.Querier, latest store.Time) (store.Time, error) {
	return store.Get[store.Time](ctx, q, `SELECT coalesce(min(received_at), $1) FROM inbox WHERE received_at < $1`, latest)
}

func (p *Pipeline) awaitRoom(ctx context.Context, placement string) error {
	return jobs.Poll(ctx, 20*time.Millisecond, func() (bool, error) {
		now := store.At(p.db.Now())
		held, err := store.Get[parcel](ctx, p.db, `SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) AS bytes, coalesce(min(received_at), $2) AS received_at
			FROM inbox WHERE placement = $1`, placement, now)
		if deadline, _ := ctx.Deadline(); held.Bytes >= maxInboxBytes || now.Time().Sub(held.ReceivedAt.Time()) > maxInboxAge {
			if time.Until(deadline) < commitTimeout/2 {
				return false, errInboxFull
			}
			return false, nil
		}
		return true, err
	})
}

// deposit returns nil once d is on disk.
func (p *Pipeline) deposit(ctx context.Context, d *deposit) error {
	if len(d.parcels)+len(d.strays) == 0 {
		return nil
	}
	for _, parcel := range d.parcels {
		buffer := borrow(s2.MaxEncodedLen(len(parcel.rows)))
		parcel.Packed = bytes.Clone(s2.Encode(buffer.AvailableBuffer(), parcel.rows)) //nolint:staticcheck // its successor takes no block over 8 MB
		recycle(buffer)
		p.deposited.Put(parcel.ID, parcel, cap(parcel.rows)+len(parcel.Packed))
	}
	if err := p.deposits.join(ctx, d, p.writeDeposits); err != nil {
		return err
	}
	if err := <-d.done; err != nil {
		return err
	}
	for reason, n := range d.strays {
		rejectedEvents.WithLabelValues(reason.Code).Add(float64(n))
		p.log.InfoContext(ctx, "tracking.event.dropped", "code", reason.Code, "count", n)
	}
	return nil
}

// writeDeposits tells each of a group how it went. One with a tenant that has moved fails alone.
func (p *Pipeline) writeDeposits(ctx context.Context, group []*deposit, _ int) {
	outcomes := make([]error, len(group))
	err := func() (err error) {
		defer problem.Recover(&err)
		return p.db.Tx(ctx, func(tx *store.Tx) error {
			for i, d := range group {
				err := d.requirePlaced(ctx, tx)
				if moved, ok := errors.AsType[movedError](err); ok {
					outcomes[i], err = beingMoved(moved.tenantID), nil
				} else if err == nil {
					err = p.insert(ctx, tx, d)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}()
	for i, d := range group {
		if err != nil {
			outcomes[i] = cannotStore(err)
		}
		d.done <- outcomes[i]
	}
}

// requirePlaced looks again at those of the tenants that have changed while the events were read.
func (d *deposit) requirePlaced(ctx context.Context, tx *store.Tx) error {
	changes, err := changesAfter(ctx, tx, d.known)
	if err != nil || len(changes) == 0 {
		return err
	}
	changed := map[string]bool{}
	for _, c := range changes {
		changed[c.TenantID] = true
	}
	for _, part := range d.portions {
		if t := part.project; changed[t.TenantID] && !part.direct() {
			if err := requirePlaced(ctx, tx, t.Placement, []string{t.TenantID}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Pipeline) insert(ctx context.Context, tx *store.Tx, d *deposit) error {
	for _, parcel := range d.parcels {
		if err := tx.Put(ctx, `INSERT INTO inbox (id, placement, received_at, events, bytes, notes, packed) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			parcel.ID, parcel.Placement, parcel.ReceivedAt, parcel.Events, parcel.Bytes, parcel.Notes, parcel.Packed); err != nil {
			return err
		}
	}
	tally := ledger.Tally{}
	for reason, n := range d.strays {
		tally.Add("", "", d.received, ledger.Received, n)
		tally.Add("", "", d.received, ledger.Rejected+reason.Code, n)
	}
	return tally.Write(ctx, tx)
}
