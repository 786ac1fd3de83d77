// Package purge runs every change to stored events, until the old values have left the disk.
//
// A Task is a row of purges, and its Kind has the functions that are particular to it. Each step runs under the lease
// of the task's placement, and is safe to interrupt and repeat:
//
//  1. The kind changes the tables, and says which events it touched.
//  2. The derived stores are brought in line with those.
//  3. The runner notes the parts that have been replaced, and waits until the engine has removed them.
//  4. The kind takes a last look, and ends the task together with its own record and audit entry.
//
// Any error leaves the task as it is, to be tried again.
package purge

import (
	"cmp"
	"context"
	"errors"
	"time"

	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

// Status is how far a task has come.
type Status string

// The statuses. A task that is Done or Failed has only its kind's record.
const (
	Queued  Status = "queued"
	Running Status = "running"
	Purging Status = "purging"
	Done    Status = "done"
	Failed  Status = "failed"
)

// Kind is one sort of change.
type Kind struct {
	Name string
	// Urgent work does not wait for the end of other work, but goes between its steps. See Pass.Pause.
	Urgent bool
	// Shared tasks of one project are changed in one pass.
	Shared bool
	// Moving work is part of a move, so it does not wait for moves to end.
	Moving bool
	// Mends is for the repair of damage. While one is due, all other work at its placement waits.
	Mends bool
	// Forgets is for work that can take the last event with some key away. Such keys then leave the review list.
	Forgets bool
	// Change changes the tables for the pass's tasks. It can return a Wait.
	Change func(ctx context.Context, p *Pass) error
	// Finish runs once the replaced parts have left the disk, and calls Pass.End. It can return a Wait, or ErrAgain.
	// If it is nil, the task just ends.
	Finish func(ctx context.Context, p *Pass, t Task) error
	// Show, if set, copies a task's status and detail to the kind's record.
	Show func(ctx context.Context, tx *store.Tx, t Task) error
	// Fail, if set, ends the kind's record when Change refuses the work for good. Without it a refusal is tried again.
	Fail func(ctx context.Context, tx *store.Tx, t Task, refusal *problem.Error) error
}

// Task is work that has not ended. It is for one project, wherever that is, or else for one placement.
type Task struct {
	Kind, Subject        string
	Placement, ProjectID string
	// CreatedAt orders the tasks, and none is taken up before DueAt.
	CreatedAt, DueAt store.Time

	// TenantID is the project's.
	TenantID      string
	Round         int64
	Status        Status
	Detail        string
	ReplacedParts store.JSON[[]string]
}

// Add asks for a task. One that is under way already starts over.
func Add(ctx context.Context, tx *store.Tx, t Task) error {
	_, err := tx.Exec(ctx, `INSERT INTO purges (kind, subject, placement, project_id, created_at, due_at) VALUES ($1, $2, $3, nullif($4, ''), $5, $6)
		ON CONFLICT (kind, subject, placement) DO UPDATE SET round = purges.round + 1, status = 'queued', detail = '', due_at = $6`,
		t.Kind, t.Subject, t.Placement, t.ProjectID, cmp.Or(t.CreatedAt, store.At(tx.Now())), t.DueAt)
	return err
}

// same finds a task's row, unless it has been asked for again. Further arguments start at $5.
const same = ` WHERE kind = $1 AND subject = $2 AND placement = $3 AND round = $4`

func (t Task) key(more ...any) []any {
	return append([]any{t.Kind, t.Subject, t.Placement, t.Round}, more...)
}

// ErrAgain is what a kind's Finish returns to have the change made again.
var ErrAgain = errors.New("the change must be made again")

// Wait holds a task back without failing it.
type Wait struct {
	// Reason is shown to whoever asked for the work.
	Reason string
	// Until is when to try again. The zero time is the next look.
	Until time.Time
}

func (w Wait) Error() string { return w.Reason }

// What any task can wait for.
const (
	awaitsEngine   = "Waiting for the warehouse to remove replaced parts from its disk."
	awaitsOperator = "Waiting for the operator to attach or drop the warehouse's detached parts, which may hold old values."
	awaitsRepair   = "Waiting for the repair of damage to the stored events."
	awaitsBucket   = "Waiting for the cold storage that holds older months to answer."
	awaitsObjects  = "Waiting for replaced parts to leave cold storage."
	awaitsBuffer   = "Waiting for the platform's Kafka buffer to delete its older records."
)

// AwaitsRequests is the reason of a task that waits for writes which were under way when it began.
const AwaitsRequests = "Waiting for requests that began before the change."

// finishing reports whether a task that is Purging has got as far as its kind's Finish, and waits there.
func (t Task) finishing() bool { return t.Detail == awaitsBuffer || t.Detail == AwaitsRequests }

// Touch says that some of a project's events have changed or gone.
type Touch struct {
	ProjectID string
	During    writer.Stretch
	// OnlyWarehouse says that copies outside the warehouse are as good as they were, and may be better than silver.
	OnlyWarehouse bool
}

// Derived brings a store that is made from silver in line with it. It returns nil only when the old values have
// left that store, or are in replaced parts, and it must be safe to repeat.
type Derived func(ctx context.Context, site placements.Site, touched []Touch) error
