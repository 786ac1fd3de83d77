package billing_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/control/ledger"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
	"peerlens/internal/tenant/billing"
	"peerlens/internal/tenant/tenancy"
)

func TestMain(m *testing.M) { apptest.Main(m) }

type object = apptest.JSON

const (
	day = 24 * time.Hour
	// An extra event costs 10 on starter and 5 on professional.
	smallPlans = `plans:
  free: {events_per_month: 10}
  starter: {events_per_month: 100, price_minor: 3000, overage_per_million_minor: 10000000}
  professional: {events_per_month: 1000, price_minor: 9000, overage_per_million_minor: 5000000}`
)

var june = time.Date(2040, time.June, 1, 0, 0, 0, 0, time.UTC)

func start(t *testing.T, at time.Time) *apptest.Server {
	s := apptest.Start(t, func(s *apptest.Setup) {
		s.Config, s.WebhookAllow = smallPlans, []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	})
	s.Clock.Set(at)
	return s
}

func events(s *apptest.Server, count int, fields ...object) (all []object) {
	for range count {
		all = append(all, apptest.Event("offer.viewed", s.Clock.Now().Add(-time.Minute), fields...))
	}
	return all
}

func usage(t *testing.T, s *apptest.Server, key, parameters string) (u billing.Usage) {
	s.Call(t, "GET", "/v1/usage"+parameters, key, nil).Decode(200, &u)
	return u
}

func setPlan(t *testing.T, n apptest.Tenant, name string) {
	_, err := n.Server.Tenancy.SetTerms(t.Context(), auth.Command(), n.TenantID, tenancy.TenantTerms{Plan: &name})
	require.NoError(t, err)
}

func audited(t *testing.T, n apptest.Tenant, action string) int {
	count, err := store.Get[int](t.Context(), n.Server.DB,
		`SELECT count(*) FROM audit_entries WHERE chain = $1 AND action = $2 AND purpose = 'partner_billing'`, n.TenantID, action)
	require.NoError(t, err)
	return count
}

func TestAWholeMonthWithAChangeOfPlan(t *testing.T) {
	t.Parallel()
	s := start(t, june.Add(-day))
	n, other := s.Tenant(t, "starter"), s.Tenant(t, "starter")
	var overage int64
	for d := range 30 {
		s.Clock.Set(june.Add(time.Duration(d)*day + 10*time.Minute))
		count := 8
		if d == 15 {
			setPlan(t, n, "professional")
		}
		if d > 15 {
			count = 40
		}
		batch := events(s, count, object{"purposes": []string{"service_delivery"}})
		n.Post(append(batch, batch[0], object{"event_id": "no name"})...).Expect(202)
		other.Send(events(s, 1)...)
		u := usage(t, s, n.ReadKey, "")
		require.GreaterOrEqual(t, u.Statement.OverageEvents, overage)
		overage = u.Statement.OverageEvents
		require.Equal(t, int64(count), u.Days[d].Events)
		if d == 9 { // 80 events in 9 days and 10 minutes, which heads past the cap
			assert.Equal(t, billing.Forecast{SoFarMinor: 900, Events: 200, OverageEvents: 100, TotalMinor: 4000}, *u.Forecast)
		}
	}
	require.NoError(t, s.Billing.CloseMonths(t.Context()))
	assert.False(t, usage(t, s, n.ReadKey, "").Statement.Closed)

	// Prices rise after the month's end, and before it closes.
	s.Clock.Set(june.AddDate(0, 1, 0).Add(time.Minute))
	require.NoError(t, os.WriteFile(filepath.Join(s.Data, "config.yaml"), []byte(strings.ReplaceAll(smallPlans, "9000", "99000")), 0o600))
	s.Restart()
	n.Send(events(s, 3)...)
	s.Clock.Advance(time.Hour)
	require.NoError(t, s.Billing.CloseMonths(t.Context()))

	u := usage(t, s, n.ReadKey, "?month=2040-06")
	st := *u.Statement
	require.Len(t, st.Segments, 2)
	assert.True(t, st.Closed)
	assert.Nil(t, u.Forecast)
	lines := func(s billing.Segment) []int64 {
		return []int64{s.Events, s.Allowance, s.PriceMinor, s.OverageEvents, s.OverageMinor}
	}
	assert.Equal(t, []int64{120, 50, 1500, 20, 200}, lines(st.Segments[0]))
	assert.Equal(t, []int64{568, 499, 4497, 119, 595}, lines(st.Segments[1]))
	assert.Equal(t, int64(1500+200+4497+595), st.TotalMinor)
	report, err := ledger.Read(t.Context(), s.DB, n.ProjectID, june, june.AddDate(0, 1, 0))
	require.NoError(t, err)
	assert.Equal(t, []int64{st.Events, st.Events, 30, 30}, []int64{u.Total.Events, report.Total.Stored, report.Total.Repeats, report.Total.Rejected})

	var own billing.Book
	s.Call(t, "GET", "/v1/usage/statements", n.ReadKey, nil).Decode(200, &own)
	require.Len(t, own.Statements, 3)
	assert.Equal(t, st, own.Statements[1].Statement)
	assert.Equal(t, []int64{3, 99000}, []int64{own.Statements[0].Events, own.Statements[0].TotalMinor})

	staff, err := s.Auth.CreateKey(t.Context(), auth.Command(), auth.NewKey{Role: auth.RoleOperator})
	require.NoError(t, err)
	var book billing.Book
	s.Call(t, "GET", "/v1/staff/statements?month=2040-06", staff.Secret, nil).Decode(200, &book)
	totals := map[string]int64{}
	for _, line := range book.Statements {
		totals[line.TenantID] = line.TotalMinor
	}
	assert.Equal(t, map[string]int64{n.TenantID: st.TotalMinor, other.TenantID: 3000}, totals)
	s.Call(t, "GET", "/v1/staff/statements", n.AdminKey, nil).Problem(403, "insufficient_scope")
}

func TestWarningsAndTheCap(t *testing.T) {
	t.Parallel()
	s := start(t, june.Add(10*day))

	t.Run("warns once, refuses at twice the allowance, and an upgrade lifts it", func(t *testing.T) {
		n := s.Tenant(t, "free")
		for _, step := range []struct {
			send, warnings int
			level          billing.Level
		}{{7, 0, billing.Within}, {1, 1, billing.Approaching}, {1, 1, billing.Approaching}, {1, 2, billing.Exceeded}, {10, 2, billing.Capped}} {
			n.Send(events(s, step.send)...)
			require.NoError(t, s.Billing.Warn(t.Context()))
			assert.Equal(t, step.level, usage(t, s, n.ReadKey, "").Standing.Level)
			assert.Equal(t, step.warnings, audited(t, n, "usage.warning"))
		}
		refused := n.Post(events(s, 3)...)
		assert.Contains(t, refused.Problem(429, "quota_exceeded"), "1 July")
		assert.Equal(t, "300", refused.Header.Get("Retry-After"))
		s.Call(t, "POST", "/v1/batch", n.WriteKey, object{"batch": []object{{"type": "track", "event": "a", "userId": "u", "messageId": "m"}}}).
			Problem(429, "quota_exceeded")
		var report ledger.Report
		n.Call("GET", "/ledger", nil).Decode(200, &report)
		assert.Equal(t, map[string]int64{"quota_exceeded": 4}, report.Total.RejectedByReason)
		assert.True(t, report.Total.Balanced)
		assert.Equal(t, 20, n.Count())

		assert.Equal(t, "plan_required", problem.From(s.Billing.SetCap(t.Context(), auth.OnBehalfOf(n.TenantID, "owner"), 30)).Code)
		setPlan(t, n, "starter")
		n.Send(events(s, 3)...)
	})

	t.Run("repeats do not use up the cap", func(t *testing.T) {
		n, batch := s.Tenant(t, "free"), events(s, 9)
		for range 5 {
			n.Send(batch...)
		}
		assert.Equal(t, int64(9), usage(t, s, n.ReadKey, "").Total.Events)
	})

	t.Run("only a paying owner raises it, and the next month starts afresh", func(t *testing.T) {
		n := s.Tenant(t, "starter")
		owner := auth.OnBehalfOf(n.TenantID, "owner")
		n.Post(events(s, 200)...).Expect(202)
		n.Post(events(s, 1)...).Problem(429, "quota_exceeded")
		admin, err := s.Auth.Authenticate(t.Context(), n.AdminKey)
		require.NoError(t, err)
		assert.Equal(t, "insufficient_scope", problem.From(s.Billing.SetCap(t.Context(), admin, 300)).Code)
		for _, bad := range []int64{-1, 199, 10_001} {
			assert.Equal(t, "invalid_request", problem.From(s.Billing.SetCap(t.Context(), owner, bad)).Code)
		}
		require.NoError(t, s.Billing.SetCap(t.Context(), owner, 300))
		n.Send(events(s, 100)...)
		n.Post(events(s, 1)...).Problem(429, "quota_exceeded")

		setPlan(t, n, "free")
		u := usage(t, s, n.ReadKey, "")
		assert.Equal(t, 2*u.Statement.Allowance, u.Standing.Cap)
		s.Clock.Set(june.AddDate(0, 1, 0))
		n.Send(events(s, 1)...)
	})
}

func TestMeters(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	s := start(t, june.Add(10*day+time.Hour))
	metered := func(t *testing.T, n apptest.Tenant) billing.Meters {
		require.NoError(t, s.Billing.Meter(t.Context()))
		require.NoError(t, s.Billing.Meter(t.Context()))
		return usage(t, s, n.ReadKey, "").Total
	}

	t.Run("calls and pulls, by project", func(t *testing.T) {
		n := s.Tenant(t, "enterprise")
		n.Send(events(s, 5)...)
		n.Count()
		n.Table("period=24h")
		n.Call("POST", "/paths", object{"start": object{"event_name": "a"}}).Expect(200)
		n.Call("POST", "/query", object{"metrics": []string{"none"}}).Expect(400)
		second := s.Call(t, "POST", "/v1/projects", n.AdminKey, object{"name": "Second"}).JSON(201)["id"].(string)
		key := func(role auth.Role) string {
			issued, err := s.Auth.CreateKey(t.Context(), auth.OnBehalfOf(n.TenantID, "owner"), auth.NewKey{Role: role, ProjectID: second})
			require.NoError(t, err)
			return issued.Secret
		}
		s.Call(t, "POST", "/v1/events", key(auth.RoleWrite), object{"events": events(s, 2)}).Expect(202)
		s.Drain(t)
		assert.Equal(t, billing.Meters{Events: 7, APICalls: 3, ExportedRows: 5}, metered(t, n))
		assert.Equal(t, 1, audited(t, n, "usage.read"))

		tied := key(auth.RoleRead)
		u := usage(t, s, tied, "")
		assert.Equal(t, billing.Usage{Month: "2040-06", Total: billing.Meters{Events: 2}, Days: u.Days, Projects: u.Projects[:1]}, u)
		s.Call(t, "GET", "/v1/usage/statements", tied, nil).Problem(403, "insufficient_scope")
		s.Call(t, "GET", "/v1/usage", n.WriteKey, nil).Problem(403, "insufficient_scope")
		for _, bad := range []string{"month=2040-07", "month=june", "project=x"} {
			s.Call(t, "GET", "/v1/usage?"+bad, n.ReadKey, nil).Problem(400, "invalid_request")
		}
	})

	t.Run("a remade export counts once", func(t *testing.T) {
		n := s.Tenant(t, "enterprise")
		n.Send(events(s, 4)...)
		id := n.Call("POST", "/exports", object{"format": "csv", "period": "24h"}).JSON(202)["id"].(string)
		for range 2 {
			require.NoError(t, s.Bulk.Remake(t.Context(), n.ProjectID, june, june.AddDate(0, 1, 0)))
			waittest.Until(t, "the export is done", func() bool { return n.Call("GET", "/exports/"+id, nil).JSON(200)["status"] == "done" })
			assert.Equal(t, billing.Meters{Events: 4, ExportedRows: 4}, metered(t, n))
		}
	})

	t.Run("a retried webhook counts once", func(t *testing.T) {
		n := s.Tenant(t, "enterprise")
		var attempts atomic.Int64
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if attempts.Add(1) < 3 {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}))
		defer receiver.Close()
		n.Call("POST", "/webhooks", object{"url": receiver.URL}).Expect(201)
		n.Send(events(s, 6)...)
		waittest.Until(t, "the third attempt", func() bool { s.Clock.Advance(time.Second); return attempts.Load() >= 3 })
		assert.Equal(t, billing.Meters{Events: 6, ExportedRows: 6}, metered(t, n))
	})
}
