package cli

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/apptest/miniotest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
)

// tiered is the manual's configuration, and a policy that moves parts by itself.
const tiered = `<clickhouse><storage_configuration>
	<disks><bucket>
		<type>s3</type>
		<endpoint>%s/%s/own/</endpoint>
		<region>%s</region>
		<access_key_id>%s</access_key_id>
		<secret_access_key>%s</secret_access_key>
		<use_environment_credentials>false</use_environment_credentials>
		<s3_retry_attempts>2</s3_retry_attempts>
		<s3_max_single_read_retries>1</s3_max_single_read_retries>
		<s3_request_timeout_ms>5000</s3_request_timeout_ms>
		<persistent_removal_log>true</persistent_removal_log>
	</bucket></disks>
	<policies>
		<tiered><move_factor>0</move_factor><volumes>
			<default><disk>default</disk></default>
			<old><disk>bucket</disk><prefer_not_to_merge>true</prefer_not_to_merge></old>
		</volumes></tiered>
		<eager><volumes><default><disk>default</disk></default><old><disk>bucket</disk></old></volumes></eager>
	</policies>
</storage_configuration></clickhouse>`

func TestColdStorageOnAnOwnServer(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	f, bucket := newFolder(t), miniotest.Start(t)
	server, login := startServer(t, f, map[string]string{
		"users.d/shop.xml":  f.run("clickhouse", "grants", "--url", shopURL, "--xml", "--cold"),
		"config.d/cold.xml": fmt.Sprintf(tiered, bucket.URL, miniotest.Bucket, miniotest.Region, miniotest.KeyID, miniotest.Secret),
	})
	s := apptest.Start(t, func(s *apptest.Setup) { s.Data, s.ClickHouse = f.Data, login.URL })
	cold := func(args ...string) (string, error) {
		return f.try("", append([]string{"cold", "--clickhouse", login.URL}, args...)...)
	}
	n, then := s.Tenant(t, "enterprise"), time.Now().UTC().AddDate(0, 0, -200)
	view := func(at time.Time) apptest.JSON {
		return apptest.Event("offer.viewed", at, apptest.JSON{"actor_id": "ann"})
	}
	n.Send(view(then), view(then), view(time.Now()))
	askAll := func() apptest.Reply {
		return n.Call(http.MethodPost, "/query", apptest.JSON{"metrics": []string{"events"}, "from": then.AddDate(0, 0, -1).Format(time.DateOnly), "to": time.Now().AddDate(0, 0, 1).Format(time.DateOnly)})
	}

	for want, args := range map[string][]string{
		"there is no cold storage": {"move"}, "has no cold storage": {"recall", "main"}, "--policy and --volume": {"use", "main"},
		"no storage policy": {"use", "main", "--policy", "it's", "--volume", "old"}, "first of its policy": {"use", "main", "--policy", "tiered", "--volume", "default"},
		"move_factor": {"use", "main", "--policy", "eager", "--volume", "old"}, "from 1 to": {"move", "--cold-after", "0"},
		"can be adopted": {"adopt"}, "is for the built-in engine": {"move", "--cold-bucket", bucket.URL + "/" + miniotest.Bucket},
	} {
		_, err := cold(args...)
		require.ErrorContains(t, err, want)
	}
	_, err := cold("use", "main", "--policy", "tiered", "--volume", "old")
	require.NoError(t, err)
	out, err := cold("move")
	require.NoError(t, err)
	assert.Regexp(t, "main +"+then.Format("2006-01")+" +2 ", out)

	bucket.Stop()
	s.Restart()
	n.Send(view(time.Now()))
	assert.Equal(t, 2, n.Count())
	assert.Contains(t, askAll().Problem(http.StatusServiceUnavailable, "unavailable"), "cold storage")
	erasure := n.Call(http.MethodPost, "/erasures", apptest.JSON{"actor_id": "ann"}).JSON(http.StatusAccepted)["id"].(string)
	waittest.Until(t, "the outage is known", func() bool { return strings.Contains(f.run("cold", "status"), "cannot be read") })
	old := server.SQL(t, "SELECT remote_path FROM system.remote_data_paths WHERE endsWith(local_path, 'data.bin')")
	require.NotEmpty(t, old)
	bucket.Resume()
	assert.EqualValues(t, 4, n.AwaitErasure(erasure)["events"])
	assert.Empty(t, bucket.Keys(miniotest.Bucket, old))
	assert.Contains(t, f.run("damage", "list"), "No event is known to be missing.")

	out, err = cold("recall", "main")
	require.NoError(t, err)
	assert.Contains(t, out, "No month is cold.")
	assert.Empty(t, bucket.Keys(miniotest.Bucket, "own/"))
	assert.Contains(t, string(askAll().Expect(http.StatusOK).Body), `"events":4`)
}
