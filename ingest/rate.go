package ingest

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"peerlens/internal/plan"
	"peerlens/internal/problem"
)

// burstSeconds is how much of its rate a tenant may save up.
const burstSeconds = 20

// rates limits the events a second that each tenant sends to this process. Browser keys are public,
// so they draw on a bucket of their own and cannot use up that of the tenant's servers.
type rates struct{ buckets sync.Map }

type bucket struct {
	tenantID, plan string
	browser        bool
}

func (r *rates) take(tenantID string, p plan.Plan, browser bool, events int) error {
	key := bucket{tenantID, p.Name, browser}
	held, ok := r.buckets.Load(key)
	if !ok {
		held, _ = r.buckets.LoadOrStore(key, rate.NewLimiter(rate.Limit(p.EventsPerSecond), max(MaxRequestEvents, burstSeconds*p.EventsPerSecond)))
	}
	limiter := held.(*rate.Limiter)
	if limiter.AllowN(time.Now(), events) {
		return nil
	}
	wait := time.Duration((float64(events) - limiter.Tokens()) / float64(p.EventsPerSecond) * float64(time.Second))
	return problem.RateLimited(max(wait, time.Second), "The %s plan takes %d events a second. None of this batch was stored; send it again.", p.Name, p.EventsPerSecond)
}
