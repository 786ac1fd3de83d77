package cold_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/ingest"
	"peerlens/internal/app"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/apptest/miniotest"
	"peerlens/internal/dev/waittest"
	"peerlens/internal/ops/move"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/engine"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

func (s *scene) erase(actor string) string {
	return s.n.Call(http.MethodPost, "/erasures", JSON{"actor_id": actor}).JSON(http.StatusAccepted)["id"].(string)
}

func (s *scene) requireGone(keys []string) {
	s.t.Helper()
	left := s.objects()
	for _, key := range keys {
		require.NotContains(s.t, left, key)
	}
}

func TestColdMonthsAreReadErasedExpiredAndDeleted(t *testing.T) {
	s := newScene(t)
	ctx := t.Context()
	// Such a bucket keeps what the engine deletes.
	require.NoError(t, s.bucket.Client.EnableVersioning(ctx, miniotest.Bucket))
	assert.Equal(t, "40", s.coldEvents())
	assert.Equal(t, 60, countAll(s.n))
	assert.Regexp(t, `peerlens_cold_bytes\{placement="main"\} [1-9]`, s.metrics())

	s.n.Send(append(s.searches(1, 210*day), s.old...)...)
	assert.Equal(t, 61, countAll(s.n))
	s.move()
	assert.Equal(t, "41", s.coldEvents())

	// A crash leaves objects that the engine no longer knows of.
	before := s.columns("disk_name = 'cold'")
	stray := before[0][:len(before[0])-5] + "stray"
	_, err := s.bucket.Client.PutObject(ctx, miniotest.Bucket, stray, strings.NewReader("rome 0"), 6, minio.PutObjectOptions{})
	require.NoError(t, err)
	assert.EqualValues(t, 16, s.n.AwaitErasure(s.erase("actor-0"))["events"])
	s.requireGone(append(before, stray))
	assert.Equal(t, "16", s.SQL(t, "SELECT countIf(forgotten) FROM silver"))
	assert.Equal(t, "41", s.coldEvents())
	s.n.Send(s.old...)
	assert.Equal(t, 61, countAll(s.n))

	oldest := s.columns("partition_id IN (SELECT argMin(_partition_id, occurred_at) FROM silver WHERE tenant_id != 'canary')")
	s.Call(t, http.MethodPut, "/v1/tenant/retention", s.n.AdminKey, JSON{"days": 250}).Expect(http.StatusOK)
	s.Clock.Advance(ingest.CommitBound)
	require.NoError(t, s.Lifecycle.Settle(ctx))
	s.requireGone(oldest)
	assert.Equal(t, "21", s.coldEvents())

	rest := s.columns("disk_name = 'cold'")
	_, err = s.Lifecycle.DeleteTenant(ctx, auth.Command(), s.n.TenantID)
	require.NoError(t, err)
	s.Clock.Advance(ingest.CommitBound)
	require.NoError(t, s.Lifecycle.Settle(ctx))
	s.requireGone(rest)
	assert.Equal(t, "0", s.coldEvents())
	assert.Empty(t, s.FilesHolding(t, miniotest.Secret))
	s.requireUndamaged()
}

func TestAnOutageLosesNothing(t *testing.T) {
	s := newScene(t)
	ctx, objects := t.Context(), s.objects()
	through, err := placements.LoadedSeq(ctx, s.DB, s.n.TenantID)
	require.NoError(t, err)
	s.bucket.Stop()
	recent := 20
	goesOn := func() {
		t.Helper()
		s.n.Post(append(s.searches(1, time.Minute), s.searches(1, 12*day)...)...).Expect(http.StatusAccepted)
		recent += 2
		waittest.Until(t, "new events count", func() bool { return s.n.Count() == recent })
		assert.Len(t, s.n.Rows(JSON{"metrics": []string{"actors", "searches", "sessions"}, "dimensions": []string{"event_name"}}), 1)
		assert.Contains(t, askAll(s.n).Problem(http.StatusServiceUnavailable, "unavailable"), "cold storage")
		assert.NoError(t, s.Ready(ctx))
		// A read by sequence number alone, as a webhook's is, needs only the cold parts' indexes.
		assert.Equal(t, fmt.Sprint(recent-20), s.SQL(t, fmt.Sprintf("SELECT count() FROM silver WHERE tenant_id = '%s' AND seq > %d", s.n.TenantID, through)))
	}
	// Only the bucket can tell which of these are repeats.
	s.n.Post(append(s.searches(1, 210*day), s.old...)...).Expect(http.StatusAccepted)
	goesOn()
	erasure := s.erase("actor-1")
	waittest.Until(t, "the erasure says why it waits", func() bool {
		return strings.Contains(string(s.n.Call(http.MethodGet, "/erasures/"+erasure, nil).Body), "cold storage")
	})
	assert.Contains(t, s.status().Outage, "the bucket does not answer")
	assert.Contains(t, s.metrics(), `peerlens_cold_down{placement="main"} 1`)
	require.Error(t, s.Repair.Check(ctx))
	_, err = s.Backup(ctx, filepath.Join(t.TempDir(), "backup"))
	require.ErrorIs(t, err, cold.ErrDown)

	s.Restart()
	goesOn()
	pid := s.Engine.PID()
	s.KillEngine(t)
	waittest.Until(t, "another engine runs", func() bool { return s.Engine.PID() != pid && s.Engine.PID() != 0 })
	s.AwaitReady(t)
	goesOn()
	s.requireUndamaged()

	s.bucket.Resume()
	assert.Subset(t, s.objects(), objects)
	assert.EqualValues(t, 15, s.n.AwaitErasure(erasure)["events"])
	s.Drain(t)
	assert.Equal(t, recent+41, countAll(s.n))
	assert.Empty(t, s.status().Outage)
	require.NoError(t, s.Repair.Check(ctx))
	s.requireUndamaged()

	s.Restart()
	s.bucket.Hang()
	assert.Contains(t, askAll(s.n).Problem(http.StatusServiceUnavailable, "unavailable"), "cold storage")
	s.bucket.Resume()
	waittest.Until(t, "cold months are read again", func() bool { return askAll(s.n).Status == http.StatusOK })
}

func TestAStartNeedsTheSameBucket(t *testing.T) {
	s := newScene(t)
	ctx, o := t.Context(), s.Options
	require.NoError(t, s.bucket.Client.MakeBucket(ctx, "other", minio.MakeBucketOptions{}))
	s.Stop()
	wrongKey, inURL := o.BucketOptions, o.BucketOptions
	wrongKey.ColdSecret += "x"
	inURL.ColdBucket = strings.Replace(inURL.ColdBucket, "//", "//id:"+miniotest.Secret+"@", 1)
	for want, given := range map[string]app.BucketOptions{
		"needs --cold-bucket": {}, "is not the one": options(s.bucket, "other/some/prefix"), "has no object": options(s.bucket, miniotest.Bucket),
		"NoSuchBucket": options(s.bucket, "absent"), "SignatureDoesNotMatch": wrongKey, "with no key in it": inURL,
		"the bucket's name": options(s.bucket, ""), "prefix": options(s.bucket, "other/../x"), "needs --cold-key-id": {ColdBucket: o.ColdBucket},
	} {
		wrong := o
		wrong.BucketOptions = given
		_, err := app.Open(ctx, wrong)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), miniotest.Secret)
	}
	assert.Empty(t, s.bucket.Keys("other", ""))

	disk := filepath.Join(s.Data, "engine", "cold")
	require.NoError(t, os.Rename(disk, disk+".away"))
	_, err := app.Open(ctx, o)
	require.ErrorContains(t, err, "put them back")
	require.NoError(t, os.Rename(disk+".away", disk))

	// Without its copies the engine cannot start during an outage, so the start waits.
	copies, err := filepath.Glob(filepath.Join(s.Data, "engine", "bucket", "copies", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, copies)
	for _, file := range copies {
		apptest.CutByte(t, file)
	}
	s.bucket.Stop()
	opened := make(chan error, 1)
	go func() {
		a, err := app.Open(ctx, o)
		if err == nil {
			err = a.Close()
		}
		opened <- err
	}()
	waittest.Until(t, "the start waits", func() bool { return strings.Contains(s.log.String(), "cold.awaited") })
	s.bucket.Resume()
	require.NoError(t, <-opened)
	s.Restart()
	assert.Equal(t, 60, countAll(s.n))
	s.requireUndamaged()

	require.NoError(t, s.Moves.RecallCold(ctx, auth.Command(), placements.Main))
	s.move()
	require.NoError(t, s.Cold().AwaitEmpty(ctx, placements.Main))
	assert.Empty(t, s.objects())
	s.Restart(func(o *apptest.Setup) { o.BucketOptions = app.BucketOptions{} })
	assert.Equal(t, 60, countAll(s.n))
	assert.Empty(t, s.status().Months.V)
}

func TestBackupsHoldColdMonths(t *testing.T) {
	s := newScene(t)
	ctx, dir, own := t.Context(), filepath.Join(t.TempDir(), "backup"), s.objects()
	_, err := s.Backup(ctx, dir)
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.False(t, strings.Contains(string(content), miniotest.Secret), file)
	}
	for want, bucket := range map[string]app.BucketOptions{"0": {}, "40": s.BucketOptions} {
		o := app.Options{Data: filepath.Join(t.TempDir(), "restored"), Tombstones: s.Journal.Path, Now: s.Clock.Now, Log: s.Log}
		o.BucketOptions = bucket
		_, err := app.Restore(ctx, o, app.Restoring{From: dir})
		require.NoError(t, err)
		restored := &scene{t: t, n: s.n, Server: apptest.Start(t, func(to *apptest.Setup) { to.Data, to.Now, to.BucketOptions = o.Data, o.Now, bucket })}
		restored.n.Server = restored.Server
		restored.move()
		assert.Equal(t, want, restored.coldEvents())
		assert.Equal(t, 60, countAll(restored.n))
		restored.Stop()
	}
	assert.Subset(t, s.objects(), own)

	// An object that the right bucket has lost is damage, which bronze can still mend.
	require.NoError(t, s.bucket.Client.RemoveObject(ctx, miniotest.Bucket, s.columns("disk_name = 'cold'")[0], minio.RemoveObjectOptions{}))
	askAll(s.n).Problem(http.StatusServiceUnavailable, "damaged")
	require.NoError(t, s.Repair.Check(ctx))
	require.NoError(t, s.Repair.Settle(ctx))
	assert.Equal(t, 60, countAll(s.n))
}

func TestColdMonthsFollowTheirTenant(t *testing.T) {
	s := newScene(t)
	ctx, operator := t.Context(), auth.Command()
	moveTo := func(target string) {
		before := s.columns("disk_name = 'cold'")
		require.NoError(t, s.Moves.Start(ctx, operator, move.Moving{TenantID: s.n.TenantID, Target: target}))
		require.NoError(t, s.Moves.Await(ctx, s.n.TenantID, func(m move.Move) {
			if m.Stage == move.Purging {
				s.Clock.Advance(ingest.CommitBound)
			}
		}))
		s.requireGone(before)
		s.move()
		s.n.Send(s.old...)
		assert.Equal(t, 60, countAll(s.n))
	}
	_, err := s.Moves.Add(ctx, operator, move.New{Name: "own", On: placements.Main})
	require.NoError(t, err)
	moveTo("own")
	assert.Equal(t, "40", s.coldEvents())
	moveTo(placements.Main)
	assert.Equal(t, "40", s.coldEvents())

	// That server has the same policy, and is never told to use it.
	far := s.AddShard(t, move.New{Name: "far", Dedicated: true, Region: "eu"})
	moveTo("far")
	assert.Equal(t, "0", s.coldEvents())
	assert.Equal(t, "default", far.SQL(t, "SELECT storage_policy FROM system.tables WHERE database = 'peerlens' AND name = 'silver'"))
}

func TestLateEventsMakeFewColdParts(t *testing.T) {
	s := newScene(t)
	s.n.Send(s.searches(5000, 210*day)...)
	for range 20 {
		s.move()
		s.n.Send(s.searches(1, 210*day)...)
	}
	s.move()
	assert.Equal(t, "17", s.SQL(t, "SELECT count() FROM system.parts WHERE active AND disk_name = 'cold'"))
	assert.Positive(t, s.status().Months.V[1].LocalEvents)
	assert.Equal(t, 5080, countAll(s.n))
}

func TestACopyOfTheFolderDeletesNothing(t *testing.T) {
	s := newScene(t)
	ctx, original := t.Context(), s.Options
	copied := original
	copied.Data = filepath.Join(t.TempDir(), "copy")
	copyFolder := func(from, to string) {
		require.NoError(t, os.RemoveAll(to))
		require.NoError(t, exec.Command("cp", "-a", from, to).Run())
	}
	refused := func(o app.Options, why string) {
		t.Helper()
		before := s.objects()
		_, err := app.Open(ctx, o)
		require.ErrorContains(t, err, why)
		assert.Equal(t, before, s.objects())
	}
	marks, earlier := filepath.Join(s.Data, "engine", "bucket", "marks"), filepath.Join(t.TempDir(), "marks")
	copyFolder(marks, earlier)

	// What someone else has put in the bucket is no stray.
	foreign := path.Dir(path.Dir(s.objects()[0])) + "/notes.txt"
	_, err := s.bucket.Client.PutObject(ctx, miniotest.Bucket, foreign, strings.NewReader("mine"), 4, minio.PutObjectOptions{})
	require.NoError(t, err)
	s.n.Send(s.searches(1, 210*day)...)
	s.move()
	waittest.Until(t, "the bucket is tidied", func() bool { return s.Engine.TidyBucket(ctx) == nil })
	assert.Contains(t, s.objects(), foreign)

	// A snapshot of the disk has the same path and inodes, but not the later marks.
	s.Stop()
	later, err := os.ReadDir(marks)
	require.NoError(t, err)
	for _, mark := range later {
		if _, err := os.Stat(filepath.Join(earlier, mark.Name())); err != nil {
			require.NoError(t, os.Remove(filepath.Join(marks, mark.Name())))
		}
	}
	refused(original, "another copy")
	require.NoError(t, original.AdoptBucket(ctx))

	copyFolder(original.Data, copied.Data)
	refused(copied, "is a copy or has been moved")
	require.NoError(t, copied.AdoptBucket(ctx))
	refused(original, "another copy")
	s.Restart(func(o *apptest.Setup) { o.Data = copied.Data })
	assert.Equal(t, 61, countAll(s.n))

	// A folder loses the bucket even while it runs.
	waittest.Until(t, "the copy is refused", func() bool {
		require.NoError(t, original.AdoptBucket(ctx))
		return strings.Contains(fmt.Sprint(s.Engine.TidyBucket(ctx)), "another copy")
	})
	waittest.Until(t, "its status says why", func() bool { return strings.Contains(s.status().Outage, "another copy") })
	s.requireUndamaged()
}

func TestAPowerCutLosesNoColdMonth(t *testing.T) {
	s := newScene(t)
	var part writer.PlacedPart
	files := func(disk string) []string {
		found, err := filepath.Glob(filepath.Join(s.Data, "engine", disk, "store", "*", "*", part.Name, "*"))
		require.NoError(t, err)
		return found
	}
	// That is what a power cut leaves of files that were not synced.
	empty := func(disk string) {
		require.NotEmpty(t, files(disk))
		for _, file := range files(disk) {
			require.NoError(t, os.Truncate(file, 0))
		}
	}
	volume := writer.Volume{Policy: engine.Cold, Name: engine.Cold}
	// The lease keeps repairs from hiding a loss.
	require.NoError(t, s.Placements.Exclusively(t.Context(), placements.Main, func(ctx context.Context, site placements.Site) error {
		parts, err := site.PlacedParts(ctx, volume)
		require.NoError(t, err)
		part = parts[0]
		for _, disk := range []struct{ from, to string }{{"cold", ""}, {"", "cold"}} {
			part.Cold = disk.from == "cold"
			pid := s.Engine.PID()
			_, _ = site.MovePart(ctx, part, volume, func(string) error {
				empty(disk.to)
				s.KillEngine(t)
				return nil
			})
			waittest.Until(t, "another engine runs", func() bool { return s.Engine.PID() != pid && s.Engine.PID() != 0 })
			require.Equal(t, "60", s.SQL(t, "SELECT uniqExact(seq) FROM silver WHERE tenant_id != 'canary'"), disk)

			moved, err := site.MovePart(ctx, part, volume, s.Engine.SyncPart)
			require.NoError(t, err)
			require.True(t, moved)
			waittest.Until(t, "the old files go", func() bool { return len(files(disk.from)) == 0 })
		}
		return nil
	}))
	require.NoError(t, s.Repair.Settle(t.Context()))

	// After a change to a cold part nothing keeps the old one, so that is damage.
	s.Stop()
	empty("cold")
	s.Restart()
	waittest.Until(t, "the damage is repaired", func() bool { return strings.Contains(s.log.String(), "damage.repaired") })
	require.NoError(t, s.Repair.Settle(t.Context()))
	assert.Equal(t, 60, countAll(s.n))
}
