package levels_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/control/store"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/waittest"
	"peerlens/internal/ops/levels"
)

func TestOnlyThePlatformsOwnEventsCount(t *testing.T) {
	t.Parallel()
	p := start(t)
	partner, now := p.Tenant(t, "enterprise"), time.Now()
	partner.Send(outcomes(levels.EventPayment, now, "success", 0, 9)...)
	unmeasured := func() {
		t.Helper()
		for _, l := range p.report().Levels {
			assert.Equal(t, []any{levels.NotMeasured, true, true}, []any{l.State, l.Value == nil, l.Budget == nil}, l.ID)
		}
	}
	unmeasured()
	assert.Nil(t, p.detail("latency").Source)
	require.NoError(t, p.ServiceLevels.Check(t.Context()))

	assert.Contains(t, p.call("POST", "", obj{"plan": "gold"}).Problem(400, "invalid_request"), "no plan")
	p.setUp()
	p.call("POST", "", obj{}).Problem(409, "already_set_up")
	tenant, err := store.FindTenant(t.Context(), p.DB, p.TenantID)
	require.NoError(t, err)
	assert.Equal(t, []any{"enterprise", true}, []any{tenant.Plan, tenant.BenchmarkOptOut})

	addressed := func(fields obj) obj {
		fields["attributes"] = obj{"success": false}
		return obj{"events": []obj{apptest.Event(levels.EventPayment, now, fields)}}
	}
	assert.Contains(t, string(p.Call(t, "POST", "/v1/events", partner.WriteKey, addressed(obj{"tenant_id": p.TenantID})).Body), "wrong_tenant")
	p.Call(t, "POST", "/v1/events", partner.WriteKey, addressed(obj{"project_id": p.ProjectID})).Expect(202)
	feed := p.StaffKey(t, auth.RoleIngest).Secret
	assert.Contains(t, string(p.Call(t, "POST", "/v1/events", feed, addressed(obj{"tenant_id": partner.TenantID, "project_id": p.ProjectID})).Body), "unknown_project")
	p.Drain(t)
	unmeasured()
	p.Call(t, "GET", path, partner.AdminKey, nil).Expect(403)
	p.Call(t, "POST", "/v1/projects/"+p.ProjectID+"/query", partner.AdminKey, obj{"metrics": []string{"events"}}).Expect(404)
	browser := obj{"role": "browser", "project_id": p.ProjectID, "origins": []string{"https://platform.example"}}
	assert.Contains(t, p.Call(t, "POST", "/v1/staff/tenants/"+p.TenantID+"/keys", p.operator, browser).Problem(400, "invalid_request"), "cannot have a browser key")

	p.Call(t, "POST", "/v1/events", feed, addressed(obj{"tenant_id": p.TenantID})).Expect(202)
	p.Call(t, "POST", "/v1/events", feed, addressed(obj{"tenant_id": p.TenantID, "purposes": []string{"service_delivery"}})).Expect(202)
	domain := obj{"events": []obj{apptest.Event("booking.unknown_external_state", now), apptest.Event("payment.captured", now)}}
	assert.Len(t, p.Call(t, "POST", "/v1/events", p.WriteKey, domain).JSON(202)["rejected"], 2)
	p.Drain(t)
	assert.EqualValues(t, 1, p.detail("payment_success").Level.Measured, "the event that allows platform_analytics")
	across := func() any {
		return p.Call(t, "POST", "/v1/staff/query", p.operator, obj{"metrics": []string{"events"}}).JSON(200)["rows"].([]any)[0].(obj)["events"]
	}
	for range 9 {
		assert.Nil(t, across(), "the platform is not one of the ten tenants")
		p.Tenant(t, "free").Send(apptest.Event("page.viewed", now))
	}
	assert.EqualValues(t, 10+9, across())
	for chain, action := range map[string]string{p.TenantID: "query.trailing", "platform": "service_level.read"} {
		entries, err := store.Get[int](t.Context(), p.DB, `SELECT count(*) FROM audit_entries WHERE chain = $1 AND action = $2`, chain, action)
		require.NoError(t, err)
		assert.Positive(t, entries, action)
	}

	p.Call(t, "DELETE", "/v1/staff/tenants/"+p.TenantID+"?confirm="+p.TenantID, p.operator, nil).Expect(http.StatusAccepted)
	waittest.Until(t, "the source is gone", func() bool {
		sources, err := store.Get[int](t.Context(), p.DB, `SELECT count(*) FROM level_source`)
		return err == nil && sources == 0
	})
	p.setUp()
	unmeasured()
}

func TestSettingUpAtOnceMakesOneTenant(t *testing.T) {
	t.Parallel()
	p := start(t)
	var clicks sync.WaitGroup
	for range 8 {
		clicks.Go(func() { assert.Contains(t, []int{201, 409}, p.call("POST", "", obj{}).Status) })
	}
	clicks.Wait()
	tenants, err := store.Tenants(t.Context(), p.DB, store.Partners)
	require.NoError(t, err)
	require.Len(t, tenants, 1)
	assert.Equal(t, tenants[0].ID, p.report().Source.TenantID)
}

func TestFailuresThatWouldBeHiddenRefuseTheRead(t *testing.T) {
	t.Parallel()
	p := start(t).setUp()
	p.send(outcomes(levels.EventPayment, time.Now(), "success", 30, 3)...)
	classify := func(version, field string) {
		p.Call(t, "PUT", "/v1/staff/schemas/"+levels.EventPayment+"/"+version, p.operator,
			`{"properties":{"attributes":{"properties":{"`+field+`":{"x-privacy-class":"quasi_identifier"}}}}}`).Expect(200)
	}
	classify("2", "provider")
	d := p.detail("payment_success")
	assert.EqualValues(t, 3, d.Level.Bad)
	assert.Empty(t, d.Groups)
	classify("3", "success")
	assert.Contains(t, p.call("GET", "/payment_success", nil).Problem(403, "purpose_not_allowed"), levels.EventPayment+" a quasi-identifier")
	require.Error(t, p.ServiceLevels.Check(t.Context()))
}

func TestTargets(t *testing.T) {
	t.Parallel()
	p := start(t).setUp()
	for _, c := range []struct{ level, body, says string }{
		{"latency", `{}`, "Give share"},
		{"latency", `{"share":99.9}`, "from 0.5 to 0.999999"},
		{"latency", `{"share":1}`, "needs some error budget"},
		{"latency", `{"share":0.9999995}`, "share"},
		{"latency", `{"share":0.9500001}`, "6 decimal places"},
		{"latency", `{"limit_ms":0}`, "from 1 ms"},
		{"latency", `{"limit_ms":9000000000000000000}`, "366 days"},
		{"payment_success", `{"limit_ms":5}`, "times nothing"},
		{"incident_resolution", `{"share":0.9}`, "no share"},
		{"booking_unknown_state", `{"share":0.99}`, "from 0.000001 to 0.5"},
	} {
		assert.Contains(t, p.call("PATCH", "/"+c.level+"/target", c.body).Problem(400, "invalid_request"), c.says, c)
	}
	p.call("PATCH", "/uptime/target", obj{"share": 0.9}).Expect(404)
	p.call("GET", "?period=7d", nil).Expect(400)
	p.call("PATCH", "/latency/target", obj{"share": 0.99}).Expect(200)
	assert.Equal(t, obj{"share": 0.99, "limit_ms": 250.0}, p.call("PATCH", "/latency/target", obj{"limit_ms": 250}).JSON(200))
	assert.Equal(t, obj{"share": 0.95, "limit_ms": 800.0}, p.call("DELETE", "/latency/target", nil).JSON(200))
	assert.EqualValues(t, 800, *p.detail("latency").Level.Target.LimitMS)

	p.send(outcomes(levels.EventBookingState, time.Now(), "unknown", 3, 297)...)
	l := p.detail("booking_unknown_state").Level
	assert.Equal(t, []any{levels.Spent, "1%", "None left (100% used)"}, []any{l.State, l.SayValue(l.Reading), l.SayBudget()}, "1% is not under 1%")
	p.send(outcomes(levels.EventBookingState, time.Now(), "unknown", 0, 1)...)
	l = p.detail("booking_unknown_state").Level
	assert.Equal(t, []any{levels.Met, "Under 1% left"}, []any{l.State, l.SayBudget()})

	l = p.detail("payment_success").Level
	assert.Equal(t, "99.99%", l.SayValue(levels.Reading{Measured: 1e9, Bad: 1, Value: new(1 - 1e-9)}), "100% means that nothing failed")
}
