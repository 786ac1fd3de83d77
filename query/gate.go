package query

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/ratelimit"
	"peerlens/internal/core/event"
	"peerlens/internal/core/plan"
	"peerlens/internal/core/problem"
)

var readSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
	Name: "peerlens_query_seconds", Help: "Time to serve a read of events, by action and outcome.",
}, []string{"action", "outcome"})

// read is what the gate needs to know about one read.
type read struct {
	// action names the read in the audit log and in metrics.
	action    string
	projectID string
	needs     auth.Scope
	purpose   event.Purpose
	// limiter counts the read against its tenant. With nil, the read is not counted.
	limiter *ratelimit.Window
	during  Range
	// shape goes into the audit entry, so it holds no value and no unchecked text of the caller's.
	shape map[string]any
	// invalid is what the caller's own checks found. It is the answer once the caller has been authorised.
	invalid error
}

func (r read) givesRows() bool { return r.needs == auth.ReadRows || r.needs == auth.ExportRows }

// gate runs every read, and records how it ended. The caller may release what run produced only if gate
// returns nil. A read that releases data while it runs calls scope.commit first.
func (s *Service) gate(ctx context.Context, p auth.Principal, r read, run func(*scope) error) error {
	start := time.Now()
	sc := &scope{service: s, purpose: r.purpose, now: s.db.Now().Truncate(time.Millisecond), record: p.Record(r.action)}
	maps.Copy(sc.record.Detail, r.shape)
	if slices.Contains(event.AllPurposes, r.purpose) {
		sc.record.Purpose = r.purpose
	}
	err := s.admit(ctx, p, r, sc)
	if err == nil {
		sc.reach.rows = r.givesRows()
		err = s.underOneKey(ctx, r, sc, run)
	}
	if err != nil || !sc.committed {
		sc.record.Err = err
		if auditErr := s.audit.Append(ctx, sc.record); auditErr != nil {
			err = auditErr
		}
	}
	outcome, took := string(audit.OutcomeOf(err)), time.Since(start)
	readSeconds.WithLabelValues(r.action, outcome).Observe(took.Seconds())
	s.log.InfoContext(ctx, "analytics.query.executed", "action", r.action, "tenant", p.TenantID(), "project", sc.record.ProjectID,
		"actor", p.Actor(), "purpose", sc.record.Purpose, "outcome", outcome, "ms", took.Milliseconds())
	return err
}

// gated is gate for a read with one result, which it releases only if the gate allows.
func gated[T any](ctx context.Context, s *Service, p auth.Principal, r read, run func(*scope) (T, error)) (result T, err error) {
	if err := s.gate(ctx, p, r, func(sc *scope) error { result, err = run(sc); return err }); err != nil {
		return *new(T), err
	}
	return result, nil
}

// admit decides whether the read may run, and fills in its scope.
func (s *Service) admit(ctx context.Context, p auth.Principal, r read, sc *scope) (err error) {
	if err := s.authorise(ctx, p, r, sc); err != nil {
		return err
	}
	if r.invalid != nil {
		return r.invalid
	}
	if sc.asked, err = r.during.resolve(sc.now, sc.project.Timezone); err != nil {
		return err
	}
	if sc.across != nil {
		sc.asked = sc.asked.wholeDays()
	}
	if err := p.RequirePurpose(r.purpose); err != nil {
		return err
	}
	if r.limiter != nil {
		// A tenant hands its tokens to others, so they have an allowance apart from its own.
		if wait, err := r.limiter.Take(ctx, fmt.Sprint(p.TenantID(), sc.sliced), sc.now); err != nil {
			return err
		} else if wait > 0 {
			return problem.RateLimited(wait, "A tenant may start %d such reads in %.0f seconds.", r.limiter.Limit, r.limiter.Span.Seconds())
		}
	}
	sc.span = sc.readable(sc.asked)
	sc.note("from", sc.span.from.UTC())
	sc.note("to", sc.span.to.UTC())
	sc.note("truncated", sc.span.truncated)
	return nil
}

// authorise gives the scope its project, or for staff room for the projects that the read will choose.
func (s *Service) authorise(ctx context.Context, p auth.Principal, r read, sc *scope) (err error) {
	if r.needs == auth.AskAcross || r.needs == auth.MakeTrainingSets {
		// No plan binds staff. Retention still does.
		sc.across, sc.plan = &across{}, plan.Plan{HistoryMonths: 100 * 12}
		return p.Require(r.needs)
	}
	sc.project, err = auth.Project(ctx, s.db, p, r.needs, r.projectID)
	if err == nil || problem.From(err).Status == http.StatusForbidden {
		sc.record.ProjectID = r.projectID // known by now to be the tenant's own
	}
	if err != nil {
		return err
	}
	var known bool
	if sc.plan, known = s.plans[sc.project.Plan]; !known {
		return fmt.Errorf("tenant %s is on plan %q, which is not configured", sc.project.TenantID, sc.project.Plan)
	}
	sc.sliced = p.Role() == auth.RoleToken
	if sc.fixed, err = fixedConditions(p); err != nil {
		return err
	}
	sc.policy, err = s.policies.For(ctx, sc.project)
	return err
}
