package app_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/pquerna/otp/totp"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
)

const (
	typedPassword = "password=" + worldPassword
	newPassword   = "new=seven blue lanterns&repeat=seven blue lanterns"
)

// scenes are by the form's path, where C is a project's. A word after the path names one more form that posts there.
var scenes = map[string]scene{
	"/login": {before: func(w *formWorld, s *scene) {
		s.typed = typedPassword + "&email=" + w.user(w.own.TenantID, auth.RoleAnalyst).Email
	}},
	"/login/code": {before: func(w *formWorld, s *scene) {
		user := w.user("", auth.RoleOperator)
		s.typed, s.session = "code="+w.code(w.enrol(user)), w.login(user)
	}},
	"/login/forgot": {ends: "/login", before: func(w *formWorld, s *scene) {
		s.mailed = w.user(w.own.TenantID, auth.RoleAnalyst).Email
		s.typed = "email=" + s.mailed
	}},
	"/set-password": {typed: newPassword, ends: "/login", before: func(w *formWorld, s *scene) {
		s.page = w.invite(strings.ToLower(rand.Text()) + "@tenant.example")
	}},
	"/set-password join": {typed: typedPassword, ends: "/login", before: func(w *formWorld, s *scene) {
		s.page = w.invite(w.user(w.stranger.TenantID, auth.RoleAnalyst).Email)
	}},
	"/set-password reset": {typed: newPassword, ends: "/login", before: func(w *formWorld, s *scene) {
		user := w.user(w.own.TenantID, auth.RoleAnalyst)
		require.NoError(w.t, w.Auth.ForgotPassword(w.t.Context(), user.Email))
		s.page = w.box.Take(user.Email).Path()
	}},
	"/logout": {page: "/account", ends: "/login", before: newcomer},
	"/switch": {page: "/account", before: func(w *formWorld, s *scene) {
		user := w.user(w.stranger.TenantID, auth.RoleAnalyst)
		_, token, _ := strings.Cut(w.invite(user.Email), "=")
		_, err := w.Auth.UseLink(w.t.Context(), token, worldPassword, "")
		require.NoError(w.t, err)
		s.session = w.login(user)
	}},

	"/account/password": {typed: typedPassword + "&" + newPassword, before: newcomer},
	"/account/sign-out": {ends: "/login", before: newcomer},
	"/account/two-step": {before: func(w *formWorld, s *scene) {
		newcomer(w, s)
		key, err := w.Auth.OfferTOTP(w.t.Context(), w.principal(s.session))
		require.NoError(w.t, err)
		s.typed = typedPassword + "&code=" + w.code(key.Secret())
	}},
	"/account/two-step/codes": {page: "/account", typed: typedPassword, before: enrolled},
	"/account/two-step/off":   {page: "/account", typed: typedPassword, before: enrolled},

	"/members": {typed: "email=new@tenant.example", mailed: "new@tenant.example"},
	"/members/:user/reset-two-step": {before: func(w *formWorld, s *scene) {
		user := w.user(w.own.TenantID, auth.RoleAnalyst)
		w.enrol(user)
		s.objects[":user"] = user.ID
	}},
	"/usage/cap": {before: func(w *formWorld, s *scene) {
		subscriber(w, s)
		usage, err := w.Billing.Usage(w.t.Context(), w.principal(s.session), "")
		require.NoError(w.t, err)
		s.typed = fmt.Sprint("cap=", usage.Standing.HighestCap)
	}},
	"/billing/checkout": {typed: "plan=starter", before: buyer},
	"/billing/plan":     {typed: "plan=professional", before: subscriber},
	"/billing/portal":   {before: subscriber},

	"/staff/audit/verify":               {reads: true},
	"/staff/brand":                      {typed: "name=Walk"},
	"/staff/plans":                      {typed: "k_min_tenants=11"},
	"/staff/declassifications/:request": {typed: "decision=approved"},
	"/staff/overage": {before: func(w *formWorld, _ *scene) {
		_, err := w.DB.Exec(w.t.Context(), `INSERT INTO overage_reports (identifier, tenant_id, month, plan, events, state, reason)
			VALUES ('held', $1, 0, 'starter', 1, 'held', 'late')`, w.own.TenantID)
		require.NoError(w.t, err)
	}},
	"/staff/service-levels/:level/target/reset": {before: func(w *formWorld, _ *scene) {
		w.Call(w.t, "PATCH", "/v1/staff/service-levels/"+w.object(":level")+"/target", w.callers["operator"], `{"share":0.5}`).Expect(200)
	}},
	"/staff/training-sets": {typed: "name=Walk", before: func(w *formWorld, _ *scene) {
		for range 10 {
			n := w.Tenant(w.t, "free")
			w.Call(w.t, "PATCH", "/v1/tenant", n.AdminKey, `{"ml_training":true}`).Expect(200)
			n.Post(apptest.Event("search.query.executed", w.Clock.Now().AddDate(0, 0, -4))).Expect(202)
		}
		w.Drain(w.t)
	}},
	"/staff/tenants":                     {typed: "name=Another&email=first@tenant.example", mailed: "first@tenant.example"},
	"/staff/tenants/:tenant":             {typed: "peer_group=hotels"},
	"/staff/tenants/:tenant/invitations": {typed: "email=second@tenant.example"},
	"/staff/tenants/:tenant/suspend":     {before: spareTenant},
	"/staff/tenants/:tenant/delete":      {before: spareTenant},

	"C/views":                         {page: "C/search"},
	"C/dashboards/pin":                {page: "C/explore"},
	"C/dashboards/:dashboard/digests": {page: "C/dashboards/:dashboard/settings", typed: "every=week"},
	"C/dashboards/:dashboard/digests/:digest/delete": {page: "C/dashboards/:dashboard/settings"},
	"C/dashboards/:dashboard/delete":                 {page: "C/dashboards/:dashboard/settings"},
	"C/dashboards/:dashboard/tiles/:tile rename":     {typed: "title=Walked"},
	"C/experiments/new":                              {typed: "name=Walk&is=walk&control=a"},
	"C/experiments/:experiment/settings":             {typed: "name=Walked"},
	"C/alerts/new":                                   {typed: "name=Walk"},
	"C/alerts/:alert":                                {typed: "name=Walked"},
	"C/start browser":                                {typed: "origin=" + worldOrigin},
	"C/rules/try":                                    {reads: true},
	"C/consent/find":                                 {reads: true},
	"C/privacy/access":                               {reads: true, downloads: true},
	"C/settings/projects":                            {typed: "name=Another"},
	"C/webhooks/:webhook/rotate":                     {page: "C/webhooks/:webhook/settings"},
	"C/webhooks/:webhook/delete":                     {page: "C/webhooks/:webhook/settings"},
	"C/webhooks/:webhook/resend":                     {page: "C/webhooks/:webhook/recover"},
	"C/webhooks/:webhook/replay":                     {page: "C/webhooks/:webhook/recover"},
	"C/webhooks/:webhook/replay/stop": {before: func(w *formWorld, s *scene) {
		s.objects[":webhook"] = w.create(":webhook")
		w.own.Call("POST", "/webhooks/"+s.objects[":webhook"]+"/replay", apptest.JSON{"from": w.Clock.Now().Add(-time.Hour).UTC()}).Expect(202)
	}},
	"C/exports/:export/cancel": {before: func(w *formWorld, s *scene) { s.objects[":export"] = w.create(":export") }},
	"C/exports/:export/delete": {before: func(w *formWorld, s *scene) {
		w.own.Call("POST", "/exports/"+s.objects[":export"]+"/cancel", nil).Expect(200)
	}},
}

// newcomer has a new member send the form, so that the world's sessions outlive it.
func newcomer(w *formWorld, s *scene) { s.session = w.session(w.own.TenantID, auth.RoleAnalyst) }

// enrolled is newcomer with two-step sign-in.
func enrolled(w *formWorld, s *scene) {
	user := w.user(w.own.TenantID, auth.RoleAnalyst)
	code := w.code(w.enrol(user))
	var err error
	s.session, err = w.Auth.FinishLogin(w.t.Context(), w.login(user), code)
	require.NoError(w.t, err)
}

func spareTenant(w *formWorld, s *scene) {
	n := w.Tenant(w.t, "free")
	s.objects[":tenant"], s.typed = n.TenantID, "confirm="+n.Staff("GET", "", nil).JSON(200)["name"].(string)
}

// buyer has the owner of a new tenant send the form.
func buyer(w *formWorld, s *scene) {
	if now := w.Clock.Now().UTC(); now.Add(time.Hour).Month() != now.Month() {
		w.Clock.Advance(-time.Hour) // nobody can subscribe as a month ends
	}
	s.session = w.session(w.Tenant(w.t, "free").TenantID, auth.RoleOwner)
}

// subscriber is a buyer who has paid for a plan.
func subscriber(w *formWorld, s *scene) {
	buyer(w, s)
	owner := w.principal(s.session)
	checkout, err := w.Payments.Checkout(w.t.Context(), owner, "starter", w.URL)
	require.NoError(w.t, err)
	require.True(w.t, w.stripe.Pay(checkout))
	require.NoError(w.t, w.Payments.Refresh(w.t.Context(), owner))
}

// invite returns the path of the link that an address is mailed.
func (w *formWorld) invite(email string) string {
	_, err := w.Auth.Invite(w.t.Context(), w.owner, "", email, auth.RoleAnalyst)
	require.NoError(w.t, err)
	return w.box.Take(email).Path()
}

func (w *formWorld) principal(session string) auth.Principal {
	p, _, err := w.Auth.Session(w.t.Context(), session)
	require.NoError(w.t, err)
	return p
}

func (w *formWorld) login(user auth.User) (session string) {
	session, err := w.Auth.Login(w.t.Context(), user.Email, worldPassword)
	require.NoError(w.t, err)
	return session
}

func (w *formWorld) enrol(user auth.User) (secret string) {
	enrolment, err := w.Auth.EnrolTOTP(w.t.Context(), auth.Command(), user)
	require.NoError(w.t, err)
	return enrolment.Secret
}

// code is that of the next time step, which works from now and for over a minute.
func (w *formWorld) code(secret string) string {
	code, err := totp.GenerateCode(secret, w.Clock.Now().Add(30*time.Second))
	require.NoError(w.t, err)
	return code
}
