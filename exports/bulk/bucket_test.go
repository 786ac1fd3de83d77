package bulk_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/exports/bulk"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/apptest/miniotest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
)

// bucket is a real MinIO, behind a proxy in which a test can hold up or fail the uploads of day files.
type bucket struct {
	client *minio.Client
	url    string
	// before, if set, sees each such upload, and returns a status to fail it with, or 0.
	before atomic.Pointer[func() int]
}

func startBucket(t *testing.T) *bucket {
	server := miniotest.Start(t)
	b, forward := &bucket{client: server.Client}, httputil.NewSingleHostReverseProxy(server.Client.EndpointURL())
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before := b.before.Load(); before != nil && strings.HasSuffix(r.URL.Path, ".gz") {
			if status := (*before)(); status != 0 {
				w.WriteHeader(status)
				return
			}
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	b.url = proxy.URL
	return b
}

func (b *bucket) intercept(before func() int) { b.before.Store(&before) }

func destination(endpoint, prefix string) JSON {
	return JSON{"endpoint": endpoint, "bucket": "events", "prefix": prefix, "access_key_id": miniotest.KeyID, "secret_access_key": miniotest.Secret}
}

func (b *bucket) add(n apptest.Tenant, daily bool) string {
	body := destination(b.url, n.TenantID)
	body["daily"] = daily
	return n.Call(http.MethodPost, "/export-destinations", body).JSON(http.StatusCreated)["id"].(string)
}

// runs returns a column of each finished export in a tenant's folder, and checks that no file lies outside them.
func (b *bucket) runs(t *testing.T, n apptest.Tenant) (runs [][]string) {
	fetch := func(key string) []byte {
		object, err := b.client.GetObject(t.Context(), "events", key, minio.GetObjectOptions{})
		require.NoError(t, err)
		body, err := io.ReadAll(object)
		require.NoError(t, err)
		return body
	}
	strays := 0
	for object := range b.client.ListObjects(t.Context(), "events", minio.ListObjectsOptions{Prefix: n.TenantID, Recursive: true}) {
		require.NoError(t, object.Err)
		folder, name := path.Split(object.Key)
		if strays++; name == "manifest.json" {
			var m bulk.Manifest
			require.NoError(t, json.Unmarshal(fetch(object.Key), &m))
			runs = append(runs, readBack(t, m, "event_id", func(name string) []byte { return fetch(folder + name) }))
			if strays -= len(m.Files) + 1; m.Erased != nil {
				runs, strays = append(runs, strings.Fields(string(fetch(folder+m.Erased.Name)))), strays-1
			}
		}
	}
	require.Zero(t, strays)
	return runs
}

// awaitRun waits for the tenant to have count exports, and for the newest to end.
func awaitRun(t *testing.T, n apptest.Tenant, count int, status bulk.Status) bulk.Export {
	var list struct{ Exports []bulk.Export }
	waittest.Until(t, "a run", func() bool {
		n.Call(http.MethodGet, "/exports", nil).Decode(http.StatusOK, &list)
		return len(list.Exports) == count && list.Exports[0].Status == status
	})
	return list.Exports[0]
}

func TestBuckets(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	b := startBucket(t)
	s := apptest.Start(t, func(setup *apptest.Setup) { setup.WebhookAllow = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")} })

	t.Run("a destination is checked, and its key is kept secret", func(t *testing.T) {
		n, other := s.Tenant(t, "enterprise"), s.Tenant(t, "enterprise")
		for _, c := range [][4]string{
			{"secret_access_key", "wrong", "destination_failed", "SignatureDoesNotMatch"}, {"bucket", "absent", "destination_failed", "NoSuchBucket"},
			{"prefix", "../up", "invalid_request", "prefix"}, {"endpoint", b.url + "/events", "invalid_request", "endpoint"},
			{"access_key_id", "", "invalid_request", "access_key_id"},
		} {
			body := destination(b.url, "")
			body[c[0]] = c[1]
			assert.Contains(t, n.Call(http.MethodPost, "/export-destinations", body).Problem(http.StatusBadRequest, c[2]), c[3])
		}
		id := b.add(n, false)
		assert.NotContains(t, string(n.Call(http.MethodGet, "/export-destinations", nil).Expect(http.StatusOK).Body), "partner-")
		assert.Empty(t, s.FilesHolding(t, miniotest.Secret))
		other.Call(http.MethodPost, "/exports", JSON{"destination_id": id}).Problem(http.StatusNotFound, "not_found")
		n.Call(http.MethodDelete, "/export-destinations/"+id, nil).Expect(http.StatusNoContent)
	})

	t.Run("an outage is retried, and a refusal is not", func(t *testing.T) {
		n := s.Tenant(t, "enterprise")
		n.Send(viewed("a", 2), viewed("b", 1))
		to := JSON{"destination_id": b.add(n, false)}
		b.intercept(func() int { return http.StatusForbidden })
		assert.Contains(t, await(t, n, start(n, to), bulk.Failed).Cause, "403")
		b.intercept(func() int { return http.StatusServiceUnavailable })
		id := start(n, to)
		waittest.Until(t, "a cause", func() bool { return get(n, id).Cause != "" })
		b.before.Store(nil)
		assert.Empty(t, await(t, n, id, bulk.Done).Cause)
		assert.Equal(t, [][]string{{"a", "b"}}, b.runs(t, n))
		assert.Empty(t, stored(t, s, id))
	})

	t.Run("a stuck export holds up no other tenant, and a rewrite defeats its file", func(t *testing.T) {
		n, other := s.Tenant(t, "enterprise"), s.Tenant(t, "enterprise")
		n.Send(viewed("kept", 1), viewed("erased", 1))
		other.Send(viewed("a", 1))
		var held atomic.Bool
		release := make(chan struct{})
		b.intercept(func() int {
			held.Store(true)
			select {
			case <-release:
			case <-t.Context().Done():
			}
			return 0
		})
		id := start(n, JSON{"destination_id": b.add(n, false)})
		waittest.Until(t, "the upload", held.Load)
		waiting := []string{start(n, JSON{}), start(n, JSON{})}
		n.Call(http.MethodPost, "/exports", JSON{}).Problem(http.StatusConflict, "limit_reached")
		await(t, other, start(other, JSON{}), bulk.Done)
		for _, id := range waiting {
			assert.Equal(t, "cancelled", n.Call(http.MethodPost, "/exports/"+id+"/cancel", nil).JSON(http.StatusOK)["status"])
		}

		s.SQL(t, "ALTER TABLE silver DELETE WHERE event_id = 'erased' SETTINGS mutations_sync = 1")
		require.NoError(t, s.Bulk.Remake(t.Context(), n.ProjectID, noon(1), noon(0)))
		assert.Empty(t, stored(t, s, id))
		close(release)
		await(t, n, id, bulk.Done)
		assert.Equal(t, [][]string{{"kept"}}, b.runs(t, n))
	})

	t.Run("each event is in one daily run, though it is late or a run fails", func(t *testing.T) {
		n := s.Tenant(t, "enterprise")
		n.Send(viewed("a", 5), viewed("b", 2))
		var uploads atomic.Int64
		b.intercept(func() int { return map[int64]int{2: http.StatusForbidden}[uploads.Add(1)] })
		id := b.add(n, true)
		failed := awaitRun(t, n, 1, bulk.Failed)
		n.Call(http.MethodDelete, "/exports/"+failed.ID, nil).Problem(http.StatusConflict, "daily_run")
		n.Send(viewed("late", 5), viewed("new", 1))
		n.Call(http.MethodPatch, "/export-destinations/"+id, JSON{"access_key_id": miniotest.KeyID, "secret_access_key": miniotest.Secret}).Expect(http.StatusOK)
		awaitRun(t, n, 1, bulk.Done)
		for run := 2; run <= 3; run++ {
			s.Clock.Advance(day)
			assert.False(t, awaitRun(t, n, run, bulk.Done).Truncated)
		}
		assert.Equal(t, [][]string{{"a", "b"}, {"late", "new"}, nil}, b.runs(t, n))

		n.Send(apptest.Event("offer.viewed", s.Clock.Now(), JSON{"event_id": "hers", "actor_id": "ann"}))
		s.Clock.Advance(day)
		awaitRun(t, n, 4, bulk.Done)
		n.AwaitErasure(n.Call(http.MethodPost, "/erasures", JSON{"actor_id": "ann"}).JSON(http.StatusAccepted)["id"].(string))
		s.Clock.Advance(day)
		awaitRun(t, n, 5, bulk.Done)
		runs := b.runs(t, n)
		assert.Contains(t, fmt.Sprint(runs[len(runs)-1]), fmt.Sprintf("event_id,%x,", sha256.Sum256([]byte("hers"))))
	})
}

func TestAnEndpointCannotBePrivate(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer private.Close()
	n := apptest.Start(t).Tenant(t, "enterprise")
	for _, endpoint := range []string{private.URL, strings.Replace(private.URL, "127.0.0.1", "localhost", 1)} {
		reply := n.Call(http.MethodPost, "/export-destinations", destination(endpoint, ""))
		assert.Contains(t, reply.JSON(http.StatusBadRequest)["detail"], "loopback")
	}
	assert.Zero(t, calls.Load())
}
