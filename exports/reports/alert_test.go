package reports_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/exports/reports"
	"peerlens/internal/control/store"
	"peerlens/internal/core/signature"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/query"
)

func start(t *testing.T) (apptest.Tenant, *apptest.Mailbox) {
	box := apptest.NewMailbox(t).Start()
	s := apptest.Start(t, box.Use, func(s *apptest.Setup) { s.WebhookAllow = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")} })
	s.Clock.Set(present)
	return s.Tenant(t, "enterprise"), box
}

func alertOf(n apptest.Tenant, id string) (a reports.Alert) {
	n.Call("GET", "/alerts/"+id, nil).Decode(200, &a)
	return a
}

func TestAChangeIsToldOnceWithItsDriversAndAgainOnRecovery(t *testing.T) {
	t.Parallel()
	n, box := start(t)
	s, hour := n.Server, present.Truncate(time.Hour)
	member(t, n, "ana@tenant.example")
	type request struct {
		header http.Header
		body   []byte
	}
	posted := make(chan request, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted <- request{r.Header, body}
	}))
	t.Cleanup(receiver.Close)
	alert := object{"name": "Searches <b>", "kind": "change", "metric": "searches", "emails": []string{"Ana@tenant.example"}, "webhook": true}
	assert.Contains(t, n.Call("POST", "/alerts", alert).JSON(400)["detail"], "None of this project's webhooks takes alerts")
	secret := n.Call("POST", "/webhooks", object{"url": receiver.URL, "notices": []string{"alert.changed"}, "notices_only": true}).JSON(201)["secret"].(string)

	// Four weeks have 120 searches an hour by day and 20 by night, half of them on tablets.
	n.Plant("event_id, event_name, occurred_at, client_device_class", `SELECT toString(number), 'search.query.executed',
		toDateTime64('2026-12-16 10:30:00', 3, 'UTC') - toIntervalHour(intDiv(number, 120)) AS at, ['desktop', 'tablet'][1 + number % 2]
		FROM numbers(120 * 24 * 28) WHERE toHour(at) > 6 OR number % 120 < 20`)
	n.Send(searches(hour.Add(-time.Minute), 60, "desktop")...)
	id := n.Call("POST", "/alerts", alert).JSON(201)["id"].(string)
	pass(t, s, 0)
	mail := box.Take("ana@tenant.example")
	assert.Contains(t, mail.Subject, "alert: Searches <b>")
	assert.Contains(t, mail.Text, "Searches: 60, where 120 is usual")
	assert.Contains(t, mail.Text, `Device "Tablet": from 60 to 0`)
	assert.Equal(t, "/projects/"+n.ProjectID+"/alerts/"+id, mail.Path())
	notice := func() (body struct{ Data reports.Notice }) {
		r := <-posted
		require.NoError(t, signature.Verify(secret, r.header.Get(signature.Header), r.body, s.Clock.Now()))
		require.NoError(t, json.Unmarshal(r.body, &body))
		return body
	}
	began := notice().Data
	assert.Equal(t, []any{"firing", 60.0, 120.0}, []any{began.State, *began.Value, *began.Usual})
	assert.True(t, slices.ContainsFunc(began.Drivers, func(d query.Driver) bool { return d.Value == "tablet" }))

	for i, tablets := range []int{0, 60, 60, 60} {
		s.Clock.Advance(30 * time.Minute)
		at := hour.Add(time.Duration(i)*time.Hour + time.Minute)
		n.Send(append(searches(at, 60, "desktop"), searches(at, tablets, "tablet")...)...)
		pass(t, s, 30*time.Minute)
		if assert.Equal(t, []string{"firing", "firing", "calm", "calm"}[i], alertOf(n, id).State); i == 2 {
			assert.Contains(t, box.Take("ana@tenant.example").Subject, "recovered: Searches")
			ended := notice().Data
			assert.Equal(t, []any{"calm", began.BeganAt}, []any{ended.State, ended.BeganAt})
		}
		assert.Empty(t, box.Left("ana@tenant.example"))
	}
	assert.Len(t, alertOf(n, id).Episodes, 1)

	// An episode that is cut short is closed for the receiver too.
	busy := object{"name": "Busy", "kind": "threshold", "metric": "searches", "direction": "above", "value": 1, "window_minutes": 600, "webhook": true}
	id = n.Call("POST", "/alerts", busy).JSON(201)["id"].(string)
	pass(t, s, 0)
	began, busy["value"] = notice().Data, 2
	n.Call("PUT", "/alerts/"+id, busy).Expect(200)
	pass(t, s, 0)
	ended, again := notice().Data, notice().Data
	n.Call("DELETE", "/alerts/"+id, nil).Expect(204)
	assert.Equal(t, []any{"ended", began.BeganAt, "firing", "ended"}, []any{ended.State, ended.BeganAt, again.State, notice().Data.State})
	assert.Empty(t, posted, "it gets no events")
}

func TestThresholdsAndStoppedEventsFollowTheirOwners(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	n, box := start(t)
	s := n.Server
	ana, asAna := member(t, n, "ana@tenant.example")
	_, asBo := member(t, n, "bo@tenant.example")
	const bo = "bo@tenant.example"
	stopped, err := s.Reports.CreateAlert(t.Context(), asAna, n.ProjectID, reports.AlertSettings{Rule: reports.Rule{Name: "Quiet", Kind: "stopped", WindowMinutes: 30}, Emails: []string{bo}})
	require.NoError(t, err)
	require.ErrorContains(t, s.Reports.DeleteAlert(t.Context(), asBo, n.ProjectID, stopped.ID), "Only the member who made this")
	key, err := s.Auth.CreateKey(t.Context(), auth.OnBehalfOf(n.TenantID, "test"), auth.NewKey{Role: auth.RoleAdmin, Name: "Alerts"})
	require.NoError(t, err)
	busy := s.Call(t, "POST", "/v1/projects/"+n.ProjectID+"/alerts", key.Secret, object{
		"name": "Busy", "kind": "threshold", "metric": "sum(found) * 2", "direction": "above", "value": 5, "window_minutes": 15, "emails": []string{bo},
	}).JSON(201)["id"].(string)
	states := func() []string { return []string{alertOf(n, stopped.ID).State, alertOf(n, busy).State} }
	pass(t, s, 0)
	assert.Equal(t, []string{"waiting", "waiting"}, states(), "events that never came have not stopped")

	s.Call(t, "POST", "/v1/keys/"+key.ID+"/rotate", n.AdminKey, `{"overlap_seconds":0}`).Expect(201)
	n.Send(searches(s.Clock.Now(), 3, "desktop")...)
	pass(t, s, 16*time.Minute)
	assert.Equal(t, []string{"calm", "firing"}, states(), "an alert passes to its key's successor")
	assert.Contains(t, box.Take(bo).Text, "sum(found) * 2 is above 5 over 15 min")
	for _, want := range []string{"firing", "calm"} {
		n.Send(searches(s.Clock.Now(), 1, "desktop")...)
		pass(t, s, 16*time.Minute)
		assert.Equal(t, []string{"calm", want}, states())
	}
	assert.Contains(t, box.Take(bo).Subject, "recovered: Busy")

	// Events that are held up here have not stopped.
	release := s.HoldBatches(t)
	fed := apptest.Event("offer.viewed", s.Clock.Now(), object{"tenant_id": n.TenantID})
	s.Call(t, "POST", "/v1/events", s.StaffKey(t, auth.RoleIngest).Secret, object{"events": []object{fed}}).Expect(202)
	pass(t, s, 16*time.Minute)
	assert.Equal(t, "calm", states()[0])
	release()
	s.Drain(t)
	pass(t, s, 16*time.Minute)
	assert.Contains(t, box.Take(bo).Text, "No events for 30 min")

	n.Call("PUT", "/schemas/search.query.executed/9", `{"properties":{"context":{"properties":{"found":{"x-privacy-class":"pii_indirect"}}}}}`).Expect(200)
	require.NoError(t, s.Auth.RemoveUser(t.Context(), auth.Command(), n.TenantID, ana.ID))
	n.Send(searches(s.Clock.Now(), 1, "desktop")...)
	pass(t, s, 16*time.Minute)
	pass(t, s, 16*time.Minute)
	assert.Equal(t, []string{"ended", "refused"}, states())
	assert.Regexp(t, "“Busy” cannot be read.*“Quiet” has ended|“Quiet” has ended.*“Busy” cannot be read", box.Take(bo).Subject+box.Take(bo).Subject)
	assert.Empty(t, box.Left(bo))
}

func TestAChangeOverSeveralHoursCountsEachValueOnce(t *testing.T) {
	t.Parallel()
	n, box := start(t)
	member(t, n, "ana@tenant.example")
	// The same 12 countries come each hour, and in the last 8 hours only 4: too few for one hour to show it.
	n.Plant("event_id, event_name, occurred_at, client_geo_class", `SELECT toString(number), 'offer.viewed',
		toDateTime64('2026-12-16 11:30:00', 3, 'UTC') - toIntervalHour(intDiv(number, 12)), toString(number % 12)
		FROM numbers(12 * 24 * 35) WHERE number >= 12 * 8 OR number % 12 < 4`)
	id := n.Call("POST", "/alerts", object{"name": "Countries", "kind": "change", "metric": "distinct(client_geo_class)", "emails": []string{"ana@tenant.example"}}).JSON(201)["id"].(string)
	pass(t, n.Server, 0)
	assert.Contains(t, box.Take("ana@tenant.example").Text, ": 4, where 12 is usual")
	last := alertOf(n, id).Last
	assert.Greater(t, last.To.Time().Sub(last.From.Time()), time.Hour)
	assert.Equal(t, []string{"query", "query", "explain"}, reads(t, n))

	// A count's hours add up, so it is read once before its drivers.
	id = n.Call("POST", "/alerts", object{"name": "Events", "kind": "change", "metric": "events"}).JSON(201)["id"].(string)
	pass(t, n.Server, 0)
	last = alertOf(n, id).Last
	hours := last.To.Time().Sub(last.From.Time()).Hours()
	assert.Greater(t, hours, 1.0)
	assert.InDelta(t, 4*hours, *last.Value, 0)
	assert.Equal(t, []string{"query", "explain"}, reads(t, n)[3:])
}

// reads lists the actions of a tenant's reads of events, in their order.
func reads(t *testing.T, n apptest.Tenant) []string {
	actions, err := store.All[string](t.Context(), n.Server.DB, `SELECT action FROM audit_entries WHERE chain = $1 AND (action LIKE 'query%' OR action = 'explain') ORDER BY seq`, n.TenantID)
	require.NoError(t, err)
	return actions
}

func TestAnAlertWaitsForNeitherDigestsNorAnotherTenantsAlerts(t *testing.T) {
	t.Parallel()
	n, _ := start(t)
	s, busy := n.Server, n.Server.Tenant(t, "enterprise")
	member(t, n, "ana@tenant.example")
	board := n.Call("POST", "/dashboards", `{"name":"Monday"}`).JSON(201)["id"].(string)
	for range 3 {
		n.Call("POST", "/dashboards/"+board+"/digests", `{"every":"week","emails":["ana@tenant.example"]}`).Expect(201)
	}
	const quiet, many = `{"name":"Quiet","kind":"stopped","paused":true}`, 30
	for range many {
		busy.Call("POST", "/alerts", quiet).Expect(201)
	}
	id := n.Call("POST", "/alerts", quiet).JSON(201)["id"].(string)
	// All fall due at once, and this alert has waited least.
	_, err := s.DB.Exec(t.Context(), `UPDATE watches SET paused = FALSE, due_at = CASE WHEN id = $1 THEN 2 ELSE 1 END`, id)
	require.NoError(t, err)
	pass(t, s, 0)

	assert.Equal(t, []string{"query", "query.dashboard", "query.dashboard", "query.dashboard"}, reads(t, n))
	// An alert is next due a fixed time after its check began.
	ahead, err := store.Get[int](t.Context(), s.DB, `SELECT count(*) FROM watches WHERE tenant_id = $1 AND due_at < (SELECT due_at FROM watches WHERE id = $2)`, busy.TenantID, id)
	require.NoError(t, err)
	assert.Less(t, ahead, many*2/3)
}

func TestAnAlertOnAQuasiIdentifierIsRefused(t *testing.T) {
	t.Parallel()
	n, box := start(t)
	member(t, n, "ana@tenant.example")
	n.Call("PUT", "/schemas/stay/1", `{"properties":{"attributes":{"properties":{"zip":{"x-privacy-class":"quasi_identifier"}}}}}`).Expect(200)
	n.Send(apptest.Event("stay", present.Add(-30*time.Minute), object{"actor_id": "ann", "attributes": object{"zip": "10115"}}))
	// The one visitor is hidden, which would otherwise pass for a fall to none.
	id := n.Call("POST", "/alerts", `{"name":"Few","kind":"threshold","metric":"events","direction":"below","value":1,
		"filters":[{"field":"attributes.zip","op":"eq","value":"10115"}],"emails":["ana@tenant.example"]}`).JSON(201)["id"].(string)
	pass(t, n.Server, 0)
	alert := alertOf(n, id)
	assert.Equal(t, reports.Refused, alert.State)
	assert.Nil(t, alert.Last)
	assert.Contains(t, box.Take("ana@tenant.example").Text, "reads a quasi-identifier")
}

func TestAlertsAreCheckedWhenTheyAreMade(t *testing.T) {
	t.Parallel()
	n := apptest.Shared(t).Tenant(t, "free")
	for body, want := range map[string]string{
		`"kind":"spike"`: "threshold, change or stopped",
		`"kind":"threshold","metric":"ctr","direction":"above"`:                                                 "value is the threshold",
		`"kind":"change","metric":"clicks /"`:                                                                   "ends where it needs a metric",
		`"kind":"stopped","metric":"ctr"`:                                                                       "counts events, searches",
		`"kind":"stopped","window_minutes":5`:                                                                   "from 15",
		`"kind":"stopped","emails":["ana@tenant.example"]`:                                                      "sends no e-mail",
		`"kind":"stopped","filters":[{"any":[{"field":"attributes.a","op":"in","value":["ann@example.com"]}]}]`: "personal data",
	} {
		assert.Contains(t, n.Call("POST", "/alerts", `{"name":"Mobile 2026-2027",`+body+`}`).JSON(400)["detail"], want)
	}
}
