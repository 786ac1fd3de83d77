package health_test

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/internal/apptest"
)

func TestBatchesAreLoggedWithoutContent(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	s := apptest.Start(t, func(setup *apptest.Setup) {
		setup.Log = slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	bad := JSON{"event_name": "marker-7f3"}
	s.Tenant(t, "free").Post(with("a", JSON{}), bad, bad).Expect(http.StatusAccepted)
	text, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Contains(t, string(text), "DEBUG msg=tracking.batch.received")
	assert.Regexp(t, `DEBUG msg=tracking.batch.validated .* accepted=1 rejected=2`, string(text))
	assert.Regexp(t, `INFO msg=tracking.event.dropped .* code=missing_field count=2`, string(text))
	assert.NotContains(t, string(text), "marker-7f3")
}
