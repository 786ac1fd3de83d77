package engine

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
)

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestKilledChildIsRestarted(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	e, attached := open(t, dir), open(t, dir)
	seed(t, e)
	for range 2 {
		pid := e.PID()
		require.Positive(t, pid)
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		waittest.Until(t, "there is a new child", func() bool { return e.PID() != 0 && e.PID() != pid })
		awaitSeededRows(t, e)
		awaitSeededRows(t, attached)
	}
}

func TestAttachedHandleTakesOver(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	dir := newDir(t)
	owner, passing, heir := open(t, dir), open(t, dir), open(t, dir)
	require.Zero(t, heir.PID())
	seed(t, heir)

	require.NoError(t, passing.Close())
	pid := owner.PID()
	require.True(t, alive(pid), "closing an attached handle leaves the engine alone")

	require.NoError(t, owner.Close())
	assert.False(t, alive(pid))
	assert.Zero(t, owner.PID())
	awaitSeededRows(t, heir)
	waittest.Until(t, "the heir runs a child", func() bool { return heir.PID() > 0 })

	require.NoError(t, heir.Close())
	_, err := heir.Dial(t.Context())
	assert.ErrorIs(t, err, ErrDown)
}

func TestAttachingWithAnotherPasswordFails(t *testing.T) {
	t.Parallel()
	o := options(newDir(t))
	open(t, o.Dir)
	o.WriterPassword = "another"
	_, err := Open(t.Context(), o)
	require.ErrorIs(t, err, errRefused)
}

// startOwner runs another process that owns dir, through a wrapper command.
func startOwner(t *testing.T, wrapper, dir string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	owner := exec.CommandContext(t.Context(), wrapper, self)
	owner.Env = append(os.Environ(), ownerVariable+"="+dir)
	_, err = owner.StdinPipe()
	require.NoError(t, err)
	output, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	var childPID int
	_, err = fmt.Fscan(output, &childPID)
	require.NoError(t, err)
	require.Positive(t, childPID)
	return owner
}

func TestFolderOpensRightAfterItsOwnerIsKilled(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	// Under nohup the child inherits an ignored SIGHUP.
	for _, wrapper := range []string{"env", "nohup"} {
		t.Run(wrapper, func(t *testing.T) {
			dir := newDir(t)
			owner := startOwner(t, wrapper, dir)
			attached := open(t, dir)
			seed(t, attached)
			require.NoError(t, attached.Close())

			require.NoError(t, owner.Process.Kill())
			require.Error(t, owner.Wait())
			e := open(t, dir)
			assert.Positive(t, e.PID())
			assert.Equal(t, "113", write(t, e, "SELECT sum(n) FROM shop.events"))
		})
	}
}

func TestChildOutlastsSignalsMeantForItsParent(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	e := open(t, newDir(t))
	pid := e.PID()
	group, err := syscall.Getpgid(pid)
	require.NoError(t, err)
	assert.NotEqual(t, syscall.Getpgrp(), group, "Ctrl-C goes to the parent's group")

	require.NoError(t, syscall.Kill(pid, syscall.SIGTERM))
	seed(t, e)
	assert.Equal(t, pid, e.PID())
}

func TestContextBoundsOnlyTheStart(t *testing.T) {
	t.Parallel()
	o := options(newDir(t))
	ctx, cancel := context.WithCancel(t.Context())
	e, err := Open(ctx, o)
	cancel()
	require.NoError(t, err)
	seed(t, e)
	require.NoError(t, e.Close())

	_, err = Open(ctx, o)
	require.ErrorIs(t, err, context.Canceled)
	awaitSeededRows(t, open(t, o.Dir))
}

func TestSurroundingsDoNotConfigureTheChild(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	t.Setenv("TZ", "Asia/Kathmandu")
	t.Setenv("CLICKHOUSE_DATABASE", "elsewhere")
	for _, name := range []string{"config.xml", "clickhouse-local.xml"} {
		require.NoError(t, os.WriteFile(name, []byte("not XML"), 0o600))
	}
	e := open(t, "relative")
	assert.Equal(t, "UTC", write(t, e, "SELECT timezone()"))
	assert.FileExists(t, filepath.Join(here, "relative", usersFile))
}

func TestFolderIsPrivateAndHoldsNoQuestionOrPassword(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	e := open(t, dir)
	seed(t, e)
	_, err := ask(e, ReaderUser, "a", "SELECT count() FROM shop.events WHERE tenant_id = 'ann@example.com'")
	require.NoError(t, err)
	_, err = ask(e, ReaderUser, "a", "SELECT toInt8('ann@example.com')")
	require.ErrorContains(t, err, "ann@example.com")
	write(t, e, "SYSTEM FLUSH LOGS")
	assert.Empty(t, write(t, e, "SELECT name FROM system.tables WHERE database = 'system' AND engine LIKE '%MergeTree'"))
	require.NoError(t, e.Close())

	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		if entry.Type().IsRegular() {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.NotRegexp(t, "ann@example.com|secret-of", string(content), path)
		}
		return nil
	}))
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*Options){
		"no folder":               func(o *Options) { o.Dir = "" },
		"needs a password":        func(o *Options) { o.ReaderPassword = "" },
		`"a<b" is not a plain`:    func(o *Options) { o.ReaderTables = []string{"a<b"} },
		"absent.so is not a file": func(o *Options) { o.Library = "absent.so" },
		"load the engine library": func(o *Options) { o.Library = "engine.go" },
		"Exception": func(o *Options) {
			require.NoError(t, os.MkdirAll(filepath.Join(o.Dir, "metadata"), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(o.Dir, "metadata", "shop.sql"), []byte("damaged"), 0o600))
		},
	} {
		o := options(newDir(t))
		spoil(&o)
		_, err := Open(t.Context(), o)
		assert.ErrorContains(t, err, want)
	}
}

// The default user's only session comes free while the engine stops.
func TestDefaultUserGetsNoAnswerWhileTheEngineStops(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	e := open(t, newDir(t))
	addr := address(t, e)
	var early []net.Conn
	for range 100 {
		conn, err := net.Dial("tcp", addr)
		require.NoError(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, "GET /?query=SELECT+'open'||'ed' HTTP/1.0\r\n")
		require.NoError(t, err)
		early = append(early, conn)
	}
	closed := make(chan error)
	go func() { closed <- e.Close() }()
	for _, conn := range early {
		_, _ = io.WriteString(conn, "\r\n") // the engine may have hung up
		answer, _ := io.ReadAll(conn)
		assert.NotContains(t, string(answer), "opened")
		time.Sleep(2 * time.Millisecond)
	}
	require.NoError(t, <-closed)
}

// Another program can take the chosen port before the child binds it.
func TestChildReportsATakenPort(t *testing.T) {
	o, err := options(newDir(t)).prepare(t.Context())
	require.NoError(t, err)
	taken, err := net.Listen("tcp", loopback+":0")
	require.NoError(t, err)
	defer taken.Close()
	require.NoError(t, writeConfig(o, fmt.Sprint(taken.Addr().(*net.TCPAddr).Port), nil))
	lock, err := openLock(filepath.Join(o.Dir, childLockFile))
	require.NoError(t, err)
	defer lock.Close()

	c, err := spawn(o, lock)
	require.NoError(t, err)
	defer c.kill()
	require.ErrorIs(t, c.awaitBoot(t.Context()), errPortTaken)
}
