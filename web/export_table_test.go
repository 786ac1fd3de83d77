package web_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/dev/maintest"
)

// The tests of package bulk have a real bucket. Here a destination is made to look like a table that has had its runs.
func TestBrowserShowsAnIcebergTable(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	n := deliveryServer(t).Tenant(t, "enterprise")
	address, _ := webhookReceiver(t, http.StatusOK)
	v, exports := signIn(t, n, auth.RoleAdmin), "/projects/"+n.ProjectID+"/exports"
	form := url.Values{"endpoint": {address}, "bucket": {"acme"}, "prefix": {"lake/events"}, "access_key_id": {"id"}, "secret_access_key": {"secret"}, "format": {"iceberg"}}
	assert.Contains(t, v.get(exports+"/destinations/new").text(), "Apache Iceberg table")
	assert.Contains(t, v.post(exports+"/destinations/new", form).text(), "must be on for an Iceberg table")
	form.Set("format", "csv")
	require.Contains(t, v.post(exports+"/destinations/new", form).text(), "Keep the files")
	_, err := n.Server.DB.Exec(t.Context(), `UPDATE bulk_destinations SET format = 'iceberg', table_version = 3, table_rows = 1234, sent_at = created_at WHERE project_id = $1`, n.ProjectID)
	require.NoError(t, err)
	require.NoError(t, n.Server.Bulk.Remake(t.Context(), n.ProjectID, time.Unix(0, 0), time.Now()))
	assert.NotContains(t, v.get(exports).text(), "Keep the files")

	b := openBrowser(t, n, auth.RoleOwner)
	b.do(chromedp.Navigate(n.Server.URL + exports))
	b.follow("a.delivery-link")
	for _, words := range []string{"s3://acme/lake/events/metadata/v3.metadata.json", "1,234", "may hold their old values", "It is no archive", "Paused"} {
		assert.Contains(t, b.text("main"), words)
	}
	b.check("export-table")
}
