package purge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"peerlens/internal/control/review"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/internal/warehouse/holdings"
	"peerlens/internal/warehouse/kafka"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

// Pass is one step of one kind's work at a placement, under its lease.
type Pass struct {
	Site placements.Site
	// Tasks are one project's, the oldest first. There is only one unless their kind is Shared.
	Tasks []Task

	turn    *turn
	kind    Kind
	touched []Touch
}

// Touch has the derived stores refreshed at the end of the pass, even if it fails. Call it before the tables change.
func (p *Pass) Touch(t Touch) { p.touched = append(p.touched, t) }

// Refresh brings the derived stores in line with what has been touched. The end of a pass does so too.
func (p *Pass) Refresh(ctx context.Context) error {
	for i := 0; len(p.touched) > 0 && i < len(p.turn.derived); i++ {
		if err := p.turn.derived[i](ctx, p.Site, p.touched); err != nil {
			return err
		}
	}
	p.touched = nil
	return nil
}

// Reviewed returns a rewrite that also has the keys which it removes taken off the project's review list.
func (p *Pass) Reviewed(ctx context.Context, r writer.Rewrite) writer.Rewrite {
	doubter, edit := &review.Doubter{DB: p.turn.db, ProjectID: r.ProjectID}, r.Edit
	r.Edit = func(e *event.Event) (bool, error) {
		old := *e
		keep, err := edit(e)
		if err == nil && (!keep || e.Name != old.Name || e.Attributes != old.Attributes || e.Context != old.Context || e.Filters != old.Filters) {
			err = doubter.Doubt(ctx, &old)
		}
		return keep, err
	}
	return r
}

// settleReview settles every doubt at the placement, so also those of a pass that was cut off.
func (p *Pass) settleReview(ctx context.Context) error {
	projects, err := review.Doubted(ctx, p.turn.db, p.Site.Placement)
	for i := 0; err == nil && i < len(projects); i++ {
		err = review.Settle(ctx, p.turn.db, projects[i].ID, func(names, texts []string, each func(*event.Event) bool) (bool, error) {
			return p.Site.SearchDocuments(ctx, projects[i].TenantID, projects[i].ID, names, texts, each)
		})
	}
	return err
}

// Shed deletes the broken parts that may hold events which this pass must take off the disk, since nothing can change
// them. They may hold the only copy of other events, so nothing else deletes them.
func (p *Pass) Shed(ctx context.Context, concerns func(holdings.Holder) bool) error {
	parts, err := p.turn.keeper().Parts(ctx)
	for _, part := range parts {
		if err == nil && !part.Pending() && slices.ContainsFunc(part.Holders.V, concerns) {
			err = p.turn.keeper().Drop(ctx, part, p.kind.Name+" "+p.Tasks[0].Subject)
		}
	}
	return err
}

// RedoOthers has the placement's tasks of other kinds make their change again, even one that has paused for this pass.
// A part that broke may have missed the change, or have been replaced by the older ones that it was made from.
func (p *Pass) RedoOthers(ctx context.Context) error {
	_, err := p.turn.db.Exec(ctx, `UPDATE purges SET status = 'running', detail = '', round = round + 1
		WHERE status IN ('running', 'purging') AND kind <> $2 AND (placement = $1
		OR project_id IN (SELECT p.id FROM projects p JOIN tenants t ON t.id = p.tenant_id WHERE t.placement = $1))`, p.Site.Placement, p.kind.Name)
	return err
}

// Pause lets urgent tasks go first. Long work calls it between steps, when no mutation is under way
// and it holds no event that it has yet to write back.
func (p *Pass) Pause(ctx context.Context) {
	if !p.kind.Urgent {
		p.turn.pause(ctx)
	}
}

// AwaitBuffer returns a Wait while Kafka can still serve what was written for this placement before a time.
func (p *Pass) AwaitBuffer(ctx context.Context, before time.Time) error {
	cleared, err := kafka.Cleared(ctx, p.turn.db, p.Site.Placement, before)
	if err == nil && !cleared {
		return Wait{Reason: awaitsBuffer}
	}
	return err
}

// End ends a task, in one transaction with the closing of its record.
func (p *Pass) End(ctx context.Context, t Task, record func(*store.Tx) error) error {
	return p.turn.db.Tx(ctx, func(tx *store.Tx) error {
		if err := store.Swap(ctx, tx, `DELETE FROM purges`+same, t.key()...); err != nil {
			return err
		}
		return record(tx)
	})
}

// change takes the tasks as far as the wait for the disk.
func (p *Pass) change(ctx context.Context) error {
	p.turn.scrubbed = false
	if err := p.mark(ctx, Running, Wait{}, nil, p.Tasks...); err != nil {
		return err
	}
	// A part that is detached now escapes the change, even if it is back by the next look.
	_, unsure := p.turn.purged(ctx)
	outcome := p.kind.Change(ctx, p)
	if err := p.Refresh(ctx); err != nil {
		return errors.Join(err, outcome)
	}
	if errors.Is(outcome, holdings.ErrRepairing) {
		outcome = Wait{Reason: awaitsRepair}
	}
	if wait, ok := errors.AsType[Wait](outcome); ok {
		return p.mark(ctx, Running, wait, nil, p.Tasks...)
	}
	if refusal, ok := errors.AsType[*problem.Error](outcome); ok && refusal.Status < http.StatusInternalServerError && p.kind.Fail != nil {
		return p.End(ctx, p.Tasks[0], func(tx *store.Tx) error { return p.kind.Fail(ctx, tx, p.Tasks[0], refusal) })
	}
	if outcome != nil {
		return outcome
	}
	if p.kind.Forgets {
		if err := p.settleReview(ctx); err != nil {
			return err
		}
	}
	replaced, err := p.Site.ReplacedParts(ctx)
	if err != nil {
		return err
	}
	if err := p.mark(ctx, Purging, Wait{Reason: awaitsEngine}, replaced, p.Tasks...); err != nil || p.kind.Mends || !errors.Is(unsure, writer.ErrDetached) {
		return err
	}
	return p.mark(ctx, Running, Wait{Reason: awaitsOperator}, nil, p.Tasks...)
}

// finish ends a task whose replaced parts have left the disk, if its kind agrees.
func (p *Pass) finish(ctx context.Context, t Task) error {
	if p.kind.Forgets && !p.turn.scrubbed {
		if err := p.turn.db.Scrub(ctx); err != nil {
			return err
		}
		p.turn.scrubbed = true
	}
	if p.kind.Finish == nil {
		return p.End(ctx, t, func(*store.Tx) error { return nil })
	}
	err := p.kind.Finish(ctx, p, t)
	if wait, ok := errors.AsType[Wait](err); ok {
		return p.mark(ctx, Purging, wait, nil, t)
	}
	if errors.Is(err, ErrAgain) {
		return p.mark(ctx, Running, Wait{}, nil, t)
	}
	return err
}

// mark stores how far tasks have come. It writes nothing for one that waits as before, or that has been asked for again.
func (p *Pass) mark(ctx context.Context, status Status, wait Wait, replaced []string, tasks ...Task) error {
	if t := tasks[0]; len(tasks) == 1 && status == Purging && t.Status == status && t.Detail == wait.Reason && wait.Reason != awaitsObjects {
		return nil
	}
	return p.turn.db.Tx(ctx, func(tx *store.Tx) error {
		for _, t := range tasks {
			t.Status, t.Detail = status, wait.Reason
			err := store.Swap(ctx, tx, `UPDATE purges SET status = $5, detail = $6, due_at = $7, replaced_parts = $8`+same,
				t.key(t.Status, t.Detail, store.At(wait.Until), store.JSON[[]string]{V: replaced})...)
			if err == nil && p.kind.Show != nil {
				err = p.kind.Show(ctx, tx, t)
			}
			if err := store.UnlessOvertaken(err); err != nil {
				return err
			}
		}
		return nil
	})
}
