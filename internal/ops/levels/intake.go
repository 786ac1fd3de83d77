package levels

import (
	"context"

	"peerlens/internal/control/ledger"
	"peerlens/internal/control/store"
	"peerlens/internal/privacy"
	"peerlens/internal/tenant/billing"
)

// Stop is why the project takes no events.
type Stop string

// The causes.
const (
	Capped    Stop = "capped"
	Suspended Stop = "suspended"
)

// Intake is what the project has turned away in the last 30 days. No figure holds that, unless it was sent again.
type Intake struct {
	// RejectedEvents leaves out domain events, which are no measurements.
	RejectedEvents  int64 `json:"rejected_events"`
	RefusedRequests int64 `json:"refused_requests"`
	Stopped         Stop  `json:"stopped,omitempty"`
}

// readIntake goes by the ledger. The cap holds from its first refusal until an hour that stores events and has none.
func readIntake(ctx context.Context, q store.Querier, projectID string) (*Intake, error) {
	project, err := store.FindProject(ctx, q, projectID)
	if err != nil {
		return nil, err
	}
	now := q.Now()
	counts, err := ledger.Read(ctx, q, projectID, now.Add(-windows[month].length), now)
	if err != nil {
		return nil, err
	}
	in := &Intake{RejectedEvents: counts.Total.Rejected - counts.Total.RejectedByReason[privacy.CodeDomainEvent]}
	for _, n := range counts.Total.RefusedRequests {
		in.RefusedRequests += n
	}
	for _, h := range counts.Hours {
		if h.RejectedByReason[billing.CodeQuotaExceeded] > 0 {
			in.Stopped = Capped
		} else if h.Stored > 0 {
			in.Stopped = ""
		}
	}
	if project.Suspended {
		in.Stopped = Suspended
	}
	return in, nil
}
