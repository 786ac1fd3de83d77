package web_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/control/store"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
)

var hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)"`)

// fill returns the hidden fields of the page's form that posts to a path, with more names and values in turn.
func (p page) fill(t *testing.T, action string, typed ...string) url.Values {
	form, values := deliveryFind(t, p, `(?s)method="post" action="`+regexp.QuoteMeta(action)+`"(.*?)</form>`), url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(form, -1) {
		values.Set(field[1], html.UnescapeString(field[2]))
	}
	for i := 0; i < len(typed); i += 2 {
		values.Set(typed[i], typed[i+1])
	}
	return values
}

// impatiently sends a form twice in quick succession, as a double click does, and then reloads the answer.
// It returns the text of something on the page, which the reload must not change.
func (b browser) impatiently(button, shown string) string {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Evaluate[chromedp.Void](`{
		window.confirm = () => true;
		const button = document.querySelector('`+button+`');
		fetch(button.form.action, {method: "POST", body: new URLSearchParams(new FormData(button.form)), redirect: "manual", keepalive: true});
		button.click();
		undefined
	}`))
	require.NoError(b.t, err)
	first := b.text(shown)
	b.do(chromedp.Reload())
	assert.Equal(b.t, first, b.text(shown))
	return first
}

// Package app double-clicks every form, with the second click after the first has acted. Here the two overlap.
func TestBrowserSendsAFormTwiceAtOnce(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	s := deliveryServer(t)
	n := s.Tenant(t, "professional")
	count := func(action string) int {
		entries, err := store.Get[int](t.Context(), s.DB, `SELECT count(*) FROM audit_entries WHERE action = $1 AND actor LIKE 'usr%' AND chain IN ($2, 'platform')`, action, n.TenantID)
		require.NoError(t, err)
		return entries
	}
	b, home := openBrowser(t, n, auth.RoleOwner), s.URL+"/projects/"+n.ProjectID
	b.do(chromedp.Navigate(home+"/keys/new"), chromedp.SendKeys(chromedp.CSS("#field-name"), "Backend"))
	assert.Contains(t, b.impatiently("main button.primary", ".code code"), "pl_")
	assert.Equal(t, 1, count("key.create"))

	hook := n.Call("POST", "/webhooks", object{"url": "http://127.0.0.1:9/unused", "paused": true}).JSON(201)["id"].(string)
	b.do(chromedp.Navigate(home + "/webhooks/" + hook + "/settings"))
	assert.Contains(t, b.impatiently(`form[action$="/rotate"] button`, ".code code"), "whsec_")
	assert.Equal(t, 1, count("webhook.rotate"))

	b.do(chromedp.Navigate(s.URL+"/account"), chromedp.SendKeys(chromedp.CSS(`[action="/account/password"] [name=password]`), password),
		chromedp.SendKeys(chromedp.CSS("[name=new]"), "seven blue lanterns"), chromedp.SendKeys(chromedp.CSS("[name=repeat]"), "seven blue lanterns"))
	assert.Equal(t, "Your account", b.impatiently(`[action="/account/password"] button`, "h1"))
	assert.NotContains(t, b.text("main"), "wrong")

	staff := openStaffBrowser(t, s, auth.RoleOperator)
	staff.do(chromedp.Navigate(s.URL+"/staff/tenants"), chromedp.SetValue(chromedp.CSS("#field-name"), "Billed once"))
	assert.Contains(t, staff.impatiently(`form[method=post][action="/staff/tenants"] button`, ".code code"), "pl_")
	assert.Equal(t, 1, count("tenant.create"))
}

func TestBrowserPutsBackARefusedFormsOwnField(t *testing.T) {
	t.Parallel()
	n := apptest.Shared(t).Tenant(t, "professional")
	b := openBrowser(t, n, auth.RoleAnalyst)
	// The project has never sent this field, so no list offers it.
	b.do(chromedp.Navigate(n.Server.URL+"/projects/"+n.ProjectID+"/alerts/new"), chromedp.Evaluate[chromedp.Void](`{
		const fields = document.querySelector(".alert-form").elements;
		fields.field.append(new Option("attributes.room.size", "attributes.room.size"));
		for (const [name, value] of Object.entries({name: "Suites", field: "attributes.room.size", is: "suite", condition: "threshold above", value: "many"})) fields[name].value = value;
	}`))
	b.follow(".alert-form button.primary")
	assert.Contains(t, b.text("[role=alert]"), "The threshold must be a number")
	b.do(chromedp.Evaluate[chromedp.Void](`document.querySelector("#field-value").value = "5"`))
	b.follow(".alert-form button.primary")
	alerts := n.Call("GET", "/alerts", nil).JSON(200)["alerts"].([]any)
	require.Len(t, alerts, 1)
	assert.Subset(t, alerts[0], object{"name": "Suites", "direction": "above", "filters": []any{object{"field": "attributes.room.size", "op": "eq", "value": "suite"}}})
}

func TestASignedOutFormIsAnsweredAgainOnlyAsItWasAndBriefly(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t)
	v := newVisitor(t, s)
	email, code := loginStaffUser(t, s, auth.RoleOperator)
	form := v.post("/login", v.get("/login").fill(t, "/login", "email", email, "password", password)).fill(t, "/login/code", "code", code)
	require.Equal(t, "/staff/tenants", v.post("/login/code", form).url.Path)
	assert.Equal(t, "/staff/tenants", v.post("/login/code", form).url.Path, "a second click, after the session has come")

	other := newVisitor(t, s)
	assert.Equal(t, http.StatusUnauthorized, other.post("/login/code", other.get("/login/code").fill(t, "/login/code", "code", code)).status, "the code from another page")
	s.Clock.Advance(time.Minute)
	assert.Equal(t, http.StatusUnauthorized, other.post("/login/code", form).status)
	require.NoError(t, s.Auth.Job().Run(t.Context()))
	kept, err := store.Get[int](t.Context(), s.DB, `SELECT count(*) FROM once_calls`)
	require.NoError(t, err)
	assert.Zero(t, kept)
}

func TestFormsKeepTheirPlace(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t)
	n := s.Tenant(t, "starter")
	owner, home := signIn(t, n, auth.RoleOwner), "/projects/"+n.ProjectID

	t.Run("an error shows on the form's own page, with what was typed", func(t *testing.T) {
		form := owner.get(home+"/alerts/new?metric=ctr").fill(t, home+"/alerts/new", "name", `"Low" <b>`, "metric", "ctr", "condition", "threshold below", "value", "1.000,5")
		p := owner.post(home+"/alerts/new", form)
		assert.Equal(t, http.StatusBadRequest, p.status)
		assert.Regexp(t, "The threshold must be a number.* New alert", p.text())
		assert.Contains(t, deliveryFind(t, p, `data-typed="([^"]*)"`), `"value":["1.000,5"]`)
		form.Set("value", "12.5 %")
		assert.Contains(t, owner.post(home+"/alerts/new", form).text(), "Click-through rate is below 12.5% over 1 h")
		form.Set("formula", "conversions / actors")
		assert.Contains(t, owner.post(home+"/alerts/new", form).text(), "conversions / actors is below 0.125 over 1 h")
		form.Set("is", "pro")
		assert.Contains(t, owner.post(home+"/alerts/new", form).text(), "has a value and no field")
	})
	t.Run("a stale form changes only what was changed in it", func(t *testing.T) {
		operator, path := signInStaff(t, s, auth.RoleOperator), "/staff/tenants/"+n.TenantID
		stale := operator.get(path).fill(t, path, "plan", "starter", "peer_group", "hotels", "external_id", "")
		stale.Set("name", stale.Get("was_name"))
		n.Staff("PATCH", "", object{"plan": "professional"}).Expect(200)
		operator.post(path, stale)
		tenant := n.Staff("GET", "", nil).JSON(200)
		assert.Equal(t, []any{"professional", "hotels"}, []any{tenant["plan"], tenant["peer_group"]})
		log := owner.get("/audit?action=tenant.update").text()
		assert.Contains(t, log, "The platform (staff)")
		assert.NotContains(t, log, "Renamed")
	})
	t.Run("a cap that is saved unchanged goes on following the plan", func(t *testing.T) {
		form := owner.get("/usage").fill(t, "/usage/cap")
		form.Set("cap", form.Get("was_cap"))
		assert.Contains(t, owner.post("/usage/cap", form).text(), "The cap is saved")
		caps, err := store.Get[int](t.Context(), s.DB, `SELECT count(*) FROM billing_caps`)
		require.NoError(t, err)
		assert.Zero(t, caps)
	})
	t.Run("a page outside any project stays with the last one", func(t *testing.T) {
		second := n.Project("Second")
		owner.get("/projects/" + second.ProjectID)
		assert.Contains(t, owner.get("/usage").body, `href="/projects/`+second.ProjectID+`/keys"`)
	})
	t.Run("a rule can be tried on a request's body before it is in force", func(t *testing.T) {
		p := owner.post(home+"/rules/try", url.Values{
			"sample": {`{"events":[{"event_id":"1","event_name":"trip","attributes":{"code":"ABCDEF"}}]}`}, "field": {"attributes.code"}, "effect": {"keep_last_n"}, "n": {"2"},
		})
		assert.Contains(t, p.text(), "****EF")
		assert.Empty(t, n.Call("GET", "/mask-rules", nil).JSON(200)["rules"])
	})
}
