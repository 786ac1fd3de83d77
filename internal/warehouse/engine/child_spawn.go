package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"

	"peerlens/internal/control/jobs"
)

const (
	ctrlD       = 4
	stopTimeout = 30 * time.Second
)

var errPortTaken = errors.New("another program took the port that was chosen for ClickHouse")

// refusedWrites are the exit codes of guardWrites.
var refusedWrites = []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.EFBIG, syscall.EROFS}

// child is one run of the engine, as its parent sees it.
type child struct {
	cmd      *exec.Cmd
	terminal *os.File
	output   *bootOutput

	exited  chan struct{}
	exitErr error // set before exited is closed
}

// spawn starts this program again as the engine, which holds lock while it lives.
//
// The child gets a terminal and a session of its own. Without a terminal, an
// exception in any connection handler aborts ClickHouse. With one, the child
// is hung up on when its parent dies, and never sees the user's Ctrl-C.
func spawn(o Options, lock fileLock) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, childFlag, o.Library)
	// ClickHouse reads settings from its working folder, its home and its
	// environment, so it gets none of the parent's.
	cmd.Dir = o.Dir
	cmd.Env = []string{"HOME=" + o.Dir, "TZ=UTC", "TERM=dumb", "AWS_EC2_METADATA_DISABLED=true"}
	cmd.ExtraFiles = []*os.File{lock.File}
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 200})
	if err != nil {
		return nil, fmt.Errorf("start ClickHouse: %w", err)
	}
	c := &child{cmd: cmd, terminal: terminal, output: newBootOutput(), exited: make(chan struct{})}
	go func() {
		defer close(c.exited)
		defer terminal.Close()
		_, _ = io.Copy(c.output, terminal) // a terminal ends with an error, not EOF
		c.exitErr = cmd.Wait()
		if cause := syscall.Errno(cmd.ProcessState.ExitCode()); slices.Contains(refusedWrites, cause) {
			c.exitErr = fmt.Errorf("the disk refused a write: %w", cause)
		}
	}()
	return c, nil
}

// awaitBoot returns nil once the child listens. ClickHouse shows its prompt
// after the boot file, whether or not that worked.
func (c *child) awaitBoot(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return fmt.Errorf("wait for ClickHouse to start: %w", ctx.Err())
	case <-c.exited:
		return fmt.Errorf("ClickHouse stopped while starting (%w): %s", cmp.Or(c.exitErr, errors.New("exit status 0")), c.output)
	case <-c.output.prompted:
	}
	switch text := c.output.String(); {
	case strings.Contains(text, "Address already in use"):
		return errPortTaken
	case strings.Contains(text, "Received exception"):
		return fmt.Errorf("ClickHouse cannot listen: %s", text)
	default:
		return nil
	}
}

// stop ends the child by Ctrl-D, since a signal skips ClickHouse's clean-up.
// The key is repeated because the prompt can discard what is typed ahead.
func (c *child) stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for !c.gone() {
		_, _ = c.terminal.Write([]byte{ctrlD}) // fails only when the child is gone
		if !jobs.SleepOrWake(ctx, pollInterval, c.exited) {
			c.kill()
			return fmt.Errorf("engine: ClickHouse did not stop within %s and was killed", stopTimeout)
		}
	}
	return nil
}

func (c *child) gone() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // fails only when the child is gone
	<-c.exited
}
