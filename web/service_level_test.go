package web_test

import (
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/ops/levels"
)

func TestServiceLevelPages(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t)
	operator := signInStaff(t, s, auth.RoleOperator)
	before := operator.get(levels.Path).text()
	assert.Contains(t, before, "Payment success Target: 95% Not measured")
	assert.NotContains(t, before, "100%")
	assert.Contains(t, operator.get(levels.Path+"/latency").text(), "First set up the service levels")

	key := regexp.MustCompile(`Bearer (\S+)"`).FindStringSubmatch(operator.post(levels.Path, nil).text())[1]
	assert.Equal(t, http.StatusConflict, operator.post(levels.Path, nil).status)
	report, err := s.ServiceLevels.Report(t.Context(), auth.Command())
	require.NoError(t, err)
	for _, l := range report.Levels {
		snippet := regexp.MustCompile(`-d '(.*?)'`).FindStringSubmatch(operator.get(levels.Path + "/" + l.ID).text())[1]
		s.Call(t, "POST", "/v1/events", key, snippet).Expect(http.StatusAccepted)
	}
	s.Drain(t)
	assert.NotContains(t, operator.get(levels.Path).text(), "Not measured", "each page's snippet feeds its level")

	var events []object
	for i := range 199 {
		events = append(events, apptest.Event(levels.EventConfirmation, time.Now().Add(-time.Duration(i)*3*time.Hour), object{
			"context": object{"supplier_id": []string{"<b>slow</b>", "quick"}[min(1, i%25)]}, "attributes": object{"duration_seconds": []int{90, 20}[min(1, i%25)]},
		}))
	}
	events = append(events, apptest.Event(levels.EventConfirmation, time.Now(), object{"attributes": object{"duration_seconds": "12"}}))
	s.Call(t, "POST", "/v1/events", key, object{"events": events}).Expect(http.StatusAccepted)
	s.Drain(t)
	const at = levels.Path + "/booking_confirmation"
	assert.Contains(t, operator.get(levels.Path).text(), "Target: 95% within 1 min Met 1 event unusable 96% p95 20 s · 8 of 200 too slow 20% left")
	assert.Contains(t, operator.get(at).text(), "<b>slow</b> 0% 8 of 8 too slow 20.0×")
	assert.Contains(t, operator.get(levels.Path+"?download=levels").body, "booking_confirmation,met,false,0.95,60000,")
	assert.Contains(t, operator.get(at+"?download=days").body, "day,measured,bad,unusable,value,burn_rate")

	for _, bad := range []url.Values{
		{"percent": {"most"}}, {"percent": {"NaN"}}, {"percent": {"100"}}, {"limit": {"1e99"}, "unit": {"hours"}}, {"limit": {"5"}, "unit": {"weeks"}}, {},
	} {
		assert.Equal(t, http.StatusBadRequest, operator.post(at+"/target", bad).status, bad)
	}
	saved := operator.post(at+"/target", url.Values{"percent": {" 99.9 % "}, "limit": {"0.5"}, "unit": {"minutes"}}).text()
	assert.Contains(t, saved, "Target 99.9% within 30 s")
	assert.Contains(t, saved, "Budget spent")
	require.NoError(t, s.ServiceLevels.Check(t.Context()))
	assert.Contains(t, operator.get(at).text(), "Booking confirmation time has spent its error budget Open")
	assert.Contains(t, operator.post(at+"/target/reset", nil).text(), "Target 95% within 1 min")
	assert.Equal(t, http.StatusNotFound, operator.get(levels.Path+"/uptime").status)

	assert.NotContains(t, operator.get(levels.Path).text(), "turned away")
	s.Call(t, "POST", "/v1/events", key, object{"events": []object{apptest.Event(levels.EventPayment, time.Now().Add(48*time.Hour))}})
	s.Call(t, "PATCH", "/v1/staff/tenants/"+report.Source.TenantID, s.StaffKey(t, auth.RoleOperator).Secret, object{"suspended": true}).Expect(http.StatusOK)
	s.Drain(t)
	assert.Regexp(t, "tenant is suspended.* turned away 1 event\\.", operator.get(levels.Path).text())

	t.Run("in a browser", func(t *testing.T) {
		maintest.Slow(t)
		b := openStaffBrowser(t, s, auth.RoleOperator)
		b.follow(`.nav a[href="` + levels.Path + `"]`)
		b.check("service-levels")
		b.follow(`a[href="` + at + `"]`)
		b.do(chromedp.SendKeys(chromedp.CSS("#field-percent"), "9"))
		b.follow("button.primary")
		assert.Contains(t, b.text(".notice.tone-bad"), "50% to 99.9999%")
		b.check("service-level")
	})
}
