package levels_test

import (
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/ops/levels"
	"peerlens/internal/tenant/billing"
)

func (p *platform) metrics() string {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(p.MetricsURL + "/metrics")
	require.NoError(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return string(text)
}

// A check follows each step, so the server's own checks find nothing that the test's would not.
func TestAlertsAreToldOnceAndEndOnlyOnEvidence(t *testing.T) {
	t.Parallel()
	box := apptest.NewMailbox(t).Start()
	p := start(t, box.Use, func(s *apptest.Setup) { s.MetricsListen = "127.0.0.1:0" }).setUp()
	partner := p.Tenant(t, "free")
	for _, user := range []auth.NewUser{
		{Email: "ops@staff.example", Role: auth.RoleOperator}, {Email: "audit@staff.example", Role: auth.RoleCompliance},
		{Email: "owner@tenant.example", Role: auth.RoleOwner, TenantID: partner.TenantID},
	} {
		_, err := p.Auth.CreateUser(t.Context(), auth.Command(), user)
		require.NoError(t, err)
	}
	// expect checks twice at once, and then takes the mail with the subject, if that is not "".
	expect := func(subject string, open ...levels.AlertKind) (mail apptest.Mail) {
		t.Helper()
		var checks sync.WaitGroup
		for range 2 {
			checks.Go(func() { assert.NoError(t, p.ServiceLevels.Check(t.Context())) })
		}
		checks.Wait()
		var found []levels.AlertKind
		for _, a := range p.report().Alerts {
			if a.EndedAt == 0 {
				found = append(found, a.Kind)
			}
		}
		require.ElementsMatch(t, open, found)
		if subject != "" {
			mail = box.Take("ops@staff.example")
			require.Equal(t, subject, mail.Subject)
		}
		return mail
	}
	deliver := func(ago time.Duration, good, bad int) {
		p.send(outcomes(levels.EventWebhook, p.Clock.Now().Add(-ago), "success", good, bad)...)
	}
	const burning, spent = levels.AlertBurning, levels.AlertSpent

	deliver(10*day, 1000, 0)
	deliver(0, 0, 4)
	expect("")
	deliver(0, 0, 1)
	mail := expect("Alert: Webhook delivery is burning its error budget fast", burning)
	assert.Contains(t, mail.Text, "Error budget: 50% left")
	assert.Contains(t, mail.Text, "Last hour: 0% of 5 measured, burn rate 100.0×")
	assert.Equal(t, levels.Path+"/webhook_delivery", mail.Path())
	deliver(0, 0, 6)
	expect("Alert: Webhook delivery has spent its error budget", burning, spent)

	p.Restart()
	metrics := p.metrics()
	for _, line := range []string{
		`alert{alert="burning",level="webhook_delivery"} 1`, `alert{alert="spent",level="webhook_delivery"} 1`, `alert{alert="spent",level="latency"} 0`,
		`measurements{level="webhook_delivery",window="30d"} 1011`, `burn_rate{level="webhook_delivery",window="1h"} 100`,
	} {
		assert.Contains(t, metrics, "peerlens_platform_level_"+line+"\n")
	}
	assert.NotContains(t, metrics, `burn_rate{level="latency"`, "what is not measured has no rate")

	p.Clock.Advance(40 * time.Minute)
	expect("", burning, spent)
	deliver(0, 20, 0)
	expect("Recovered: Webhook delivery no longer burns its error budget fast", spent)
	deliver(0, 0, 5)
	expect("Alert: Webhook delivery is burning its error budget fast", burning, spent)
	p.Clock.Advance(7 * time.Hour)
	assert.Contains(t, expect("No longer measured: Webhook delivery", spent).Text, "no sign of a recovery")
	deliver(0, 600, 0)
	expect("", spent)
	assert.Equal(t, levels.Met, p.detail("webhook_delivery").Level.State, "with too little of the budget back to end the alert")
	deliver(0, 100, 0)
	expect("Recovered: Webhook delivery has error budget again")
	assert.Contains(t, p.metrics(), `alert{alert="spent",level="webhook_delivery"} 0`)

	p.send(append(outcomes(levels.EventRestore, p.Clock.Now(), "success", 0, 1),
		apptest.Event(levels.EventIncident, p.Clock.Now(), obj{"attributes": obj{"duration_seconds": 5 * 3600}}))...)
	mail = expect("Alert: Restore success has spent its error budget (and 1 more)", spent, spent)
	assert.Contains(t, mail.Text, "Mean time to resolve an incident has spent its error budget.")
	assert.Equal(t, levels.Path, mail.Path())

	const schema = "/v1/staff/schemas/" + levels.EventPayment + "/2"
	p.Call(t, "PUT", schema, p.operator, `{"properties":{"attributes":{"properties":{"success":{"x-privacy-class":"pii_indirect"}}}}}`).Expect(200)
	for range 3 {
		require.Error(t, p.ServiceLevels.Check(t.Context()))
		p.Clock.Advance(16 * time.Minute)
	}
	mail = box.Take("ops@staff.example")
	assert.Equal(t, "Alert: The service levels cannot be checked", mail.Subject)
	assert.Contains(t, mail.Text, "attributes.success has the privacy class pii_indirect")
	p.Call(t, "DELETE", schema, p.operator, nil).Expect(204)
	expect("Recovered: The service levels are checked again", spent, spent)

	for _, address := range []string{"ops@staff.example", "audit@staff.example", "owner@tenant.example"} {
		assert.Empty(t, box.Left(address), address)
	}
}

func TestRefusedMeasurementsRaiseAnAlertAndHoldRecoveries(t *testing.T) {
	t.Parallel()
	p := start(t, func(s *apptest.Setup) {
		s.MetricsListen, s.Config = "127.0.0.1:0", "plans: {starter: {events_per_month: 10}}"
	})
	// Early in a month, so that the cap stays in one and an upgrade makes room.
	p.Clock.Set(billing.MonthOf(time.Now()).AddDate(0, 1, 2))
	p.call("POST", "", obj{"plan": "starter"}).Decode(http.StatusCreated, &p.CreatedSource)
	expect := func(intake levels.Intake, open ...levels.AlertKind) {
		t.Helper()
		require.NoError(t, p.ServiceLevels.Check(t.Context()))
		d := p.detail("payment_success")
		var found []levels.AlertKind
		for _, a := range d.Alerts {
			if a.EndedAt == 0 {
				found = append(found, a.Kind)
			}
		}
		require.Equal(t, intake, *d.Intake)
		require.ElementsMatch(t, open, found)
	}
	payments := func(ago time.Duration, good, bad int) []obj {
		return outcomes(levels.EventPayment, p.Clock.Now().Add(-ago), "success", good, bad)
	}
	setTerms := func(terms obj) { p.Call(t, "PATCH", "/v1/staff/tenants/"+p.TenantID, p.operator, terms).Expect(200) }

	p.Call(t, "POST", "/v1/events", p.WriteKey, obj{"events": []obj{apptest.Event("payment.captured", p.Clock.Now())}})
	p.send(append(payments(30*day-time.Hour, 0, 5), payments(day, 20, 0)...)...)
	expect(levels.Intake{}, levels.AlertSpent)

	p.Call(t, "POST", "/v1/events", p.WriteKey, obj{"events": payments(0, 0, 7)}).Problem(429, billing.CodeQuotaExceeded)
	p.Drain(t)
	capped := levels.Intake{RejectedEvents: 7, Stopped: levels.Capped}
	expect(capped, levels.AlertSpent, levels.AlertRefusing)
	assert.Contains(t, p.metrics(), `alert{alert="refusing",level=""} 1`)
	p.Clock.Advance(2 * time.Hour)
	expect(capped, levels.AlertSpent, levels.AlertRefusing)
	assert.Zero(t, p.detail("payment_success").Level.Bad, "the failures have left the window")

	setTerms(obj{"plan": "enterprise"})
	p.send(payments(0, 1, 0)...)
	expect(levels.Intake{RejectedEvents: 7})
	setTerms(obj{"suspended": true})
	expect(levels.Intake{RejectedEvents: 7, Stopped: levels.Suspended}, levels.AlertRefusing)
}
