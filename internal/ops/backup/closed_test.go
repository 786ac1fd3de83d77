package backup_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/app"
	"peerlens/internal/control/journal"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
	"peerlens/internal/privacy"
	"peerlens/internal/tenant/registry"
	"peerlens/internal/tenant/tenancy"
)

func setRules(n apptest.Tenant, dropped ...string) {
	rules := []JSON{}
	for _, field := range dropped {
		rules = append(rules, JSON{"event": "*", "field": "attributes." + field, "action": "drop"})
	}
	n.Call(http.MethodPut, "/mask-rules", JSON{"rules": rules}).Expect(http.StatusOK)
}

func newKey(t *testing.T, n apptest.Tenant) (path, secret string) {
	key := n.Server.Call(t, http.MethodPost, "/v1/keys", n.AdminKey, JSON{"role": "read"}).JSON(http.StatusCreated)
	return "/v1/keys/" + key["id"].(string), key["key"].(string)
}

func restore(t *testing.T, old *apptest.Server, dir string) (*apptest.Server, app.Restored) {
	o := target(t, old)
	old.Stop()
	done, err := app.Restore(t.Context(), o, app.Restoring{From: dir})
	require.NoError(t, err)
	return serve(t, o), done
}

func TestARevokedKeyARuleARemaskAndAnOptOutHold(t *testing.T) {
	t.Parallel()
	old := apptest.Start(t)
	n := old.Tenant(t, "starter")
	order := func() JSON {
		return apptest.Event("order.placed", time.Now(), JSON{"attributes": JSON{"note": "heron", "door": "bluebell", "nights": 2}})
	}
	n.Send(order())
	key, secret := newKey(t, n)
	setRules(n, "before")
	dir := take(t, old)

	old.Call(t, http.MethodPost, key+"/revoke", n.AdminKey, nil).Expect(http.StatusOK)
	// The second re-mask's rules lack the first one's.
	for _, field := range []string{"note", "door"} {
		setRules(n, field)
		n.Call(http.MethodPost, "/remasks", JSON{"from": "1970-01-01", "to": "2200-01-01"}).Expect(http.StatusAccepted)
	}
	old.Call(t, http.MethodPatch, "/v1/tenant", n.AdminKey, JSON{"benchmark_opt_out": true}).Expect(http.StatusOK)
	old.Call(t, http.MethodPatch, "/v1/tenant", n.AdminKey, JSON{"benchmark_opt_out": false, "name": ""}).Expect(http.StatusBadRequest)
	later := old.Tenant(t, "starter")
	setRules(later, "note")
	old.Call(t, http.MethodPatch, "/v1/tenant", later.AdminKey, JSON{"ml_training": true}).Expect(http.StatusOK)
	rules := n.Call(http.MethodGet, "/mask-rules", nil).JSON(http.StatusOK)

	s, done := restore(t, old, dir)
	n = on(s, n)
	assert.Equal(t, map[string]int{"key.revoke": 1, "mask_rules.set": 2, "remask.create": 2, "tenant.update": 1}, done.Applied)
	s.Call(t, http.MethodGet, "/v1/tenant", secret, nil).Expect(http.StatusUnauthorized)
	assert.Equal(t, true, s.Call(t, http.MethodGet, "/v1/tenant", n.AdminKey, nil).JSON(http.StatusOK)["benchmark_opt_out"])
	assert.Equal(t, rules, n.Call(http.MethodGet, "/mask-rules", nil).JSON(http.StatusOK))
	assert.Equal(t, `{"nights":2}`, s.SQL(t, `SELECT attributes FROM silver WHERE event_name = 'order.placed'`))
	assert.Empty(t, s.FilesHolding(t, "heron"))
	assert.Contains(t, string(s.Call(t, http.MethodGet, "/v1/audit", n.AdminKey, nil).Body), `"key.revoke.replay"`)
	requireVerified(t, s)

	// The restored installation has the changes as its own, so its backup does not get them twice.
	again, err := s.Changes.Replay(t.Context(), s.Erasure.Redos())
	require.NoError(t, err)
	assert.Empty(t, again.Applied)
}

func TestConsentsAndThePlatformsRulesHold(t *testing.T) {
	t.Parallel()
	old := apptest.Start(t)
	n := old.Tenant(t, "starter")
	for _, actor := range []string{"ann", "bob", "cy"} {
		n.Send(apptest.Event("order.placed", time.Now(), JSON{"actor_id": actor}))
	}
	dir := take(t, old)

	n.Call(http.MethodPost, "/consents", JSON{"actor_id": "ann", "purposes": []string{}}).Expect(http.StatusCreated)
	n.Send(apptest.Event(event.NameConsentWithdrawn, time.Now(), JSON{"actor_id": "bob"}))
	waittest.Until(t, "the event's entry is in the journal", func() bool {
		left, err := store.Get[int](t.Context(), old.DB, `SELECT count(*) FROM consents WHERE NOT journalled`)
		return err == nil && left == 0
	})
	rules := registry.PlatformRuleSet{Rules: []privacy.Rule{{Event: "*", Field: "attributes.note", Action: "drop"}}}
	_, err := old.Registry.SetPlatformRules(t.Context(), auth.Command(), rules)
	require.NoError(t, err)

	s, _ := restore(t, old, dir)
	n = on(s, n)
	assert.Equal(t, 1, n.Count())
	assert.Len(t, n.Call(http.MethodGet, "/consents", nil).JSON(http.StatusOK)["consents"], 2)
	assert.Len(t, n.Call(http.MethodGet, "/mask-rules", nil).JSON(http.StatusOK)["platform_rules"], 1)
}

func TestAnErasureComesBeforeTheRemaskThatFollowedIt(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	old := apptest.Start(t)
	n := old.Tenant(t, "starter")
	n.Send(apptest.Event("search.query.executed", time.Now(), JSON{"actor_id": "ann", "context": JSON{"query": "villa of ann"}}))
	dir := take(t, old)
	n.Call(http.MethodPost, "/erasures", JSON{"actor_id": "ann"}).Expect(http.StatusAccepted)
	n.Call(http.MethodPut, "/mask-rules", JSON{"rules": []JSON{{"event": "*", "field": "actor_id", "action": "drop"}}}).Expect(http.StatusOK)
	n.Call(http.MethodPost, "/remasks", JSON{"from": "1970-01-01", "to": "2200-01-01"}).Expect(http.StatusAccepted)
	s, _ := restore(t, old, dir)
	assert.Equal(t, "0", s.SQL(t, `SELECT count() FROM silver WHERE query != ''`))
}

// settings reads all that decides who gets in, and where events go.
func settings(t *testing.T, s *apptest.Server) map[string][]string {
	all := map[string][]string{}
	for table, columns := range map[string]string{
		"api_keys":                          "id hash role name origins expires_at revoked_at",
		"users":                             "id role",
		"logins":                            "id password_hash totp_secret",
		"recovery_codes":                    "login_id hash",
		"sessions":                          "hash",
		"password_links":                    "id",
		"tenants":                           "id ml_training retention_days external_id suspended_at",
		"projects":                          "id strict_mode policy_version",
		"event_schemas":                     "event_name version document created_at",
		"declassifications":                 "id status decided_by",
		"benchmark_rules":                   "k_min_tenants k_min_events",
		"webhooks":                          "id url event_names notices notices_only signature_header paused secret old_secret old_secret_until",
		"review_alerts":                     "project_id webhook",
		"review_items":                      "project_id id",
		"bulk_destinations":                 "id credentials daily",
		"bulk_exports":                      "id status='cancelled'",
		"billing_caps":                      "tenant_id events",
		"dashboards":                        "id embeddable",
		"watches":                           "id owner_id paused",
		"training_sets":                     "id",
		"saved_views":                       "id",
		"settings WHERE name = 'bi_access'": "value",
	} {
		row := "CAST(" + strings.Join(strings.Fields(columns), " AS TEXT) || ' ' || CAST(") + " AS TEXT)"
		rows, err := store.All[string](t.Context(), s.DB, "SELECT "+row+" FROM "+table)
		require.NoError(t, err)
		all[table] = nil
		for _, row := range rows { // the two databases spell booleans differently
			all[table] = append(all[table], strings.NewReplacer(" true", " 1", " false", " 0").Replace(row))
		}
	}
	return all
}

// closer opens something, and returns what closes it.
type closer func(t *testing.T, n apptest.Tenant) (shut func())

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func closeKeys(t *testing.T, n apptest.Tenant) func() {
	s, ctx := n.Server, t.Context()
	atOnce, _ := newKey(t, n)
	overlapping, _ := newKey(t, n)
	staff := must(s.Auth.CreateKey(ctx, auth.Command(), auth.NewKey{Role: auth.RoleOperator}))
	return func() {
		s.Call(t, http.MethodPost, overlapping+"/rotate", n.AdminKey, JSON{"overlap_seconds": 60}).Expect(http.StatusCreated)
		next := s.Call(t, http.MethodPost, atOnce+"/rotate", n.AdminKey, JSON{"overlap_seconds": 0}).JSON(http.StatusCreated)
		s.Call(t, http.MethodPost, "/v1/keys/"+next["id"].(string)+"/revoke", n.AdminKey, nil).Expect(http.StatusOK)
		must(s.Auth.RevokeKey(ctx, auth.Command(), staff.ID))
	}
}

func closeMembers(t *testing.T, n apptest.Tenant) func() {
	const password = "seven blue lanterns"
	a, ctx, command := n.Server.Auth, t.Context(), auth.Command()
	member := func(name string) auth.User {
		return must(a.CreateUser(ctx, command, auth.NewUser{TenantID: n.TenantID, Email: name + "@example.com", Password: password, Role: auth.RoleOwner}))
	}
	invite := func(p auth.Principal, name string) string {
		return strings.TrimPrefix(must(a.Invite(ctx, p, n.TenantID, name+"@example.com", auth.RoleAdmin)).Path, auth.LinkPath+"?token=")
	}
	demoted, guarded, relieved := member("ana"), member("ben"), member("cy")
	staff := must(a.CreateUser(ctx, command, auth.NewUser{Email: "dee@example.com", Password: password, Role: auth.RoleOperator}))
	kept, ended := must(a.Login(ctx, demoted.Email, password)), must(a.Login(ctx, demoted.Email, password))
	owner, _, err := a.Session(ctx, kept)
	require.NoError(t, err)
	invite(owner, "by-the-demoted")
	withdrawn, used := must(a.PeekLink(ctx, invite(command, "withdrawn"))), invite(command, "used")
	must(a.ResetLink(ctx, command, n.TenantID, relieved.ID))
	must(a.EnrolTOTP(ctx, command, relieved))
	must(a.Login(ctx, guarded.Email, password))
	standing := n.Server.Call(t, http.MethodGet, "/v1/usage", n.AdminKey, nil).JSON(http.StatusOK)["standing"].(JSON)
	require.NoError(t, n.Server.Billing.SetCap(ctx, owner, int64(standing["cap"].(float64))+2))
	return func() {
		require.NoError(t, n.Server.Billing.SetCap(ctx, owner, int64(standing["cap"].(float64))+1))
		require.NoError(t, a.Logout(ctx, ended))
		must(a.SetRole(ctx, command, n.TenantID, demoted.ID, auth.RoleAnalyst))
		require.NoError(t, a.RevokeInvitation(ctx, command, n.TenantID, withdrawn.ID))
		require.NoError(t, a.RemoveUser(ctx, command, n.TenantID, must(a.UseLink(ctx, used, password, "")).ID))
		require.NoError(t, a.RemoveUser(ctx, command, "", staff.ID))
		must(a.SetPassword(ctx, command, n.TenantID, relieved.ID, "another "+password))
		must(a.ResetTOTP(ctx, command, n.TenantID, relieved.ID))
		codes := must(a.EnrolTOTP(ctx, command, guarded)).RecoveryCodes
		require.NoError(t, a.Logout(ctx, must(a.FinishLogin(ctx, must(a.Login(ctx, guarded.Email, password)), codes[0]))))
	}
}

func closeSettings(t *testing.T, n apptest.Tenant) func() {
	s, ctx := n.Server, t.Context()
	admin := must(s.Auth.Authenticate(ctx, n.AdminKey))
	staff := must(s.Auth.CreateKey(ctx, auth.Command(), auth.NewKey{Role: auth.RoleCompliance})).Secret
	seat := func(class string) JSON {
		return JSON{"properties": JSON{"attributes": JSON{"properties": JSON{"seat": JSON{"x-privacy-class": class}}}}}
	}
	s.Call(t, http.MethodPatch, "/v1/tenant", n.AdminKey, JSON{"ml_training": true}).Expect(http.StatusOK)
	n.Call(http.MethodPut, "/schemas/trip/1", seat("pii_strict")).Expect(http.StatusOK)
	asked := n.Call(http.MethodPost, "/declassifications", JSON{"event_name": "trip", "version": "2", "document": seat("public"), "reason": "A class."}).JSON(http.StatusCreated)
	view := must(s.Tenancy.SaveView(ctx, admin, n.ProjectID, "Top queries", "/explore?by=query"))
	made := func(path string, body JSON) string {
		return path + "/" + n.Call(http.MethodPost, path, body).JSON(http.StatusCreated)["id"].(string)
	}
	board, alert := JSON{"name": "Monday", "embeddable": true}, JSON{"name": "Quiet", "kind": "stopped"}
	hidden, dropped, paused, deleted := made("/dashboards", board), made("/dashboards", board), made("/alerts", alert), made("/alerts", alert)
	n.Send(apptest.Event("stay", time.Now(), JSON{"attributes": JSON{"seat": "window"}}))
	var review struct{ Items []struct{ ID int64 } }
	waittest.Until(t, "the event is listed", func() bool {
		n.Call(http.MethodGet, "/review", nil).Decode(http.StatusOK, &review)
		return len(review.Items) > 0
	})
	// The login is never used, and the port is one that the test has just had.
	unused := httptest.NewServer(nil)
	unused.Close()
	require.NoError(t, s.BIAccess().Enable(ctx, auth.Command(), netip.MustParseAddrPort(unused.Listener.Addr().String())))
	suspended := s.Tenant(t, "free")
	suspended.ExternalID()
	return func() {
		must(s.Tenancy.SetTerms(ctx, auth.Command(), suspended.TenantID, tenancy.TenantTerms{Suspended: new(true), ExternalID: new("")}))
		require.NoError(t, s.BIAccess().Disable(ctx, auth.Command()))
		s.Call(t, http.MethodPatch, "/v1/tenant", n.AdminKey, JSON{"ml_training": false}).Expect(http.StatusOK)
		s.Call(t, http.MethodPut, "/v1/tenant/retention", n.AdminKey, JSON{"days": 90}).Expect(http.StatusOK)
		n.Call(http.MethodPatch, "", JSON{"strict_mode": true}).Expect(http.StatusOK)
		n.Call(http.MethodPut, "/schemas/stay/1", seat("pii_strict")).Expect(http.StatusOK)
		n.Call(http.MethodPost, "/review/remove", JSON{"ids": []int64{review.Items[0].ID}}).Expect(http.StatusOK)
		s.Call(t, http.MethodPost, "/v1/declassifications/"+asked["id"].(string)+"/decision", staff,
			JSON{"status": "rejected", "note": "Ask Annabel."}).Expect(http.StatusOK)
		n.Call(http.MethodPatch, hidden, JSON{"embeddable": false}).Expect(http.StatusOK)
		n.Call(http.MethodPut, paused, JSON{"name": "Quiet", "kind": "stopped", "paused": true}).Expect(http.StatusOK)
		n.Call(http.MethodDelete, dropped, nil).Expect(http.StatusNoContent)
		n.Call(http.MethodDelete, deleted, nil).Expect(http.StatusNoContent)
		require.NoError(t, s.Tenancy.DeleteView(ctx, admin, n.ProjectID, view.ID))
		must(s.Tenancy.SetBenchmarkRules(ctx, auth.Command(), tenancy.BenchmarkSettings{KMinTenants: new(int64(25))}))
	}
}

func closeDeliveries(t *testing.T, n apptest.Tenant) func() {
	// As a bucket it takes the test object, and keeps exports waiting.
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); strings.HasSuffix(r.URL.Path, ".gz") {
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
		}
	}))
	t.Cleanup(receiver.Close)
	create := func(path string, body JSON, status int) string {
		return path + "/" + n.Call(http.MethodPost, path, body).JSON(status)["id"].(string)
	}
	n.Send(searches(1)...)
	hook := JSON{"url": receiver.URL}
	changed, deleted := create("/webhooks", hook, http.StatusCreated), create("/webhooks", hook, http.StatusCreated)
	narrowed := create("/webhooks", hook, http.StatusCreated)
	bucket := JSON{"endpoint": receiver.URL, "bucket": "events", "access_key_id": "old", "secret_access_key": "old"}
	rekeyed, dropped := create("/export-destinations", bucket, http.StatusCreated), create("/export-destinations", bucket, http.StatusCreated)
	stored := create("/exports", JSON{"period": "30d"}, http.StatusAccepted)
	awaitExport(t, n, strings.TrimPrefix(stored, "/exports/"))
	sending := create("/exports", JSON{"period": "30d", "destination_id": strings.TrimPrefix(rekeyed, "/export-destinations/")}, http.StatusAccepted)
	other := n.Server.Tenant(t, "enterprise")
	n.Call(http.MethodPut, "/review/webhook", hook).Expect(http.StatusOK)
	other.Call(http.MethodPut, "/review/webhook", hook).Expect(http.StatusOK)
	return func() {
		n.Call(http.MethodPatch, changed, JSON{"url": receiver.URL + "/new", "paused": true, "event_names": []string{"stay"}, "signature_header": "X-Seal"}).Expect(http.StatusOK)
		n.Call(http.MethodPatch, narrowed, JSON{"notices": []string{"alert.changed"}, "notices_only": true}).Expect(http.StatusOK)
		n.Call(http.MethodPost, changed+"/rotate", JSON{"overlap_seconds": 0}).Expect(http.StatusOK)
		n.Call(http.MethodPatch, rekeyed, JSON{"access_key_id": "new", "secret_access_key": "new"}).Expect(http.StatusOK)
		n.Call(http.MethodPost, sending+"/cancel", nil).Expect(http.StatusOK)
		other.Call(http.MethodPut, "/review/webhook", hook).Expect(http.StatusOK)
		for _, path := range []string{deleted, dropped, stored, "/review/webhook"} {
			n.Call(http.MethodDelete, path, nil).Expect(http.StatusNoContent)
		}
	}
}

func closeTrainingSet(t *testing.T, n apptest.Tenant) func() {
	s := n.Server
	key := s.StaffKey(t, auth.RoleML).Secret
	_, err := s.DB.Exec(t.Context(), `INSERT INTO training_sets VALUES ('set_old', 'Old', '{}', '{}', 'test', 1, $1)`, store.At(time.Now().Add(time.Hour)))
	require.NoError(t, err)
	return func() {
		s.Call(t, http.MethodDelete, "/v1/staff/training-sets/set_old", key, nil).Expect(http.StatusNoContent)
	}
}

func TestNothingThatWasClosedOpensAgain(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	old := apptest.Start(t, func(s *apptest.Setup) { s.WebhookAllow = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")} })
	var shuts []func()
	for _, open := range []closer{closeKeys, closeMembers, closeSettings, closeDeliveries, closeTrainingSet} {
		shuts = append(shuts, open(t, old.Tenant(t, "enterprise")))
	}
	dir, opened := take(t, old), settings(t, old)
	for _, shut := range shuts {
		shut()
	}
	closed := settings(t, old)
	require.NoError(t, old.Journal.Read(func(e journal.Entry) error {
		assert.NotRegexp(t, `example\.com|Annabel|lanterns|pl_[a-z]+_[0-9a-f]{8}|whsec_|127\.0\.0\.1:\d+/new`, string(e.Body))
		return nil
	}))

	s, _ := restore(t, old, dir)
	restored := settings(t, s)
	for table, rows := range opened {
		assert.NotElementsMatch(t, rows, closed[table], "the test changes %s", table)
		assert.ElementsMatch(t, closed[table], restored[table], table)
	}
	requireVerified(t, s)
}

func TestAChangeReachesAJournalThatWasAway(t *testing.T) {
	maintest.Slow(t)
	t.Setenv("PEERLENS_TEST_DATABASE", "sqlite") // on PostgreSQL a server that loses its journal stops
	old := apptest.Start(t)
	n := old.Tenant(t, "starter")
	key, secret := newKey(t, n)
	dir, path := take(t, old), old.Journal.Path

	require.NoError(t, os.Rename(path, path+".away"))
	require.NoError(t, os.Mkdir(path, 0o700))
	for range 2 {
		assert.Contains(t, old.Call(t, http.MethodPost, key+"/revoke", n.AdminKey, nil).Problem(http.StatusServiceUnavailable, "unavailable"), "has been made")
	}
	old.Call(t, http.MethodGet, "/v1/tenant", secret, nil).Expect(http.StatusUnauthorized)
	newKey(t, n)
	old.Stop()
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.Rename(path+".away", path))
	old.Restart()
	waittest.Until(t, "the job has written the change", func() bool { return must(os.Stat(path)).Size() > 0 })
	old.Stop()

	// A second process can write the same lines again.
	lines := must(os.ReadFile(path))
	require.NoError(t, os.WriteFile(path, append(lines, lines...), 0o600))
	s, done := restore(t, old, dir)
	assert.Equal(t, map[string]int{"key.revoke": 1}, done.Applied)
	s.Call(t, http.MethodGet, "/v1/tenant", secret, nil).Expect(http.StatusUnauthorized)

	require.NoError(t, s.Journal.Append("from.the.future", json.RawMessage(`{}`)))
	_, err := s.Changes.Replay(t.Context())
	require.ErrorContains(t, err, "a newer version")
}

func TestACommandWithoutTheFlagStillReachesTheServersJournal(t *testing.T) {
	maintest.Slow(t)
	t.Setenv("PEERLENS_TEST_DATABASE", "sqlite") // on PostgreSQL such a command is refused
	s := apptest.Start(t, func(s *apptest.Setup) { s.Tombstones = filepath.Join(t.TempDir(), "elsewhere") })
	require.NoError(t, s.Changes.Job().Run(t.Context()))
	o := s.Options
	o.Tombstones = ""
	command := must(app.OpenControl(t.Context(), o))
	require.NoError(t, command.BIAccess().Disable(t.Context(), auth.Command()))
	require.NoError(t, command.Close())
	waittest.Until(t, "the server has written the change", func() bool { return must(os.Stat(s.Journal.Path)).Size() > 0 })
}
