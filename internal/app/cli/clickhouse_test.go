package cli

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/ingest"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/ops/move"
	"peerlens/internal/warehouse/engine"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

const shopURL = "http://shop_writer:hunter2@clickhouse.example/shop"

// unhelpful takes back what the engine's own settings do for Peerlens, and turns on the strictest access checks.
const unhelpful = `<clickhouse>
	<timezone>Asia/Tokyo</timezone>
	<merge_tree remove="remove"/>
	<max_table_size_to_drop>1</max_table_size_to_drop>
	<max_partition_size_to_drop>1</max_partition_size_to_drop>
	<database_atomic_delay_before_drop_table_sec>480</database_atomic_delay_before_drop_table_sec>
	<access_control_improvements>
		<users_without_row_policies_can_read_rows>false</users_without_row_policies_can_read_rows>
		<table_engines_require_grant>true</table_engines_require_grant>
	</access_control_improvements>
</clickhouse>`

const adminUser = `<clickhouse><users><admin><password>root</password><profile>default</profile>
	<grants><query>GRANT ALL ON *.* WITH GRANT OPTION</query></grants></admin></users></clickhouse>`

// startShop returns a server with the users that the command prints for shopURL, and their writer's login.
// changes are pairs of old and new text in their definition.
func startShop(t *testing.T, f folder, changes ...string) (*apptest.ClickHouse, writer.Endpoint) {
	users := strings.NewReplacer(changes...).Replace(f.run("clickhouse", "grants", "--url", shopURL, "--xml"))
	return startServer(t, f, map[string]string{"users.d/shop.xml": users})
}

// startServer is startShop with the files that define the users, and any others.
func startServer(t *testing.T, f folder, files map[string]string) (*apptest.ClickHouse, writer.Endpoint) {
	files["users.d/admin.xml"], files["config.d/own.xml"] = adminUser, unhelpful
	server := apptest.StartClickHouse(t, f.Keys, func(o *engine.Options) {
		for name, text := range files {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(o.Dir, name)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(o.Dir, name), []byte(text), 0o600))
		}
	})
	own := writer.Endpoint{URL: server.URL}
	// That is where server.SQL runs.
	require.NoError(t, writer.Administer(t.Context(), own, []string{"CREATE DATABASE peerlens"}))
	return server, own.In("shop").As("shop_writer", "hunter2")
}

func TestTheProductRunsUnderThePrintedUsers(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	f := newFolder(t)
	server, login := startShop(t, f)
	_, err := f.try("", "placement", "add", "x", "--on", "main", "--clickhouse", login.As("shop_writer", "wrong").URL)
	require.ErrorContains(t, err, "peerlens clickhouse grants")

	s := apptest.Start(t, func(s *apptest.Setup) { s.Data, s.ClickHouse = f.Data, login.URL })
	ctx, operator := t.Context(), auth.Command()
	n, other := s.Tenant(t, "enterprise"), s.Tenant(t, "free")
	search := func(actor string, age time.Duration) apptest.JSON {
		return apptest.Event("search.query.executed", time.Now().Add(-age), apptest.JSON{"actor_id": actor, "context": apptest.JSON{"query": "rome"}})
	}
	events := []apptest.JSON{search("ann", time.Hour), search("bob", time.Hour), search("bob", 20*24*time.Hour)}
	n.Send(events...)
	other.Send(search("cy", time.Hour))
	s.SettleGold(t)
	require.NoError(t, s.Star.Sync(ctx))
	assert.Equal(t, "4", server.SQL(t, "SELECT sum(events) FROM shop.fact_search_events"))

	n.Call(http.MethodPost, "/erasures", apptest.JSON{"actor_id": "ann"}).Expect(http.StatusAccepted)
	s.Clock.Advance(ingest.CommitBound)
	require.NoError(t, s.Erasure.Settle(ctx))

	_, err = s.Moves.Add(ctx, operator, move.New{Name: "own", On: placements.Main})
	require.NoError(t, err)
	require.NoError(t, s.Moves.Start(ctx, operator, move.Moving{TenantID: n.TenantID, Target: "own"}))
	require.NoError(t, s.Moves.Await(ctx, n.TenantID, func(m move.Move) {
		if m.Stage == move.Purging {
			s.Clock.Advance(ingest.CommitBound)
		}
	}))
	n.Send(events...)
	assert.Equal(t, 3, n.Count())
	assert.Equal(t, 1, other.Count())
	f.run("backup", filepath.Join(t.TempDir(), "copy"), "--clickhouse", login.URL)

	_, err = s.Lifecycle.DeleteTenant(ctx, operator, n.TenantID)
	require.NoError(t, err)
	s.Clock.Advance(3 * 365 * 24 * time.Hour)
	require.NoError(t, s.Lifecycle.Settle(ctx))
	site := s.Main(t)
	require.NoError(t, site.ScanArrived(ctx, other.TenantID, time.Unix(0, 0), 1<<62, func(_, eventID string) error {
		return errors.New(eventID + " has outlived its retention")
	}))
	require.NoError(t, s.Moves.Remove(ctx, operator, "own", false))

	require.ErrorContains(t, site.Drop(ctx), "Not enough privileges")
	assert.NoDirExists(t, filepath.Join(f.Data, "engine"))
}

func TestGrantsAsSQL(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	f := newFolder(t)
	server, login := startShop(t, f)
	grants := func(more ...string) (string, error) {
		return f.try("", append([]string{"clickhouse", "grants", "--clickhouse", login.URL}, more...)...)
	}
	statements := func(more ...string) []string {
		script, err := grants(more...)
		require.NoError(t, err)
		for _, password := range []string{"hunter2", placements.Password(f.Keys, "shop_reader"), placements.Password(f.Keys, "shop_platform")} {
			require.NotContains(t, script, password)
		}
		return strings.Split(strings.TrimSuffix(script, ";\n"), ";\n\n")
	}
	admin := login.As("admin", "root")

	t.Run("the engine takes each statement, up to where it would store it", func(t *testing.T) {
		for _, statement := range statements() {
			if err := writer.Administer(t.Context(), admin, []string{statement}); err != nil {
				require.ErrorIs(t, err, writer.ErrUsersInFiles)
			}
		}
		filter := statements()[8]
		understood := server.SQL(t, "SELECT formatQuerySingleLine($$"+filter+"$$) FORMAT TSVRaw")
		assert.Regexp(t, `(?i)shop_32.totals AS restrictive FOR SELECT USING .* TO shop_reader$`, understood)
		for _, statement := range statements("--cluster", "west-1") {
			require.ErrorContains(t, writer.Administer(t.Context(), admin, []string{statement}), "Replicated DDL queries are disabled")
		}
	})

	t.Run("apply says what to do about users in files", func(t *testing.T) {
		_, err := grants("--apply", "--admin-user", "admin", "--admin-password", "root")
		require.ErrorContains(t, err, "use --xml")
		_, err = grants("--apply")
		require.ErrorContains(t, err, "--admin-user")
		assert.NotContains(t, err.Error(), "hunter2")
	})

	t.Run("apply sends what is printed", func(t *testing.T) {
		sent := make(chan string, 100)
		// The engine can store no user, so it is asked only to parse them.
		server.Refuse.Store(new(func(r *http.Request) bool {
			body, err := io.ReadAll(r.Body)
			statement := string(body)
			if !strings.HasPrefix(statement, "SELECT") {
				sent <- statement
				statement = "EXPLAIN AST " + statement
			}
			r.Body, r.ContentLength = io.NopCloser(strings.NewReader(statement)), int64(len(statement))
			return err != nil
		}))
		defer server.Mend()
		_, err := grants("--apply", "--admin-user", "admin", "--admin-password", "root")
		require.NoError(t, err)
		close(sent)
		var got []string
		for statement := range sent {
			got = append(got, statement)
		}
		assert.Equal(t, statements(), got)
	})

	t.Run("bad requests name their cause", func(t *testing.T) {
		for cause, args := range map[string][]string{
			"name the server":  {},
			"neither --apply":  {"--url", shopURL, "--xml", "--apply"},
			"for a cluster":    {"--url", shopURL, "--cluster", "a`b"},
			"not a plain name": {"--url", "http://a%60b:x@clickhouse.example/shop"},
			"name of a reader": {"--url", "http://shop_reader:x@clickhouse.example/shop"},
			"needs a password": {"--url", "http://writer@clickhouse.example/shop"},
		} {
			_, err := f.try("", append([]string{"clickhouse", "grants"}, args...)...)
			require.ErrorContains(t, err, cause)
		}
		assert.NotContains(t, strings.Join(statements("--existing-writer"), ""), "INSERT")
	})
}
