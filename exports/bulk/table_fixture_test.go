package bulk_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/exports/bulk"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/apptest/miniotest"
	"peerlens/internal/dev/waittest"
)

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}

func allowLoopback(setup *apptest.Setup) { setup.WebhookAllow = loopback }

// A meddler stands between the server and the bucket, which pass reaches.
type meddler func(w http.ResponseWriter, r *http.Request, pass http.Handler)

// table is a tenant's Iceberg destination, in the folder that has the tenant's id.
type table struct {
	apptest.Tenant
	t            *testing.T
	b            *bucket
	endpoint, id string
	meddler      atomic.Pointer[meddler]
}

func newTable(t *testing.T, b *bucket, s *apptest.Server) *table {
	l := &table{Tenant: s.Tenant(t, "enterprise"), t: t, b: b}
	pass := httputil.NewSingleHostReverseProxy(b.client.EndpointURL())
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// MinIO hangs up on a write whose condition fails. If the body were still on its way, the proxy would answer 502.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if m := l.meddler.Load(); m != nil {
			(*m)(w, r, pass)
		} else {
			pass.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	l.endpoint = proxy.URL
	return l
}

func (l *table) meddle(m meddler) { l.meddler.Store(&m) }

// refuse has the bucket deny the requests of a method whose URL has a part.
func (l *table) refuse(method, part string) {
	l.meddle(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Method == method && strings.Contains(r.URL.String(), part) {
			w.WriteHeader(http.StatusForbidden)
		} else {
			pass.ServeHTTP(w, r)
		}
	})
}

func (l *table) request(prefix string) JSON {
	body := destination(l.endpoint, prefix)
	body["daily"], body["format"] = true, "iceberg"
	return body
}

func (l *table) create() {
	l.t.Helper()
	before := l.latest()
	l.id = l.Call(http.MethodPost, "/export-destinations", l.request(l.TenantID)).JSON(http.StatusCreated)["id"].(string)
	l.await(before, bulk.Done)
}

func (l *table) latest() (e bulk.Export) {
	var list struct{ Exports []bulk.Export }
	if l.Call(http.MethodGet, "/exports", nil).Decode(http.StatusOK, &list); len(list.Exports) > 0 {
		e = list.Exports[0]
	}
	return e
}

// start asks for a run, and returns the one before it.
func (l *table) start() bulk.Export {
	before := l.latest()
	l.Call(http.MethodPatch, "/export-destinations/"+l.id, JSON{"daily": true}).Expect(http.StatusOK)
	require.NoError(l.t, l.Server.Bulk.Jobs()[0].Run(l.t.Context()))
	return before
}

// await waits for the end of a run that came after another.
func (l *table) await(before bulk.Export, status bulk.Status) (e bulk.Export) {
	l.t.Helper()
	waittest.Until(l.t, "a run's end", func() bool {
		e = l.latest()
		return e.CreatedAt > before.CreatedAt && !e.Active()
	})
	require.Equal(l.t, status, e.Status, e.Cause)
	return e
}

func (l *table) run() bulk.Export {
	l.t.Helper()
	return l.await(l.start(), bulk.Done)
}

func (l *table) state() bulk.Table {
	var list struct{ Destinations []bulk.Destination }
	l.Call(http.MethodGet, "/export-destinations", nil).Decode(http.StatusOK, &list)
	return *list.Destinations[0].Table
}

// objects lists every version of what is in a part of the folder.
func (l *table) objects(part string) (all []minio.ObjectInfo) {
	for o := range l.b.client.ListObjects(l.t.Context(), "events", minio.ListObjectsOptions{Prefix: l.TenantID + "/" + part, Recursive: true, WithVersions: true}) {
		require.NoError(l.t, o.Err)
		all = append(all, o)
	}
	return all
}

func (l *table) put(name, text string) {
	_, err := l.b.client.PutObject(l.t.Context(), "events", l.TenantID+"/"+name, strings.NewReader(text), int64(len(text)), minio.PutObjectOptions{})
	require.NoError(l.t, err)
}

func (l *table) remove(objects ...minio.ObjectInfo) {
	for _, o := range objects {
		require.NoError(l.t, l.b.client.RemoveObject(l.t.Context(), "events", o.Key, minio.RemoveObjectOptions{VersionID: o.VersionID}))
	}
}

// reading is what PyIceberg found. Recent counts the files that it needs for the time since yesterday began.
type reading struct {
	Metadata              string
	IDs, Snapshots, Files []string
	Recent                int
}

// read has PyIceberg find the table by its folder. It checks that the table equals a pull in every column,
// and that the bucket has no other data file, not even as an earlier version.
func (l *table) read() (r reading) {
	t := l.t
	t.Helper()
	program, err := filepath.EvalSymlinks(apptest.Program(t, "pyiceberg"))
	require.NoError(t, err)
	// A tenant may start only a few pulls in a minute.
	l.Server.Clock.Advance(time.Minute)
	pull, state := filepath.Join(t.TempDir(), "pull.parquet"), l.state()
	require.NoError(t, os.WriteFile(pull, l.Call(http.MethodGet, "/analytics?format=parquet&since=start", nil).Expect(http.StatusOK).Body, 0o600))
	python := exec.Command(filepath.Join(filepath.Dir(program), "python3"), "testdata/read_table.py",
		state.Location, l.b.url, miniotest.KeyID, miniotest.Secret, pull, noon(1).Truncate(day).Format("2006-01-02T15:04:05-07:00"))
	python.Env, python.Stderr = []string{"HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=us-east-1"}, t.Output()
	out, err := python.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(out, &r))

	assert.Equal(t, state.MetadataLocation, r.Metadata)
	assert.Len(t, r.IDs, int(state.Rows))
	var present []string
	for _, o := range l.objects("data/created_at_day=") {
		present = append(present, "s3://events/"+o.Key)
	}
	assert.ElementsMatch(t, r.Files, present)
	return r
}
