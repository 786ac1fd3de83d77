// Package stripetest stands in for Stripe on loopback. It keeps the state that stripe-mock lacks, and can fail.
package stripetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v76/webhook"

	"peerlens/internal/dev/apptest"
)

const (
	// Key is the sandbox's API key, which an installation starts with.
	Key = "sk_test_fake"
	// LiveKey is for an account that shares nothing with the sandbox.
	LiveKey = "sk_live_fake"
	secret  = "whsec_fake"
)

// config sells two plans, with allowances that a test can pass.
const config = `plans:
  starter: {events_per_month: 100, stripe_price: price_starter, stripe_overage_price: price_starter_overage}
  professional: {events_per_month: 200, stripe_price: price_professional, stripe_overage_price: price_professional_overage}
`

// Faults are what goes wrong.
type Faults struct {
	// Down fails every call.
	Down bool
	// LoseRequests fails meter events before they count, and LoseAnswers after.
	LoseRequests, LoseAnswers bool
	// WrongPrices makes every price differ from the plan's.
	WrongPrices bool
	// NoPrices hides the plans' prices, as in an account that they were not made in.
	NoPrices bool
	// RejectLater answers meter events as usual, and never counts them. With MeterLag they count that much later.
	RejectLater bool
	MeterLag    time.Duration
	// SlowExpiry leaves a declined subscription incomplete when its Checkout page expires.
	SlowExpiry bool
}

// Fake is Stripe, with an installation that uses it.
type Fake struct {
	*apptest.Server

	t  *testing.T
	mu sync.Mutex
	// state is that of the key in use.
	*state
	key    string
	byKey  map[string]*state
	lastID int
	faults Faults
	now    func() time.Time
	// observe sees each request first.
	observe func(*http.Request)
}

// New starts only the fake, and returns the change that has an installation use it.
func New(t *testing.T) (*Fake, func(*apptest.Setup)) {
	f := &Fake{t: t, state: &state{}, key: Key}
	f.byKey = map[string]*state{Key: f.state}
	server := httptest.NewServer(f.handler())
	t.Cleanup(server.Close)
	return f, func(s *apptest.Setup) {
		s.StripeURL, s.StripeKey, s.StripeWebhookSecret, s.Config, f.now = server.URL, Key, secret, config, s.Now
	}
}

// Start starts the fake and an installation, on the 10th of next month.
func Start(t *testing.T) *Fake {
	f, use := New(t)
	f.Server = apptest.Start(t, use)
	year, month, _ := time.Now().UTC().Date()
	f.Clock.Set(time.Date(year, month+1, 10, 12, 0, 0, 0, time.UTC))
	return f
}

func (f *Fake) lock() (unlock func()) {
	f.mu.Lock()
	return f.mu.Unlock
}

func (f *Fake) newID(kind string) string {
	f.lastID++
	return fmt.Sprint(kind, "_", f.lastID)
}

// UseKey restarts the installation with another key. Each key sees only what was made with it.
func (f *Fake) UseKey(key string) {
	f.Restart(func(s *apptest.Setup) {
		defer f.lock()()
		if f.byKey[key] == nil {
			f.byKey[key] = &state{}
		}
		f.key, f.state, s.StripeKey = key, f.byKey[key], key
	})
}

// Fail replaces the faults.
func (f *Fake) Fail(faults Faults) {
	defer f.lock()()
	f.faults = faults
}

// Observe shows each later request, with its form parsed, to see.
func (f *Fake) Observe(see func(*http.Request)) {
	defer f.lock()()
	f.observe = see
}

// Metered returns the total on a plan's meter for a tenant, in the month that starts at month.
func (f *Fake) Metered(tenantID, plan string, month time.Time) int64 {
	customer := f.Customers(tenantID)[0]
	defer f.lock()()
	return f.total(plan, customer, month.Unix(), month.AddDate(0, 1, 0).Unix())
}

// AddUsage puts events on a meter, as an operator could by hand.
func (f *Fake) AddUsage(tenantID, plan string, events int64) {
	customer := f.Customers(tenantID)[0]
	defer f.lock()()
	f.usage = append(f.usage, usage{meter: plan, customer: customer, value: events, timestamp: f.now().Unix()})
}

// Sign returns the Stripe-Signature of a body, made by stripe-go.
func (f *Fake) Sign(body []byte) string {
	return webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: body, Secret: secret, Timestamp: f.now()}).Header
}

// Notify sends a webhook about the tenant's subscription, which claims a status.
func (f *Fake) Notify(t *testing.T, tenantID, status string) apptest.Reply {
	body := fmt.Appendf(nil, `{"id":"evt_1","type":"customer.subscription.updated","data":{"object":{"customer":%q,"status":%q}}}`, f.Customers(tenantID)[0], status)
	return f.Call(t, http.MethodPost, "/v1/stripe/events", "", body, "Stripe-Signature", f.Sign(body))
}

func (f *Fake) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range f.routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			defer f.lock()()
			if err := r.ParseForm(); err != nil || r.Header.Get("Authorization") != "Bearer "+f.key {
				f.t.Errorf("%s has a bad form or key: %v", pattern, err)
			}
			if f.observe != nil {
				f.observe(r)
			}
			var body any
			switch id := r.Form.Get("customer"); {
			case f.faults.Down:
				body = outage
			case id != "" && (f.customer(id) == nil || f.customer(id).Deleted):
				body = missing(id)
			default:
				body = answer(r)
			}
			if e, ok := body.(refusal); ok {
				w.WriteHeader(e.status)
				body = object{"error": object{"type": "invalid_request_error", "code": e.code, "message": e.message}}
			}
			_ = json.NewEncoder(w).Encode(body) // the client may have gone
		})
	}
	return mux
}
