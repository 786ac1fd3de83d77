package purge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/holdings"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

const (
	// interval is the pause between looks at the tasks.
	interval = 250 * time.Millisecond
	// bucketPause is the pause after cold storage has held a task back.
	bucketPause = 2 * time.Second
	// maxShared is how many tasks share one pass.
	maxShared = 5000
)

// Runner carries out the tasks. Any process may, alone or beside a server.
type Runner struct {
	db         *store.DB
	placements *placements.Set
	log        *slog.Logger
	derived    []Derived
	kinds      map[string]Kind
}

// New returns a runner that refreshes those stores, in that order.
func New(db *store.DB, set *placements.Set, log *slog.Logger, derived ...Derived) *Runner {
	return &Runner{db: db, placements: set, log: log, derived: derived, kinds: map[string]Kind{}}
}

// Register adds a kind. It comes before any task is run.
func (r *Runner) Register(k Kind) { r.kinds[k.Name] = k }

// Job runs all tasks, those of each placement by themselves.
func (r *Runner) Job() jobs.Job {
	return r.placements.Apart("purge", interval, func(ctx context.Context, placement string) error {
		return placements.UnlessMoving(r.Advance(ctx, placement, func(Task) bool { return true }))
	})
}

// Pick chooses tasks.
type Pick func(Task) bool

// Kinds picks the tasks of some kinds.
func Kinds(names ...string) Pick { return func(t Task) bool { return slices.Contains(names, t.Kind) } }

// One picks the tasks of one record.
func One(kind, subject string) Pick {
	return func(t Task) bool { return t.Kind == kind && t.Subject == subject }
}

// Await runs tasks until none of them is left. After each step it shows those that are to watch.
// With no watch to tell what it waits for, it fails rather than wait for the operator or for cold storage.
func (r *Runner) Await(ctx context.Context, pick Pick, watch func(Task)) error {
	return jobs.Poll(ctx, interval, func() (bool, error) {
		done := true
		err := r.placements.Each(ctx, func(placement string) error {
			if err := placements.UnlessMoving(r.Advance(ctx, placement, pick)); err != nil {
				return err
			}
			left, err := r.list(ctx, placement, pick)
			for _, t := range left {
				if done = false; watch != nil {
					watch(t)
				} else if t.Detail == awaitsOperator {
					return writer.ErrDetached
				} else if t.Detail == awaitsBucket && errors.Is(r.probe(ctx, placement), cold.ErrDown) {
					return cold.ErrDown
				}
			}
			return err
		})
		return done, err
	})
}

func (r *Runner) probe(ctx context.Context, placement string) error {
	site, err := r.placements.Reach(ctx, placement)
	if err != nil {
		return err
	}
	return cold.Probe(ctx, r.placements, site)
}

// Blocked returns ErrDetached if one of a placement's tasks waits for the operator.
func (r *Runner) Blocked(ctx context.Context, placement string, pick Pick) error {
	waiting, err := r.list(ctx, placement, func(t Task) bool { return pick(t) && t.Detail == awaitsOperator })
	if len(waiting) > 0 {
		return writer.ErrDetached
	}
	return err
}

// Advance takes a placement's tasks as far as they can go now. It returns ErrMoving if a move holds them all back.
func (r *Runner) Advance(ctx context.Context, placement string, pick Pick) error {
	// It looks before it waits too, since a move can hold the lease for hours, and so can a placement that is down.
	if ready, err := r.ready(ctx, placement, pick); len(ready) == 0 {
		return err
	}
	site, err := r.placements.Reach(ctx, placement)
	if err != nil {
		return err
	}
	return r.placements.Hold(ctx, []string{placement}, func(ctx context.Context) error {
		return (&turn{Runner: r, site: site, paused: time.Now()}).serve(ctx, pick)
	})
}

// Lend runs work in a pass that has no task, for a change that only its caller can make.
func (r *Runner) Lend(ctx context.Context, placement string, work func(context.Context, *Pass) error) error {
	return r.placements.Exclusively(ctx, placement, func(ctx context.Context, site placements.Site) error {
		p := &Pass{Site: site, turn: &turn{Runner: r, site: site, paused: time.Now()}}
		return errors.Join(work(ctx, p), p.Refresh(ctx))
	})
}

func (r *Runner) list(ctx context.Context, placement string, pick Pick) ([]Task, error) {
	tasks, err := store.All[Task](ctx, r.db, `SELECT kind, subject, u.placement, coalesce(project_id, '') AS project_id, u.created_at, due_at,
			coalesce(t.id, '') AS tenant_id, round, status, detail, replaced_parts
		FROM purges u LEFT JOIN projects p ON p.id = u.project_id LEFT JOIN tenants t ON t.id = p.tenant_id
		WHERE $1 = coalesce(t.placement, u.placement) ORDER BY u.created_at, subject`, placement)
	return slices.DeleteFunc(tasks, func(t Task) bool { return !pick(t) }), err
}

// ready returns the tasks that are due, and that no move holds back.
func (r *Runner) ready(ctx context.Context, placement string, pick Pick) (ready []Task, failure error) {
	now := store.At(r.db.Now())
	due, err := r.list(ctx, placement, func(t Task) bool { return t.DueAt <= now && pick(t) })
	if err != nil {
		return nil, err
	}
	verdicts := map[string]error{}
	for _, t := range due {
		held, known := verdicts[t.TenantID]
		if !known {
			held = r.placements.Still(ctx, placement, t.TenantID)
			verdicts[t.TenantID] = held
		}
		if held == nil || r.kinds[t.Kind].Moving {
			ready = append(ready, t)
		} else {
			failure = held
		}
	}
	if len(ready) > 0 {
		failure = placements.UnlessMoving(failure)
	}
	return ready, failure
}

// turn is one holding of a placement's lease.
type turn struct {
	*Runner
	site placements.Site
	// paused is when urgent tasks last had their chance.
	paused time.Time
	// scrubbed says that the control database has been, since the turn last looked at the tasks.
	scrubbed bool
}

// serve ends the tasks that can end, and then makes a pass for each of the others, the urgent ones first.
func (t *turn) serve(ctx context.Context, pick Pick) error {
	tasks, err := t.ready(ctx, t.site.Placement, pick)
	if len(tasks) == 0 {
		return err
	}
	tasks, failed := t.settle(ctx, tasks)
	var outage error
	for _, p := range t.plan(tasks) {
		p.Pause(ctx)
		if !p.kind.Mends {
			// A change would miss the events that the repair is about to put back.
			if err := t.whole(ctx, t.keeper().LookAfterRestart); err != nil {
				failed = errors.Join(failed, unlessRepairing(err))
				continue
			}
			// A mutation goes through every part, so it could neither end nor be tried again without piling up.
			if outage == nil {
				outage = cold.Probe(ctx, t.placements, t.site)
			}
			if errors.Is(outage, cold.ErrDown) {
				failed = errors.Join(failed, p.mark(ctx, Running, Wait{Reason: awaitsBucket, Until: t.db.Now().Add(bucketPause)}, nil, p.Tasks...))
				continue
			}
		}
		if err := store.UnlessOvertaken(t.placements.Suspect(ctx, t.site.Placement, p.change(ctx))); err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s %s: %w", p.kind.Name, p.Tasks[0].Subject, err))
		}
	}
	return errors.Join(err, failed)
}

func (t *turn) keeper() holdings.Keeper { return holdings.Keeper{Set: t.placements, Site: t.site} }

// whole looks for broken parts, and returns holdings.ErrRepairing while a repair is due.
func (t *turn) whole(ctx context.Context, look func(context.Context) error) error {
	if err := look(ctx); err != nil {
		return err
	}
	return holdings.RequireRepaired(ctx, t.db, t.site.Placement)
}

func unlessRepairing(err error) error {
	if errors.Is(err, holdings.ErrRepairing) {
		return nil
	}
	return err
}

// purged is writer.Warehouse.Purged once every broken part has been dealt with. Every look at the disk goes through it.
func (t *turn) purged(ctx context.Context) (func([]string) bool, error) {
	broken, err := t.keeper().Parts(ctx)
	if err != nil {
		return nil, err
	}
	purged, err := t.site.Purged(ctx, broken.Stored()...)
	return purged, cmp.Or(t.whole(ctx, t.keeper().LookEverywhere), err)
}

// settle looks at the tasks that wait for the disk, and returns those that have a change to make.
func (t *turn) settle(ctx context.Context, tasks []Task) (changing []Task, failed error) {
	var purged func([]string) bool
	var unsure error
	t.scrubbed = false
	// It runs after purged has looked at the parts.
	leftBucket := sync.OnceValue(func() error { return cold.Purged(ctx, t.placements, t.site) })
	for _, task := range tasks {
		if task.Status != Purging && task.Detail != awaitsOperator {
			changing = append(changing, task)
			continue
		}
		if purged == nil && unsure == nil {
			if purged, unsure = t.purged(ctx); !errors.Is(unsure, writer.ErrDetached) {
				failed = unlessRepairing(unsure)
			}
		}
		p := &Pass{Site: t.site, Tasks: []Task{task}, turn: t, kind: t.kinds[task.Kind]}
		switch {
		case errors.Is(unsure, writer.ErrDetached) && p.kind.Mends:
			failed = errors.Join(failed, store.UnlessOvertaken(p.finish(ctx, task)))
		case errors.Is(unsure, writer.ErrDetached) && task.Status == Purging:
			// Those parts may come back, so the change is made again once they have been dealt with.
			failed = errors.Join(failed, p.mark(ctx, Running, Wait{Reason: awaitsOperator}, nil, task))
		case unsure != nil:
		case task.Status != Purging:
			changing = append(changing, task)
		case !purged(task.ReplacedParts.V):
		case !p.kind.Mends && !task.finishing() && leftBucket() != nil:
			if task.Detail != awaitsObjects {
				t.log.Warn("cold.unpurged", "placement", t.site.Placement, "kind", task.Kind, "error", leftBucket())
			}
			failed = errors.Join(failed, p.mark(ctx, Purging, Wait{Reason: awaitsObjects, Until: t.db.Now().Add(bucketPause)}, nil, task))
		default:
			failed = errors.Join(failed, store.UnlessOvertaken(p.finish(ctx, task)))
		}
	}
	return changing, failed
}

// plan puts tasks into passes.
func (t *turn) plan(tasks []Task) []*Pass {
	var urgent, others []*Pass
	open := map[[2]string]*Pass{}
	for _, task := range tasks {
		kind, group := t.kinds[task.Kind], [2]string{task.Kind, task.ProjectID}
		if p := open[group]; kind.Shared && p != nil && len(p.Tasks) < maxShared {
			p.Tasks = append(p.Tasks, task)
			continue
		}
		if open[group] = (&Pass{Site: t.site, Tasks: []Task{task}, turn: t, kind: kind}); kind.Urgent {
			urgent = append(urgent, open[group])
		} else {
			others = append(others, open[group])
		}
	}
	return append(urgent, others...)
}

// pause serves the urgent tasks in the middle of another's pass. Their failures are not that one's.
func (t *turn) pause(ctx context.Context) {
	if time.Since(t.paused) < interval {
		return
	}
	if err := placements.UnlessMoving(t.serve(ctx, func(task Task) bool { return t.kinds[task.Kind].Urgent })); err != nil && ctx.Err() == nil {
		t.log.Error("job.failed", "job", "purge."+t.site.Placement, "error", err)
	}
	t.paused = time.Now()
}
