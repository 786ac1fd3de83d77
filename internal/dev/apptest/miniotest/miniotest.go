// Package miniotest runs a real MinIO on loopback for a test, which can stop it and start it again.
package miniotest

import (
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"

	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/waittest"
)

// The server's key, its region, and the bucket that it starts with.
const (
	KeyID  = "test-key-id"
	Secret = "test-secret-of-the-bucket"
	Region = "us-east-1"
	Bucket = "events"
)

// Server is a MinIO, whose address and objects last until the test ends.
type Server struct {
	// URL is http://host:port.
	URL string
	// Client has the server's key.
	Client *minio.Client

	t            testing.TB
	program, dir string
	running      *exec.Cmd
}

// Start starts a server with an empty Bucket. Without the program the test is skipped, or in CI fails.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, program: apptest.Program(t, "minio"), dir: t.TempDir()}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	s.URL = "http://" + listener.Addr().String()
	s.Client, err = minio.New(listener.Addr().String(), &minio.Options{Creds: credentials.NewStaticV4(KeyID, Secret, ""), Region: Region, MaxRetries: 1})
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	s.Resume()
	require.NoError(t, s.Client.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{}))
	return s
}

// Stop kills the server, so that connections are refused.
func (s *Server) Stop() {
	if s.running != nil {
		_ = s.running.Process.Kill()
		_ = s.running.Wait()
		s.running = nil
	}
}

// Hang suspends the server, so that connections are made and get no answer.
func (s *Server) Hang() { require.NoError(s.t, s.running.Process.Signal(syscall.SIGSTOP)) }

// Resume ends a Stop or a Hang, and returns once the server answers.
func (s *Server) Resume() {
	s.t.Helper()
	if s.running == nil {
		s.running = exec.Command(s.program, "server", "--quiet", "--address", s.Client.EndpointURL().Host, s.dir+"/data")
		s.running.Env = []string{"HOME=" + s.dir, "MINIO_ROOT_USER=" + KeyID, "MINIO_ROOT_PASSWORD=" + Secret, "MINIO_UPDATE=off", "MINIO_BROWSER=off"}
		require.NoError(s.t, s.running.Start())
	}
	require.NoError(s.t, s.running.Process.Signal(syscall.SIGCONT))
	waittest.Until(s.t, "MinIO answers", func() bool {
		_, err := s.Client.ListBuckets(s.t.Context())
		return err == nil
	})
}

// Keys lists a bucket's objects whose keys hold some text. A key is there once for each version that is kept of it.
func (s *Server) Keys(bucket, holding string) (keys []string) {
	s.t.Helper()
	for object := range s.Client.ListObjectsIter(s.t.Context(), bucket, minio.ListObjectsOptions{Recursive: true, WithVersions: true}) {
		if require.NoError(s.t, object.Err); strings.Contains(object.Key, holding) {
			keys = append(keys, object.Key)
		}
	}
	return keys
}
