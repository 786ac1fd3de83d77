package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"peerlens/auth"
	"peerlens/internal/core/event"
)

// Trailing is a question about the time that ends now. Its own range and purpose are not read.
type Trailing struct {
	Question
	// Last is how far back it reaches.
	Last time.Duration
}

// AskTrailing answers questions whose ranges all end at one instant, in UTC, with one read under the purpose
// platform_analytics. A refusal of any refuses them all. The audit entry lists their fields once, and not each question.
func (s *Service) AskTrailing(ctx context.Context, p auth.Principal, projectID string, questions []Trailing) ([]*Answer, error) {
	r := read{
		action: "query.trailing", projectID: projectID, needs: auth.ReadAggregates, purpose: event.PlatformAnalytics,
		during: Range{Timezone: "UTC"},
	}
	checks, fields := make([]checked, len(questions)), map[string]bool{}
	for i, q := range questions {
		var invalid error
		checks[i], invalid = q.check()
		r.invalid = cmp.Or(r.invalid, invalid)
		for _, f := range checks[i].fields() {
			fields[f.auditName()] = true
		}
	}
	r.shape = map[string]any{"questions": len(questions), "fields": slices.Sorted(maps.Keys(fields))}
	return gated(ctx, s, p, r, func(sc *scope) ([]*Answer, error) {
		askings, answers, end := make([]*asking, len(questions)), make([]*Answer, len(questions)), sc.asked.to
		from := end
		for i, c := range checks {
			if err := c.permit(sc); err != nil {
				return nil, err
			}
			if askings[i] = newAsking(c, sc, span{from: end.Add(-questions[i].Last), to: end}); askings[i].span.from.Before(from) {
				from = askings[i].span.from
			}
		}
		sc.note("from", from)
		err := sc.answer(ctx, askings...)
		for i, a := range askings {
			answers[i], err = a.answer, cmp.Or(err, a.err)
		}
		return answers, err
	})
}
