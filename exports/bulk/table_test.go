package bulk_test

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/exports"
	"peerlens/exports/bulk"
	"peerlens/exports/bulk/lake"
	"peerlens/internal/app"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
)

func searched(id, actor string, daysAgo int) JSON {
	return apptest.Event("search.query.executed", noon(daysAgo).Add(123*time.Millisecond), JSON{
		"event_id": id, "actor_id": actor, "session_id": "visit of " + id, "attributes": JSON{"note": "=1+1, \"é\"\n🏔"},
		"context": JSON{"query": "villa of " + actor, "found": 3, "latency_ms": 1.5},
	})
}

func TestATableFollowsItsEvents(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	b := startBucket(t)
	require.NoError(t, b.client.EnableVersioning(t.Context(), "events"))
	l := newTable(t, b, apptest.Start(t, allowLoopback))
	l.Server.Tenant(t, "enterprise").Send(viewed("another tenant's", 1))
	l.create()
	assert.Empty(t, l.read().IDs)

	l.Send(searched("ann's", "ann", 5), searched("bob's", "bob", 5), searched("cy's", "cy", 3), viewed("plain", 1))
	l.run()
	l.Send(viewed("late", 5), viewed("plain", 1))
	assert.EqualValues(t, 1, l.run().RowsDone)
	assert.Zero(t, l.run().RowsDone)
	r := l.read()
	assert.Equal(t, []string{"late", "ann's", "bob's", "cy's", "plain"}, r.IDs)
	assert.Equal(t, []string{"append 4", "append 5"}, r.Snapshots)
	assert.Equal(t, 1, r.Recent)

	// An erasure replaces its own day, and no other.
	theirs := []string{"data/notes.txt", "metadata/686d853d-ed88-48b0-b11f-120c49a81fde-m0.avro", "metadata/686d853d-ed88-48b0-b11f-120c49a81fde-m1.avro"}
	for _, name := range theirs {
		l.put(name, "the tenant's own")
	}
	require.NoError(t, b.client.RemoveObject(t.Context(), "events", l.TenantID+"/"+theirs[2], minio.RemoveObjectOptions{}))
	l.AwaitErasure(l.Call(http.MethodPost, "/erasures", JSON{"actor_id": "ann"}).JSON(http.StatusAccepted)["id"].(string))
	assert.True(t, l.state().ChangesWaiting)
	l.refuse(http.MethodDelete, "")
	assert.Contains(t, l.await(l.start(), bulk.Failed).Cause, "refused to delete")
	assert.True(t, l.state().ChangesWaiting)
	l.meddler.Store(nil)
	assert.EqualValues(t, 3, l.run().RowsDone)
	assert.False(t, l.state().ChangesWaiting)
	r = l.read()
	assert.NotContains(t, r.IDs, "ann's")
	assert.Equal(t, []string{"overwrite 5"}, r.Snapshots)
	assert.Len(t, l.objects("metadata/snap-"), 1)
	for i, versions := range []int{1, 1, 2} {
		assert.Len(t, l.objects(theirs[i]), versions, theirs[i])
	}

	// Withdrawn consent empties a day. The other changes leave the counts as they were.
	l.Call(http.MethodPost, "/consents", JSON{"actor_id": "cy", "purposes": []string{}}).Expect(http.StatusCreated)
	waittest.Until(t, "the consent's mark", func() bool { return l.state().ChangesWaiting })
	assert.Zero(t, l.run().RowsDone)
	assert.EqualValues(t, 4, l.state().Rows)
	l.Call(http.MethodPut, "/event-types", JSON{"types": JSON{"offer.viewed": "conversion"}}).Expect(http.StatusOK)
	assert.EqualValues(t, 4, l.run().RowsDone)
	assert.NotContains(t, l.read().IDs, "cy's")

	l.Call(http.MethodPost, "/consents", JSON{"actor_id": "cy", "purposes": []string{"service_delivery"}}).Expect(http.StatusCreated)
	_, err := l.Server.Erasure.Rotate(t.Context(), auth.Command(), l.TenantID)
	require.NoError(t, err)
	l.run()
	assert.Contains(t, l.read().IDs, "cy's")

	l.Call(http.MethodPut, "/mask-rules", JSON{"rules": []JSON{{"event": "*", "field": "attributes.note", "action": "drop"}}}).Expect(http.StatusOK)
	l.Call(http.MethodPost, "/remasks", JSON{"from": "1970-01-01", "to": "2200-01-01"}).Expect(http.StatusAccepted)
	waittest.Until(t, "the re-mask's mark", func() bool { return l.state().ChangesWaiting })
	l.run()
	l.read()

	// Nothing announces that a day has left the plan's history.
	l.Server.Clock.Set(noon(4).AddDate(0, 25, 0))
	waittest.Until(t, "the old day's removal", func() bool { return l.state().Rows < 5 })
}

func TestATableNeedsAFolderOfItsOwn(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	b, s := startBucket(t), apptest.Start(t, allowLoopback)
	l := newTable(t, b, s)
	refusal := func(n apptest.Tenant, body JSON) any {
		return n.Call(http.MethodPost, "/export-destinations", body).JSON(http.StatusBadRequest)["detail"]
	}
	once := l.request("once")
	once["daily"] = false
	assert.Contains(t, refusal(l.Tenant, once), "daily must be on")
	s.Tenant(t, "starter").Call(http.MethodPost, "/export-destinations", l.request("small")).Problem(http.StatusForbidden, "plan_required")

	l.put("report.csv", "a,b")
	assert.Contains(t, refusal(l.Tenant, l.request(l.TenantID)), "already holds files")
	l.put("metadata/v1.metadata.json", "{}")
	assert.Contains(t, refusal(l.Tenant, l.request(l.TenantID)), "another program")
	require.Len(t, l.objects(""), 2)
	l.remove(l.objects("")...)

	l.meddle(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Header.Get("If-None-Match") == "" {
			pass.ServeHTTP(w, r)
		}
	})
	assert.Contains(t, refusal(l.Tenant, l.request(l.TenantID)), "ignores the conditions")
	l.refuse(http.MethodHead, "versionId=")
	assert.Contains(t, refusal(l.Tenant, l.request(l.TenantID)), "refused to give a version")
	l.meddle(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.URL.Query().Has("list-type") {
			_, _ = io.WriteString(w, "<ListBucketResult>"+strings.Repeat("<Contents><Key>a/</Key></Contents>", 40_000)+"</ListBucketResult>")
		} else {
			pass.ServeHTTP(w, r)
		}
	})
	assert.Contains(t, refusal(l.Tenant, l.request(l.TenantID)), "more than 1 MB")
	l.meddler.Store(nil)

	l.Send(viewed("a", 2), viewed("b", 1))
	l.create()
	assert.Contains(t, refusal(l.Tenant, l.request(l.TenantID+"/inner")), "overlaps")
	assert.Contains(t, refusal(l.Tenant, destination(l.endpoint, l.TenantID)), "overlaps")
	alias := l.request(l.TenantID)
	alias["endpoint"] = b.url
	assert.Contains(t, refusal(l.Tenant, alias), "the table of the destination")
	assert.Contains(t, refusal(s.Tenant(t, "enterprise"), alias), "another project")
	l.Call(http.MethodPost, "/exports", JSON{"destination_id": l.id}).Problem(http.StatusBadRequest, "invalid_request")
	l.Call(http.MethodPost, "/exports", JSON{"format": "iceberg"}).Problem(http.StatusBadRequest, "invalid_request")

	// A lost file is made again, and a destination that is added again takes its table over.
	l.remove(l.objects("data/")[0])
	assert.EqualValues(t, 1, l.run().RowsDone)
	l.Call(http.MethodDelete, "/export-destinations/"+l.id, nil).Expect(http.StatusNoContent)
	// Saving has no time for the manifests, which can be hundreds.
	l.refuse(http.MethodGet, ".avro")
	l.id = l.Call(http.MethodPost, "/export-destinations", l.request(l.TenantID)).JSON(http.StatusCreated)["id"].(string)
	l.await(bulk.Export{}, bulk.Failed)
	// Nothing says who was erased while it had no destination.
	l.refuse(http.MethodDelete, "")
	l.await(l.start(), bulk.Failed)
	assert.True(t, l.state().ChangesWaiting)
	l.meddler.Store(nil)
	assert.EqualValues(t, 2, l.run().RowsDone)
	assert.False(t, l.state().ChangesWaiting)
	assert.True(t, strings.HasSuffix(l.state().MetadataLocation, "/v4.metadata.json"))

	l.put("metadata/v5.metadata.json", "{}")
	assert.Contains(t, l.await(l.start(), bulk.Failed).Cause, "another program")
	l.remove(l.objects("")...)
	l.run()
	assert.Equal(t, []string{"a", "b"}, l.read().IDs)
}

func TestATableFollowsARestore(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	old := apptest.Start(t, allowLoopback)
	l := newTable(t, startBucket(t), old)
	l.Send(viewed("a", 2))
	l.create()
	l.Send(viewed("b", 2))
	backup := filepath.Join(t.TempDir(), "backup")
	_, err := old.Backup(t.Context(), backup)
	require.NoError(t, err)
	l.Send(viewed("resent", 2), viewed("lost", 1))
	l.run()

	o := app.Options{Data: filepath.Join(t.TempDir(), "restored"), Tombstones: old.Journal.Path, Now: old.Clock.Now, Log: old.Log}
	old.Stop()
	_, err = app.Restore(t.Context(), o, app.Restoring{From: backup})
	require.NoError(t, err)
	l.Server = apptest.Start(t, allowLoopback, func(s *apptest.Setup) { s.Data = o.Data })
	// The journal has brought back the last request for a run.
	waittest.Until(t, "a run", func() bool { return l.state().Rows == 2 && !l.latest().Active() })
	l.Send(viewed("resent", 2))
	l.run()
	assert.Equal(t, []string{"a", "b", "resent"}, l.read().IDs)
}

func TestATableGainsAColumnThatExportsHaveGained(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	b, s := startBucket(t), apptest.Start(t, allowLoopback)
	l := newTable(t, b, s)
	earlier, err := lake.Open(t.Context(), lake.Folder{
		Client: b.client, Bucket: "events", Prefix: l.TenantID, Key: s.Keys.Key("lake", l.ProjectID),
		Explain: func(_ string, err error) error { return err },
	})
	require.NoError(t, err)
	change := lake.Change{Run: "earlier", Fields: exports.IcebergFields()[:30]}
	require.NoError(t, earlier.Commit(t.Context(), change))
	require.ErrorIs(t, earlier.Commit(t.Context(), change), lake.ErrOvertaken)
	l.Send(searched("a", "ann", 1))
	l.create()
	assert.Equal(t, []string{"a"}, l.read().IDs)
}
