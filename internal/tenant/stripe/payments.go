// Package stripe sells the operator's plans through Stripe.
//
// Stripe holds the truth about a subscription. A webhook, an owner's action and an hourly check all do the
// same thing: take the tenant's account, fetch the current state, and store it. So the order and number of
// events do not matter. Nothing on the way of an event or a question calls Stripe.
//
// Overage goes to Stripe's meters through a ledger, so that each event is reported once. The meters' totals
// are compared with it afterwards.
package stripe

import (
	"context"
	"log/slog"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/store"
	"peerlens/internal/core/plan"
	"peerlens/internal/core/problem"
	"peerlens/internal/tenant/billing"
	"peerlens/internal/tenant/tenancy"
)

const (
	// GraceDays is how long a plan holds after a payment fails.
	GraceDays = 14
	// FreePlan is what a tenant falls to.
	FreePlan = "free"
	// actor names this package's own work in the audit log.
	actor = "stripe"
)

// Service is what the API and the console call.
type Service struct {
	db      *store.DB
	audit   *audit.Log
	auth    *auth.Service
	tenancy *tenancy.Service
	billing *billing.Service
	plans   plan.Catalog
	log     *slog.Logger
	// stripe is nil when the operator sets plans by hand.
	stripe *Stripe
}

// New returns the service.
func New(db *store.DB, trail *audit.Log, authority *auth.Service, tenants *tenancy.Service,
	bills *billing.Service, plans plan.Catalog, log *slog.Logger, client *Stripe,
) *Service {
	return &Service{db: db, audit: trail, auth: authority, tenancy: tenants, billing: bills, plans: plans, log: log, stripe: client}
}

// State is where a subscription stands.
type State string

// The states. In Grace a payment has failed and the plan still holds; in Unpaid it does not.
const (
	None   State = "none"
	Active State = "active"
	Grace  State = "grace"
	Unpaid State = "unpaid"
)

// Subscription is what Stripe last said of a tenant.
type Subscription struct {
	Enabled bool   `json:"enabled"`
	State   State  `json:"state"`
	Plan    string `json:"plan"`
	// SetByOperator says that the operator has since given the tenant a plan that the subscription does not move.
	SetByOperator bool       `json:"set_by_operator"`
	GraceEndsAt   store.Time `json:"grace_ends_at"`
	EndsAt        store.Time `json:"ends_at"`
	// Live says that Stripe still bills it, and HasPortal that there has been a subscription to look at.
	Live      bool `json:"-"`
	HasPortal bool `json:"-"`
	// Unpayable says that the invoice whose payment failed is void, so the way to pay is to subscribe again.
	Unpayable bool `json:"-"`
}

// Subscription returns the caller's subscription without asking Stripe.
func (s *Service) Subscription(ctx context.Context, p auth.Principal) (Subscription, error) {
	if err := s.auth.Allow(ctx, p, auth.ReadUsage, "subscription.read"); err != nil {
		return Subscription{}, err
	}
	if err := p.RequireWholeTenant(); err != nil {
		return Subscription{}, err
	}
	sub := Subscription{Enabled: s.stripe != nil, State: None}
	a, err := findAccount(ctx, s.db, p.TenantID())
	if err != nil || !sub.Enabled {
		return sub, err
	}
	sub.Live, sub.HasPortal, sub.Unpayable = live(a.Status), a.SubscriptionID != "", a.Arrears == unpayable
	switch {
	case a.paidUp():
		sub.State = Active
	case a.GraceEndsAt != 0 && a.Entitled != FreePlan:
		sub.State = Grace
	case sub.Live:
		sub.State = Unpaid
	default:
		return sub, nil
	}
	tenant, err := store.FindTenant(ctx, s.db, p.TenantID())
	sub.Plan, sub.GraceEndsAt, sub.EndsAt, sub.SetByOperator = a.Plan, a.GraceEndsAt, a.EndsAt, tenant.Plan != a.Entitled
	return sub, err
}

// Paying reports whether a tenant has a subscription that is paid up.
func Paying(ctx context.Context, q store.Querier, tenantID string) (bool, error) {
	a, err := findAccount(ctx, q, tenantID)
	return a.paidUp(), err
}

// ownerAction runs an owner's action with the tenant's account held, and audits it whatever its outcome.
func (s *Service) ownerAction(ctx context.Context, p auth.Principal, action string,
	work func(context.Context, *account, *audit.Record) error,
) error {
	// What Stripe has done is stored and audited even if the owner closes the tab.
	ctx = context.WithoutCancel(ctx)
	_, err := auth.Read(ctx, s.auth, p, auth.ManageBilling, action, func(r *audit.Record) (none struct{}, err error) {
		if s.stripe == nil {
			return none, problem.Conflict("payments_off", "Plans are set by the platform's operator, and cannot be bought here.")
		}
		if _, err := s.db.Exec(ctx, `INSERT INTO stripe_accounts (tenant) VALUES ($1) ON CONFLICT DO NOTHING`, p.TenantID()); err != nil {
			return none, err
		}
		return none, s.holding(ctx, p.TenantID(), func(ctx context.Context, a *account) error { return work(ctx, a, r) })
	})
	if err == nil {
		s.auth.KeepAnswer(ctx)
	}
	return err
}

func ownRecord(chain, action string, detail map[string]any) audit.Record {
	return audit.Record{Chain: chain, Actor: actor, Action: action, Detail: detail}
}

// On reports whether tenants pay through Stripe.
func (s *Service) On() bool { return s.stripe != nil }
