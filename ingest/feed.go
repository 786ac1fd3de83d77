package ingest

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/valyala/fastjson"
	"golang.org/x/sync/errgroup"

	"peerlens/auth"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/internal/privacy"
)

// Limit returns a 429 if a project's tenant may not send so many events now. It may allow more than were asked for,
// and returns how many. Those need no further call for creditLife.
type Limit func(ctx context.Context, project *store.Project, events int) (more int, err error)

const creditLife = time.Second

// feedSender stands for a feed wherever the work of one sender is bounded.
const feedSender = "feed"

// mixed is one batch of a feed, whose events each name their tenant.
type mixed struct {
	*Pipeline
	capture  *privacy.Capture
	stamps   []time.Time
	received store.Time
	// rows holds those of the accepted events.
	rows  []byte
	event event.Event

	entries []entry
	// portions never grows past its first capacity, so its items stay in place.
	portions []portion
	places   map[*target]*portion
	// strays counts the rejected events that name no project.
	strays map[privacy.Reject]int64
}

// entry is what became of one event. to is nil for a stray.
type entry struct {
	to *portion
	// start and end are the place of its row.
	start, end int
	reject     *privacy.Reject
}

// portion is one project's part of a mixed batch.
type portion struct {
	project *target
	events  int
	removed map[string]int
	// refusal rejects all of its events.
	refusal *problem.Error
}

// Feed stores events that each name their tenant, and returns once the accepted ones are on disk. What stops one tenant,
// such as its cap, rejects only its events. After an error any of them may be stored, and sending them again is safe.
// stamps is nil, or has for each event the time to give it if it has none.
func (p *Pipeline) Feed(ctx context.Context, events [][]byte, stamps []time.Time, origin privacy.Origin, limit Limit) (Verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	known, names, err := p.directory.refresh(ctx, p.db)
	if err != nil {
		return Verdict{}, cannotStore(err)
	}
	origin.Now, origin.Names = p.db.Now(), names
	size := 0
	for _, raw := range events {
		size += min(len(raw), privacy.MaxEventBytes)
	}
	buffer := borrow(size)
	defer recycle(buffer)
	m := &mixed{
		Pipeline: p, stamps: stamps, received: store.At(origin.Now), rows: buffer.AvailableBuffer(),
		entries: make([]entry, len(events)), portions: make([]portion, 0, len(events)), places: make(map[*target]*portion, len(events)),
	}
	receivedBatches.Inc()
	inTurn(ctx, p.checking, feedSender, len(events), func() {
		parser := parsers.Get().(*fastjson.Parser)
		defer parsers.Put(parser)
		for i := 0; err == nil && i < len(events); i++ {
			err = m.read(ctx, parser, events[i], origin, i)
		}
	})
	if err == nil {
		err = m.admit(ctx, limit)
	}
	if err != nil {
		return Verdict{}, err
	}
	validatedBatches.Inc()
	verdict := m.judge()
	return verdict, m.store(ctx, known)
}

func (m *mixed) read(ctx context.Context, parser *fastjson.Parser, raw []byte, origin privacy.Origin, index int) (err error) {
	e := &m.entries[index]
	value, reject := parse(parser, raw)
	if e.reject = reject; reject != nil {
		return nil
	}
	project, reject := m.directory.find(value)
	if e.reject = reject; reject != nil {
		return nil
	}
	if project.Moving {
		return beingMoved(project.TenantID)
	}
	policy := project.policy.Load()
	if policy == nil {
		if policy, err = m.policies.For(ctx, project.Project); err != nil {
			return cannotStore(err) // if it has just been deleted, the next try rejects its events
		}
		project.policy.Store(policy)
	}
	if e.to = m.places[project]; e.to == nil {
		m.portions = append(m.portions, portion{project: project})
		e.to = &m.portions[len(m.portions)-1]
		m.places[project] = e.to
	}
	if m.capture == nil {
		m.capture = policy.NewCapture(origin)
	}
	if m.capture.Under(policy); m.stamps != nil {
		m.capture.Stamped(m.stamps[index])
	}
	if e.reject = m.capture.Event(value, &m.event); e.reject == nil {
		e.start, m.rows = len(m.rows), appendRow(m.rows, &m.event)
		e.end = len(m.rows)
	}
	e.to.events++
	if removed := m.capture.Removed(); len(removed) > 0 {
		e.to.removed = addCounts(e.to.removed, removed)
		clear(removed)
	}
	return nil
}

// addCounts adds more to counts, which may be nil.
func addCounts[K comparable, N int | int64](counts, more map[K]N) map[K]N {
	for key, n := range more {
		if counts == nil {
			counts = map[K]N{}
		}
		counts[key] += n
	}
	return counts
}

// admit waits for room in the inbox, and then applies each tenant's limits.
func (m *mixed) admit(ctx context.Context, limit Limit) error {
	var placements []string
	for _, part := range m.portions {
		if at := part.project.Placement; !part.direct() && !slices.Contains(placements, at) {
			placements = append(placements, at)
		}
	}
	for _, placement := range placements {
		if err := m.awaitRoom(ctx, placement); err != nil {
			return cannotStore(err)
		}
	}
	for i := range m.portions {
		part := &m.portions[i]
		t := part.project
		if t.Suspended {
			part.refusal = auth.ErrSuspended
		} else if t.creditEnds.Load() <= int64(m.received) || t.credit.Add(-int64(part.events)) < 0 {
			more, err := limit(ctx, &t.Project, part.events)
			if err != nil {
				if part.refusal = problem.From(err); part.refusal.Status != http.StatusTooManyRequests {
					return err
				}
			}
			t.credit.Store(int64(more))
			t.creditEnds.Store(int64(m.received) + creditLife.Milliseconds())
		}
	}
	return nil
}

// direct says that the events must stay in a region, which the control database need not be in.
func (part *portion) direct() bool { return part.project.Region != "" }

// judge rejects the events of the tenants that were refused, and returns the answer.
func (m *mixed) judge() Verdict {
	verdict := Verdict{Rejected: []Rejection{}}
	for i := range m.entries {
		e, wait := &m.entries[i], 0
		if e.to != nil && e.to.refusal != nil {
			refusal := e.to.refusal
			e.reject, e.to.removed = &privacy.Reject{Code: refusal.Code, Detail: refusal.Detail}, nil
			wait = int(math.Ceil(refusal.RetryAfter.Seconds()))
		}
		if e.reject == nil {
			verdict.Accepted++
			continue
		}
		verdict.Rejected = append(verdict.Rejected, Rejection{Index: i, Code: e.reject.Code, Detail: e.reject.Detail, RetryAfter: wait})
		if e.to == nil {
			m.strays = addCounts(m.strays, map[privacy.Reject]int64{{Code: e.reject.Code}: 1})
		}
	}
	return verdict
}

// store puts the events into the inbox, but for those that go to their placement at once. known is the directory's number.
func (m *mixed) store(ctx context.Context, known int64) error {
	d, direct := &deposit{rowBytes: len(m.rows), known: known, portions: m.portions, received: m.received, strays: m.strays, done: make(chan error, 1)}, map[*portion]*Batch{}
	for _, e := range m.entries {
		switch {
		case e.to == nil:
		case !e.to.direct():
			d.add(e, m.rows[e.start:e.end])
		default:
			if direct[e.to] == nil {
				direct[e.to] = m.batchOf(e.to.project.Project, m.received)
				direct[e.to].removed = e.to.removed
			}
			if b := direct[e.to]; e.reject != nil {
				b.Reject(e.reject)
			} else {
				b.addRows([]string{string(m.rows[e.start+4 : e.end])})
			}
		}
	}
	var commits errgroup.Group
	for _, b := range direct {
		commits.Go(func() error { return b.Commit(ctx) })
	}
	return cmp.Or(m.deposit(ctx, d), commits.Wait())
}
