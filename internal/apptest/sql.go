package apptest

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"

	"peerlens/internal/engine"
)

// SQL runs a statement on the engine as the writer, behind the product's back, and returns its tab-separated output.
func (s *Server) SQL(t T, statement string) string {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, "http://localhost/?database=peerlens", strings.NewReader(statement))
	require.NoError(t, err)
	request.SetBasicAuth(engine.WriterUser, hex.EncodeToString(s.Keys.Key("engine", engine.WriterUser)))
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return s.Engine.Dial(ctx) },
	}
	response, err := transport.RoundTrip(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	output, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", output)
	return strings.TrimSuffix(string(output), "\n")
}
