package query

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/internal/privacy"
	"peerlens/query/internal/link"
	"peerlens/query/internal/linked"
)

const (
	// trainingsAtOnce is how many sets a server counts or sends at a time. Another waits for trainingPatience.
	trainingsAtOnce  = 2
	trainingPatience = 30 * time.Second

	hourMS = int32(time.Hour / time.Millisecond)
)

// maxHeldRows is how many rows are gathered and sorted at a time, unless a single hour has more.
var maxHeldRows = 500_000

var (
	// trainingSearches decide which values are common. They include keystrokes, so that no click has a say in that.
	trainingSearches = linked.Without(linked.Both(linked.Shown(linked.Visible), linked.OfKind(link.Search, link.MappedSearch)), linked.Forgotten)
	// trainingRows are the searches that have a row.
	trainingRows = linked.Both(trainingSearches, linked.All.Searches(link.Counted, 0))
)

// trainer is one read of a training set.
type trainer struct {
	*scope
	columns []trainingColumn
	tenants tenantNumbers

	// These describe the set so far. used has the tenant of each project that has rows in it.
	rows int64
	days []int64
	used map[string]string
}

// turnout is the rows that some days have, by their numbers.
type turnout map[int64]*dayTurnout

type dayTurnout struct {
	// tenants have a row anywhere in the day. The rest is of the hours that were scanned.
	tenants sharers
	hours   [24]int
	// projects has the tenant of each project with a row.
	projects map[string]string
}

// scan shows visit, if that is set, each project's days in a span, with some more parts. It returns the days on which
// enough tenants have a row. A set of one day would be refused without, so a longer one must not have that day either.
//
// Each scan looks afresh at who has opted in, at what people allow and at what has been erased.
func (tr *trainer) scan(ctx context.Context, during span, parts []linked.Any, visit func(*linked.Day) error) (turnout, error) {
	if err := tr.stillWilling(ctx); err != nil {
		return nil, err
	}
	if err := tr.cover(ctx, allowsTraining, willing); err != nil {
		return nil, err
	}
	found, tenants := turnout{}, map[string]bool{}
	for _, p := range tr.across.projects {
		tenants[p.TenantID] = true
	}
	if len(tenants) < MinGroupTenants {
		return found, nil
	}
	tr.reach.widen(during)
	l := &lens{scope: tr.scope}
	if err := l.open(ctx, tr.scope, during); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	need := linked.Need{From: during.from.UnixMilli(), To: during.to.UnixMilli(), Parts: append(parts, trainingRows)}
	if err := l.Scan(ctx, []linked.Need{need}, func(_ int, d *linked.Day) error {
		if rows := trainingRows.On(d); rows.Count(0, d.Len()) > 0 {
			mu.Lock()
			all := cmp.Or(found[d.Number], &dayTurnout{projects: map[string]string{}})
			found[d.Number], all.tenants = all, all.tenants.with(tr.tenantOf(d))
			for row := range rowsDuring(d, during) {
				all.hours[d.Offsets()[row]/hourMS]++
			}
			if rows.Count(d.RowAt(need.From), d.RowAt(need.To)) > 0 {
				all.projects[d.ProjectID()] = d.TenantID()
			}
			mu.Unlock()
		}
		if visit == nil {
			return nil
		}
		return visit(d)
	}); err != nil {
		return nil, err
	}
	maps.DeleteFunc(found, func(_ int64, d *dayTurnout) bool { return len(d.tenants) < MinGroupTenants })
	return found, cmp.Or(tr.unmoved(ctx), tr.wholeAcross(ctx), tr.stillWilling(ctx))
}

// rowsDuring yields the searches of a day that have a row and lie in a span.
func rowsDuring(d *linked.Day, s span) iter.Seq[uint32] {
	rows := trainingRows.On(d)
	return rows.Before(d.RowAt(s.to.UnixMilli())).Without(rows.Before(d.RowAt(s.from.UnixMilli()))).Rows()
}

func (tr *trainer) tenantOf(d *linked.Day) uint32 {
	gather, _ := tr.tenants.on(d)
	return gather([]uint32{0}, []uint32{0})[0]
}

// willing selects the tenants whose events a set may have. A suspended one could not opt out,
// and the events of one with a region must stay there.
const willing = store.Partners + ` AND t.ml_training AND t.suspended_at = 0 AND t.region = ''`

// allowsTraining reports whether a project's rows may be made at all. The ids only link events and are never shown,
// so their purposes matter and their classes do not.
func allowsTraining(p *privacy.Policy) bool {
	return mayTrainOn(p, "occurred_at") && mayTrainOn(p, "event_name") &&
		!slices.ContainsFunc([]string{"query_id", "session_id", "actor_id", "anonymous_id"}, func(id string) bool {
			return !p.Field(id).Purposes.Has(event.MLTraining)
		})
}

// stillWilling ends a read once a project that it has covered is deleted, or its tenant is no longer willing.
// The set may have rows of it by then, and values that are rare without it.
func (tr *trainer) stillWilling(ctx context.Context) error {
	ids, err := store.All[string](ctx, tr.service.db, `SELECT p.id FROM projects p JOIN tenants t ON t.id = p.tenant_id WHERE `+willing)
	slices.Sort(ids)
	for _, p := range tr.across.projects {
		if _, still := slices.BinarySearch(ids, p.ID); err == nil && !still {
			return problem.Unavailable(nil, "The tenants that allow training changed while the set was being made. Try again.")
		}
	}
	return err
}

// stretches cuts the days that lie in a span into runs of whole hours, each with few enough rows to be held together.
// No run crosses a day that the set lacks, whose searches would be gathered too, however many they are.
func (t turnout) stretches(within span) (all []span) {
	held := 0
	for _, number := range slices.Sorted(maps.Keys(t)) {
		if t[number-1] == nil {
			held = maxHeldRows
		}
		for hour, rows := range t[number].hours {
			start := time.Unix(0, 0).UTC().Add(time.Duration(number)*day + time.Duration(hour)*time.Hour)
			if rows == 0 || start.Before(within.from) || !start.Before(within.to) {
				continue
			}
			if held += rows; all == nil || held > maxHeldRows {
				all, held = append(all, span{from: start}), rows
			}
			all[len(all)-1].to = start.Add(time.Hour)
		}
	}
	return all
}
