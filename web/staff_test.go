package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/tenant/registry"
)

// staffPlatform makes ten tenants. Each has two searches on desktops, and the first one more on a tablet and a reject.
func staffPlatform(t *testing.T, s *apptest.Server) (tenants []apptest.Tenant) {
	on := func(device string, daysAgo int) apptest.JSON {
		return apptest.Event("search.query.executed", time.Now().Add(-time.Minute).AddDate(0, 0, -daysAgo), apptest.JSON{"client_device_class": device})
	}
	for range 10 {
		n := s.Tenant(t, "professional")
		n.Post(on("desktop", 1), on("desktop", 3)).Expect(202)
		tenants = append(tenants, n)
	}
	tenants[0].Post(on("tablet", 1), apptest.Event("booking.created", time.Now())).Expect(202)
	s.Drain(t)
	return tenants
}

// staffFileRequest asks to declassify a field, and returns the request's id.
func staffFileRequest(t *testing.T, n apptest.Tenant) string {
	draft := func(version, class string) registry.Draft {
		return registry.Draft{EventName: "trip", Version: version, Document: json.RawMessage(
			`{"properties":{"attributes":{"properties":{"seat":{"x-privacy-class":"` + class + `"}}}}}`)}
	}
	p := auth.OnBehalfOf(n.TenantID, "test")
	_, err := n.Server.Registry.PutSchema(t.Context(), p, n.ProjectID, draft("1", "pii_strict"))
	require.NoError(t, err)
	filed, err := n.Server.Registry.RequestDeclassification(t.Context(), p, n.ProjectID,
		registry.NewDeclassification{Draft: draft("2", "behavioral"), Reason: "It is the cabin class."})
	require.NoError(t, err)
	return filed.ID
}

func TestStaffPages(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t)
	tenants := staffPlatform(t, s)
	n := tenants[0]
	operator, compliance, owner := signInStaff(t, s, auth.RoleOperator), signInStaff(t, s, auth.RoleCompliance), signIn(t, n, auth.RoleOwner)

	// Each role opens its own pages only.
	for path, want := range map[string][2]int{
		"tenants": {200, 403}, "tenants/" + n.TenantID: {200, 403}, "plans": {200, 403}, "pipeline": {200, 403}, "brand": {200, 403},
		"aggregates": {200, 200}, "declassifications": {200, 200}, "audit": {403, 200}, "audit/export": {403, 200},
	} {
		assert.Equal(t, want, [2]int{operator.get("/staff/" + path).status, compliance.get("/staff/" + path).status}, path)
		assert.Equal(t, http.StatusForbidden, owner.get("/staff/"+path).status, path)
	}

	pipeline := operator.get("/staff/pipeline").text()
	assert.Contains(t, pipeline, "Received 22 Stored 21 Repeats dropped: 0 Rejected 1 In flight 0")
	assert.Contains(t, pipeline, "events that did not fail"+strings.Repeat(" 100% 0 of 11 failed", 3))
	assert.Contains(t, pipeline, "endpoint accepted No data No data No data")
	assert.Contains(t, pipeline, "main Answering Logical None 10 0")
	require.NoError(t, s.Isolation.CheckDue(t.Context()))
	assert.Contains(t, operator.get("/staff/pipeline").text(), "Tenant isolation Holds")
	assert.Contains(t, operator.get("/staff/pipeline?download=levels").body, "24h,capture,11,0,1,")
	assert.Contains(t, operator.get("/staff/pipeline?download=placements").body, "main,logical,,true,10,0")
	assert.Contains(t, operator.get("/staff/tenants/"+n.TenantID).text(), "Placement main Isolation Logical: shared tables, under a row filter Region None")

	const byDevice = "/staff/aggregates?metric=searches&dimension=client_device_class&interval=none"
	across := operator.get(byDevice).text()
	assert.Contains(t, across, "Desktop 20")
	assert.NotContains(t, across, "Tablet")
	assert.Contains(t, operator.get(byDevice+"&purpose=ml_training").text(), "Nothing can be shown")
	assert.Equal(t, http.StatusForbidden, operator.get(byDevice+"&purpose=compliance_audit").status)

	assert.Equal(t, http.StatusBadRequest, operator.post("/staff/plans", url.Values{"k_min_tenants": {"9"}, "k_min_events": {"100"}}).status)
	assert.Contains(t, operator.post("/staff/plans", url.Values{"k_min_tenants": {"11"}, "k_min_events": {"100"}}).text(), "Too small for benchmarks 10")

	decision := "/staff/declassifications/" + staffFileRequest(t, n)
	assert.Equal(t, http.StatusForbidden, owner.post(decision, url.Values{"decision": {"approved"}}).status)
	assert.Contains(t, compliance.post(decision, url.Values{"decision": {"rejected"}}).text(), "note is required")
	assert.Contains(t, operator.post(decision, url.Values{"decision": {"approved"}}).text(), "No pending requests")
	assert.Contains(t, compliance.get("/staff/declassifications?status=approved").text(), "attributes.seat")
}

func TestStaffCreateAndChangeATenant(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t)
	operator := signInStaff(t, s, auth.RoleOperator)
	find := func(pattern string, p page) string {
		t.Helper()
		found := regexp.MustCompile(pattern).FindStringSubmatch(p.text())
		require.NotNil(t, found, p.text())
		return found[1]
	}
	linkFor := func(p page) string {
		link, err := s.Auth.PeekLink(t.Context(), find(`http://\S+[/=](\S+)`, p))
		require.NoError(t, err)
		return link.Email
	}
	assert.Contains(t, operator.post("/staff/tenants", url.Values{"name": {"Kept"}, "plan": {"none"}}).body, `value="Kept"`)
	assert.Contains(t, operator.post("/staff/tenants", url.Values{"name": {"Other"}, "plan": {"free"}, "email": {"no"}}).text(), "ADMIN_KEY=")

	made := operator.post("/staff/tenants", url.Values{"name": {"<b>Alpine"}, "plan": {"free"}, "email": {"owner@alpine.example"}})
	key, path := find(`ADMIN_KEY=(\S+)`, made), "/staff/tenants/"+find(`(ten_\w+)`, made)
	assert.NotContains(t, made.body, "<b>")
	assert.Equal(t, "owner@alpine.example", linkFor(made))
	assert.NotContains(t, operator.get(path).body, key)

	assert.Equal(t, http.StatusBadRequest, operator.post(path, url.Values{"name": {"Alpine"}, "plan": {"starter"}, "peer_group": {"No!"}}).status)
	operator.post(path, url.Values{"name": {"Alpine"}, "plan": {"starter"}, "peer_group": {"hotels"}})
	assert.Contains(t, operator.get("/staff/tenants?q=ALP").text(), "Tenants: 1 CSV Name Plan Peer group Created Id External id Alpine Starter hotels")

	n := s.Tenant(t, "free")
	user, err := s.Auth.UserByEmail(t.Context(), auth.Command(), addUser(t, n, auth.RoleAdmin), "")
	require.NoError(t, err)
	assert.Equal(t, http.StatusNotFound, operator.post(path+"/users/"+user.ID+"/reset", nil).status)
	reset := operator.post(fmt.Sprintf("/staff/tenants/%s/users/%s/reset", n.TenantID, user.ID), nil)
	assert.Equal(t, user.Email, linkFor(reset))
}

func TestBrowserStaffRunThePlatform(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	s := apptest.Start(t)
	tenants := staffPlatform(t, s)
	staffFileRequest(t, tenants[0])
	s.Call(t, "POST", "/v1/projects/"+tenants[1].ProjectID+"/query", tenants[0].AdminKey, apptest.JSON{"period": "7d", "metrics": []string{"events"}}).Expect(404)

	b := openStaffBrowser(t, s, auth.RoleOperator)
	b.check("staff-tenants")
	b.loginSubmit("name", "<script>"+strings.Repeat("w", 60), "email", "owner@alpine.example")
	assert.Contains(t, b.text("main"), "WRITE_KEY=")
	b.check("staff-tenant")
	for _, name := range []string{"plans", "statements", "aggregates", "pipeline", "declassifications", "brand"} {
		b.follow(`.nav a[href="/staff/` + name + `"]`)
		b.check("staff-" + name)
	}
	_, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector("#field-color").value = "#ffe600"`))
	require.NoError(t, err)
	b.loginSubmit("name", "Sunway Partners")
	assert.Equal(t, "Sunway Partners", b.text(".brand"))
	b.check("staff-branded")

	b = openStaffBrowser(t, s, auth.RoleCompliance)
	b.check("staff-audit")
	b.follow(`.tabs a[href*="cross_tenant"]`)
	assert.Contains(t, b.text(".audit-log"), tenants[1].ProjectID)
	b.check("staff-attempts")
	b.follow("button.primary")
	assert.Equal(t, "The audit log is intact.", b.text(".notice"))
	b.check("staff-verification")
}
