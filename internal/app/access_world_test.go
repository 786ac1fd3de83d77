package app_test

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	"github.com/pquerna/otp/totp"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/waittest"
	"peerlens/internal/tenant/tenancy"
)

const (
	worldPassword = "a long enough password"
	worldOrigin   = "https://shop.example"
)

// world is an installation with every kind of caller, and one tenant that has every kind of object.
type world struct {
	*apptest.Server
	t             *testing.T
	own, stranger apptest.Tenant
	owner         auth.Principal
	// sink stands in for a webhook's receiver, a bucket and Stripe.
	sink             string
	callers, objects map[string]string
	stateSQL         string
	// form, if set, is the body of the requests.
	form string
}

func newWorld(t *testing.T) *world {
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Method == http.MethodDelete {
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	t.Cleanup(sink.Close)
	provider, err := mockoidc.Run()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, provider.Shutdown()) })
	var data string
	s := apptest.Start(t, func(s *apptest.Setup) {
		data = s.Data
		s.Config = fmt.Sprintf("sign_in: [{name: portal, for: partners, issuer: %q, client_id: %q, client_secret: %q}]", provider.Issuer(), provider.ClientID, provider.ClientSecret)
		s.WebhookAllow = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
		s.StripeKey, s.StripeWebhookSecret, s.StripeURL = "sk_test_walk", "whsec_walk", sink.URL
	})
	w := &world{Server: s, t: t, sink: sink.URL, objects: map[string]string{}}
	w.own, w.stranger = s.Tenant(t, "enterprise"), s.Tenant(t, "enterprise")
	w.owner = auth.OnBehalfOf(w.own.TenantID, "test")
	w.objects[":project"], w.objects[":own_project"] = w.own.ProjectID, w.own.ProjectID
	w.callers = map[string]string{
		"none": "", "bad": w.own.AdminKey + "0", "write": w.own.WriteKey, "read": w.own.ReadKey, "admin": w.own.AdminKey,
		"browser":    w.key(w.owner, auth.NewKey{Role: auth.RoleBrowser, ProjectID: w.own.ProjectID, Origins: []string{worldOrigin}}).Secret,
		"tied":       w.key(w.owner, auth.NewKey{Role: auth.RoleAdmin, ProjectID: w.create(":project")}).Secret,
		"token":      w.own.Call("POST", "/tokens", `{}`).JSON(201)["token"].(string),
		"operator":   w.key(auth.Command(), auth.NewKey{Role: auth.RoleOperator}).Secret,
		"compliance": w.key(auth.Command(), auth.NewKey{Role: auth.RoleCompliance}).Secret,
		"export":     w.key(w.owner, auth.NewKey{Role: auth.RoleExport}).Secret, "ingest": s.StaffKey(t, auth.RoleIngest).Secret,
		"benchmarks": w.own.Staff("POST", "/tokens", `{"benchmarks":true}`).JSON(201)["token"].(string),
		"@link":      w.sessionAt(w.own.Staff("POST", "/sign-in-links", `{"email":"jane.doe@example.com","role":"analyst"}`).JSON(201)["url"].(string)),
		"@provider":  w.sessionAt(s.URL + "/login/with/portal"),
		"stranger":   w.stranger.AdminKey, "@stranger": w.session(w.stranger.TenantID, auth.RoleOwner),
		"@operator": w.session("", auth.RoleOperator), "@compliance": w.session("", auth.RoleCompliance),
		"ml": s.StaffKey(t, auth.RoleML).Secret, "@ml": w.session("", auth.RoleML),
	}
	for _, role := range []auth.Role{auth.RoleOwner, auth.RoleAdmin, auth.RoleAnalyst} {
		w.callers["@"+string(role)] = w.session(w.own.TenantID, role)
	}
	w.object(":batch")
	w.object(":declassification")
	w.holdJobs(data)
	return w
}

func (w *world) key(p auth.Principal, n auth.NewKey) auth.IssuedKey {
	n.Name = "Walk"
	key, err := w.Auth.CreateKey(w.t.Context(), p, n)
	require.NoError(w.t, err)
	return key
}

func (w *world) user(tenantID string, role auth.Role) auth.User {
	user, err := w.Auth.CreateUser(w.t.Context(), auth.Command(), auth.NewUser{
		TenantID: tenantID, Email: rand.Text() + "@tenant.example", Password: worldPassword, Role: role,
	})
	require.NoError(w.t, err)
	return user
}

func (w *world) session(tenantID string, role auth.Role) string {
	ctx, user, code := w.t.Context(), w.user(tenantID, role), ""
	if tenantID == "" {
		enrolment, err := w.Auth.EnrolTOTP(ctx, auth.Command(), user)
		require.NoError(w.t, err)
		code, err = totp.GenerateCode(enrolment.Secret, w.Clock.Now().Add(30*time.Second))
		require.NoError(w.t, err)
	}
	token, err := w.Auth.Login(ctx, user.Email, worldPassword)
	if err == nil && code != "" {
		token, err = w.Auth.FinishLogin(ctx, token, code)
	}
	require.NoError(w.t, err)
	return token
}

// sessionAt returns the session that a browser has after opening an address.
func (w *world) sessionAt(address string) string {
	jar, err := cookiejar.New(nil)
	require.NoError(w.t, err)
	response, err := (&http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}).Get(address)
	require.NoError(w.t, err)
	defer response.Body.Close()
	cookie, err := response.Request.Cookie("peerlens_session")
	require.NoError(w.t, err)
	return cookie.Value
}

// object returns the lasting object for a path's parameter.
func (w *world) object(name string) string {
	if w.objects[name] == "" {
		w.objects[name] = w.create(name)
	}
	return w.objects[name]
}

// create makes an object for a path's parameter, and returns its id.
func (w *world) create(name string) string {
	ctx, n := w.t.Context(), w.own
	post := func(path string, status int, body any) string {
		return n.Call("POST", path, body).JSON(status)["id"].(string)
	}
	switch name {
	case ":tenant":
		return n.TenantID
	case ":project":
		return w.Call(w.t, "POST", "/v1/projects", n.AdminKey, apptest.JSON{"name": rand.Text()}).JSON(201)["id"].(string)
	case ":deletion":
		return w.Call(w.t, "DELETE", "/v1/projects/"+w.create(":project"), n.AdminKey, nil).JSON(202)["id"].(string)
	case ":key":
		return w.key(w.owner, auth.NewKey{Role: auth.RoleWrite, ProjectID: n.ProjectID}).ID
	case ":user":
		return w.user(n.TenantID, auth.RoleAnalyst).ID
	case ":invitation":
		email := strings.ToLower(rand.Text()) + "@tenant.example"
		_, err := w.Auth.Invite(ctx, w.owner, "", email, auth.RoleAnalyst)
		require.NoError(w.t, err)
		links, err := w.Auth.Invitations(ctx, w.owner, "")
		require.NoError(w.t, err)
		return links[slices.IndexFunc(links, func(l auth.Link) bool { return l.Email == email })].ID
	case ":view":
		view, err := w.Tenancy.SaveView(ctx, w.owner, n.ProjectID, "View "+rand.Text()[:6], "/search")
		require.NoError(w.t, err)
		return view.ID
	case ":dashboard":
		return post("/dashboards", 201, `{"name":"Walk","tiles":[{"id":"`+w.create(":tile")+`","title":"Walk","query":{"metrics":["events"]}}]}`)
	case ":experiment":
		return post("/experiments", 201, walkExperiment)
	case ":tile":
		return "tile_walkwalkwalkwalk"
	case ":alert":
		return post("/alerts", 201, `{"name":"Walk","kind":"stopped","paused":true}`)
	case ":digest": // which without e-mail cannot be made otherwise
		id := w.create(":alert")
		_, err := w.DB.Exec(ctx, `UPDATE watches SET dashboard_id = $2 WHERE id = $1`, id, w.object(":dashboard"))
		require.NoError(w.t, err)
		return id
	case ":set": // which without ten tenants cannot be made otherwise
		id := "set_" + strings.ToLower(rand.Text())
		_, err := w.DB.Exec(ctx, `INSERT INTO training_sets VALUES ($1, 'Walk', '{"from":"2026-01-01","to":"2026-01-02","fields":[]}', '{}', 'walk', 1, $2)`,
			id, w.Clock.Now().Add(time.Hour).UnixMilli())
		require.NoError(w.t, err)
		return id
	case ":webhook":
		return post("/webhooks", 201, apptest.JSON{"url": w.sink})
	case ":batch":
		return w.createBatch()
	case ":export":
		return post("/exports", 202, `{"period":"24h","format":"csv"}`)
	case ":destination":
		return post("/export-destinations", 201, apptest.JSON{"endpoint": w.sink, "bucket": "walk", "access_key_id": "id", "secret_access_key": "secret"})
	case ":erasure":
		return post("/erasures", 202, `{"actor_id":"gone"}`)
	case ":remask":
		n.Call("PUT", "/mask-rules", `{"rules":[{"event":"*","field":"attributes.note","action":"drop"}]}`).Expect(200)
		return post("/remasks", 202, apptest.JSON{"from": time.Now().Add(-time.Hour).UTC(), "to": time.Now().UTC()})
	case ":request":
		return w.object(":declassification")
	case ":declassification":
		n.Call("PUT", "/schemas/trip/1", strictSchema).Expect(200)
		return post("/declassifications", 201, `{"event_name":"trip","version":"2","reason":"It is a code.","document":`+publicSchema+`}`)
	case ":logo":
		logo := []byte(`<svg xmlns="http://www.w3.org/2000/svg"></svg>`)
		operator, err := w.Auth.Authenticate(ctx, w.callers["operator"])
		require.NoError(w.t, err)
		brand, err := w.Tenancy.SetBrand(ctx, operator, tenancy.NewBrand{Name: "Walk", Logo: logo})
		require.NoError(w.t, err)
		return brand.LogoDigest
	}
	fixed, ok := map[string]string{":event_name": "trip", ":version": "1", ":color": "336699", ":token": "made-up", ":write_key": "made-up", ":name": "file.csv", ":provider": "portal", ":level": "latency"}[name]
	require.True(w.t, ok, "the walk cannot make a %s", name)
	return fixed
}

func (w *world) createBatch() string {
	batches := path.Join("/webhooks", w.object(":webhook"), "batches")
	var list struct{ Batches []struct{ ID string } }
	w.own.Send(apptest.Event("offer.viewed", time.Now()))
	waittest.Until(w.t, "the webhook has a batch", func() bool {
		w.own.Call("GET", batches, nil).Decode(200, &list)
		return len(list.Batches) > 0
	})
	return list.Batches[0].ID
}

// prepare makes what a route works on.
func (w *world) prepare(route string) {
	for _, name := range ownedObject.FindAllString(bodyOf(route), -1) {
		w.object(":" + name[1:])
	}
	for _, name := range parameter.FindAllString(route, -1) {
		w.object(name)
	}
	if strings.Contains(route, "/dashboards/") { // tokens read only one that is embeddable, and analysts change only one that is not
		w.own.Call("PATCH", "/dashboards/"+w.object(":dashboard"), apptest.JSON{"embeddable": !strings.HasPrefix(route, "POST /projects/")}).Expect(200)
	}
	if strings.HasSuffix(route, "/review/webhook") || strings.HasSuffix(route, "/alert/stop") {
		w.own.Call("PUT", "/review/webhook", apptest.JSON{"url": w.sink}).Expect(200)
	}
	if strings.HasPrefix(route, "DELETE /v1/staff/schemas") {
		w.Call(w.t, "PUT", "/v1/staff/schemas/trip/1", w.callers["operator"], "{}").Expect(200)
	}
	if strings.HasSuffix(route, "/rules/remove") {
		w.own.Call("PUT", "/mask-rules", `{"rules":[{"event":"*","field":"attributes.code","action":"drop"}]}`).Expect(200)
	}
}

// send makes a request with find's objects in the path and the body. A redirect to the login is a 401.
func (w *world) send(route, caller string, find func(string) string) (status int, body string) {
	method, target, _ := strings.Cut(route, " ")
	kind := "application/x-www-form-urlencoded"
	body = cmp.Or(w.form, os.Expand(bodyOf(route), func(word string) string { return w.fill(word, find) }))
	if strings.HasPrefix(target, "/v1/") && (method == "POST" || method == "PUT" || method == "PATCH") {
		kind, body = "application/json", cmp.Or(body, "{}")
	}
	switch {
	case target == "/switch" && caller == "@stranger":
		body = "tenant=" + w.stranger.TenantID
	case target == "/switch":
		body = "tenant=" + w.own.TenantID
	case strings.HasSuffix(target, "/schemas/version"):
		target += "?event=trip&version=1"
	case strings.HasSuffix(target, "/live/events"), strings.HasSuffix(target, "/start/arrival"):
		target += "?after=0"
	case strings.HasPrefix(target, "/v1/projects/:project/benchmarks"):
		target += "?metric=ctr"
		if !strings.HasSuffix(route, "/series") {
			target += "&month=2026-01"
		}
	case strings.HasSuffix(target, "/erased"):
		target += "?since=start"
	case strings.HasPrefix(target, "/embed") && caller[0] != '@':
		target += "?token=" + w.callers[caller]
	}
	hadSession := route == "POST /account/sign-out" && w.isSession(caller)
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.URL+parameter.ReplaceAllStringFunc(target, find), strings.NewReader(body))
	require.NoError(w.t, err)
	request.Header.Set("Content-Type", kind)
	if caller[0] == '@' {
		request.Header.Set("Cookie", "peerlens_session="+w.callers[caller])
	} else if caller != "none" {
		request.Header.Set("Authorization", "Bearer "+w.callers[caller])
	}
	if caller == "browser" && strings.HasPrefix(target, "/v1/") {
		request.Header.Set("Origin", worldOrigin)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(w.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(w.t, err)
	signedOut := hadSession && !w.isSession(caller)
	if strings.HasPrefix(response.Header.Get("Location"), "/login") && route != "POST /logout" && !signedOut {
		return http.StatusUnauthorized, ""
	}
	return response.StatusCode, string(text)
}

func (w *world) isSession(caller string) bool {
	_, _, err := w.Auth.Session(w.t.Context(), w.callers[caller])
	return err == nil
}
