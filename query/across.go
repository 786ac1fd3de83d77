package query

import (
	"cmp"
	"context"
	"slices"

	"peerlens/auth"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/privacy"
	"peerlens/internal/warehouse/placements"
	"peerlens/query/internal/linked"
)

// MinGroupTenants is the fewest tenants that a number shown to staff can come from.
const MinGroupTenants = 10

const actionAcross = "query.across"

// across is the projects that a question of staff's covers.
type across struct {
	// projects are in the order of their placements.
	projects []linked.Project
	// selecting are the fields that it groups or filters by.
	selecting []field
	// moves is how many moves there had been before they were listed.
	moves int64
	// damages is the sum of all projects' Damages by then.
	damages int64
}

// AskAcross answers a question of staff's over all tenants, under one of their purposes. Each metric in
// each row needs events from MinGroupTenants tenants, and is otherwise null; a group with no metric left is absent.
func (s *Service) AskAcross(ctx context.Context, p auth.Principal, q Question) (*Answer, error) {
	c, invalid := q.check()
	c.minTenants = MinGroupTenants
	purpose := event.PlatformAnalytics
	if p.Role() == auth.RoleCompliance {
		purpose = event.ComplianceAudit
	}
	r := read{action: actionAcross, needs: auth.AskAcross, purpose: cmp.Or(q.Purpose, purpose), during: q.Range, invalid: invalid}
	return s.ask(ctx, p, &c, r, func(sc *scope) error { return c.chooseProjects(ctx, sc) })
}

// chooseProjects covers each project whose schemas allow the metrics. Leaving one out for a dimension or a filter would
// let two answers differ by just that project, so there the field reads as absent. If any project makes a field
// a quasi-identifier, groups need enough actors too.
func (c *checked) chooseProjects(ctx context.Context, sc *scope) error {
	sc.across.selecting = slices.Concat(c.dimensions, fieldsOf(c.filters))
	unfiltered := slices.Clone(c.metrics)
	for i, m := range c.metrics {
		sc.across.selecting, unfiltered[i].filters = append(sc.across.selecting, fieldsOf(m.filters)...), nil
	}
	own := checked{metrics: unfiltered, dimensions: []field{{inherited: true}}}
	allows := func(policy *privacy.Policy) bool {
		return own.permit(&scope{policy: policy, purpose: sc.purpose}) == nil
	}
	// An event captured for training stops counting for it when its tenant withdraws.
	if err := sc.cover(ctx, allows, store.Partners+` AND (t.ml_training OR $1)`, sc.purpose != event.MLTraining); err != nil {
		return err
	}
	if slices.ContainsFunc(c.fields(), func(f field) bool { return sc.isQuasi(f.policyNames...) }) {
		c.minActors = event.MinGroupActors
	}
	return nil
}

// cover gives a read of staff's the projects that meet a condition, and whose policies allow it.
func (sc *scope) cover(ctx context.Context, allows func(*privacy.Policy) bool, where string, args ...any) (err error) {
	if sc.across.moves, err = placements.CountMoves(ctx, sc.service.db); err != nil {
		return err
	}
	if sc.across.damages, err = store.Get[int64](ctx, sc.service.db, `SELECT CAST(coalesce(sum(damages), 0) AS BIGINT) FROM projects`); err != nil {
		return err
	}
	// Staff know what the platform's own tenant holds, so it hides no partner.
	projects, err := store.Projects(ctx, sc.service.db, where+` AND t.id NOT IN (SELECT tenant_id FROM level_source)`, args...)
	if err != nil {
		return err
	}
	slices.SortStableFunc(projects, func(a, b store.Project) int { return cmp.Compare(a.Placement, b.Placement) })
	sc.across.projects = nil
	for _, project := range projects {
		policy, err := sc.service.policies.For(ctx, project)
		if err != nil {
			return err
		}
		if allows(policy) {
			sc.across.projects = append(sc.across.projects, linked.Project{Project: project, Policy: policy})
		}
	}
	return nil
}

// selecting returns the fields in which a value must be common among tenants.
func (sc *scope) selecting() []field {
	if sc.across == nil {
		return nil
	}
	return sc.across.selecting
}

// unmoved fails a read of staff's during which any tenant has moved, since its rows are deleted once it has left.
func (sc *scope) unmoved(ctx context.Context) error {
	moves, err := placements.CountMoves(ctx, sc.service.db)
	if err == nil && moves != sc.across.moves {
		return movedMeanwhile()
	}
	return err
}
