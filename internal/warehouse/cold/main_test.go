package cold_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/internal/app"
	"peerlens/internal/control/store"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/apptest/miniotest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/holdings"
	"peerlens/internal/warehouse/placements"
)

func TestMain(m *testing.M) { apptest.Main(m) }

type JSON = apptest.JSON

const day = 24 * time.Hour

// scene is an installation with 20 events in each of two old months, and 20 recent ones.
type scene struct {
	*apptest.Server
	t      *testing.T
	bucket *miniotest.Server
	n      apptest.Tenant
	// old are the events of the two months.
	old []JSON
	log logBuffer
}

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

func options(b *miniotest.Server, path string) app.BucketOptions {
	return app.BucketOptions{ColdBucket: b.URL + "/" + path, ColdRegion: miniotest.Region, ColdKeyID: miniotest.KeyID, ColdSecret: miniotest.Secret}
}

// newScene turns cold storage on for an installation that already has its events, and lets the server move them.
func newScene(t *testing.T) *scene {
	maintest.Slow(t)
	t.Parallel()
	s := &scene{t: t, bucket: miniotest.Start(t)}
	s.Server = apptest.Start(t, func(o *apptest.Setup) {
		o.MetricsListen, o.Log = "127.0.0.1:0", slog.New(slog.NewTextHandler(io.MultiWriter(t.Output(), &s.log), &slog.HandlerOptions{Level: slog.LevelWarn}))
	})
	s.n = s.Tenant(t, "enterprise")
	s.old = append(s.searches(20, 200*day), s.searches(20, 300*day)...)
	s.n.Send(append(s.searches(20, time.Hour), s.old...)...)
	// The ids leave the index, so that only the cold months know them.
	s.Restart()
	waittest.Until(t, "the ids are in the index", func() bool { return s.holds(`SELECT seen_seq = loaded_seq FROM loader_state`) })
	s.Clock.Advance(10 * day)
	s.Restart(func(o *apptest.Setup) { o.BucketOptions = options(s.bucket, miniotest.Bucket+"/some/prefix/") })
	waittest.Until(t, "two months are cold", func() bool {
		return len(s.status().Months.V) == 2 && s.holds(`SELECT forgotten_seq >= 60 FROM loader_state`)
	})
	require.NoError(t, s.Engine.TidyBucket(t.Context()))
	t.Cleanup(func() { assert.NotContains(t, s.log.String(), miniotest.Secret) })
	return s
}

func (s *scene) searches(count int, age time.Duration) (events []JSON) {
	for i := range count {
		events = append(events, apptest.Event("search.query.executed", s.Clock.Now().Add(-age), JSON{
			"actor_id": fmt.Sprint("actor-", i%4), "context": JSON{"query": fmt.Sprint("rome ", i%4), "found": i},
		}))
	}
	return events
}

func (s *scene) holds(query string) bool {
	holds, err := store.Get[bool](s.t.Context(), s.DB, query)
	require.NoError(s.t, err)
	return holds
}

func (s *scene) status() cold.Status {
	statuses, err := cold.Statuses(s.t.Context(), s.DB)
	require.NoError(s.t, err)
	return statuses[0]
}

func (s *scene) move() {
	require.NoError(s.t, s.Placements.Each(s.t.Context(), func(placement string) error { return s.Cold().Move(s.t.Context(), placement) }))
}

func (s *scene) coldEvents() string {
	return s.SQL(s.t, "SELECT sum(rows) FROM system.parts WHERE active AND disk_name = 'cold'")
}

// objects lists the engine's objects in the bucket.
func (s *scene) objects() []string { return s.bucket.Keys(miniotest.Bucket, "/objects/") }

// columns lists the objects that hold the events of the cold parts which meet a condition.
func (s *scene) columns(where string) (keys []string) {
	for name := range strings.FieldsSeq(s.SQL(s.t, `SELECT remote_path FROM system.remote_data_paths WHERE endsWith(local_path, '.bin') AND
		path || local_path IN (SELECT path || 'data.bin' FROM system.parts WHERE active AND `+where+`)`)) {
		keys = append(keys, s.bucket.Keys(miniotest.Bucket, name)...)
	}
	require.NotEmpty(s.t, keys)
	return keys
}

// askAll asks for the number of events of the last year.
func askAll(n apptest.Tenant) apptest.Reply {
	now := n.Server.Clock.Now().UTC()
	return n.Call(http.MethodPost, "/query", JSON{"metrics": []string{"events"}, "from": now.Add(-360 * day).Format(time.RFC3339), "to": now.Format(time.RFC3339)})
}

func countAll(n apptest.Tenant) int {
	var answer struct{ Rows []struct{ Events int } }
	askAll(n).Decode(http.StatusOK, &answer)
	return answer.Rows[0].Events
}

func (s *scene) requireUndamaged() {
	s.t.Helper()
	parts, err := holdings.ListParts(s.t.Context(), s.DB, placements.Main)
	require.NoError(s.t, err)
	require.Empty(s.t, parts)
	require.False(s.t, s.holds(`SELECT EXISTS (SELECT 1 FROM holdings WHERE missing > 0)`))
	require.Equal(s.t, "0", s.SQL(s.t, "SELECT count() FROM system.detached_parts"))
}

func (s *scene) metrics() string {
	answer, err := http.Get(s.MetricsURL + "/metrics")
	require.NoError(s.t, err)
	defer func() { _ = answer.Body.Close() }()
	text, err := io.ReadAll(answer.Body)
	require.NoError(s.t, err)
	return string(text)
}
