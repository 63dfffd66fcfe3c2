package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/plugins"
)

// newCmd prepares a program whose process group is killed when ctx ends. The
// server's own environment may hold secrets, so little of it is passed on.
func newCmd(ctx context.Context, args, env []string, dir string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TZ=UTC", "HOME=" + dir, "TMPDIR=" + dir}, env...)
	cmd.SysProcAttr = processAttributes()
	cmd.Cancel = func() error { killGroup(cmd.Process); return nil }
	// A child that was left behind must not keep the pipes, and us, waiting.
	cmd.WaitDelay = 200 * time.Millisecond
	return cmd
}

func run(cmd *exec.Cmd) error {
	return atLowPriority(func() error {
		if err := cmd.Start(); err != nil {
			return err
		}
		defer killGroup(cmd.Process)
		lowerPriority(cmd.Process)
		if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			return err
		}
		return nil
	})
}

func runOnce(ctx context.Context, args, env []string, dir string, stdin io.Reader) (stdout, stderr string, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := &cappedBuffer{limit: plugins.MaxOutput, overflow: func() { cancel(plugins.ErrTooMuchOutput) }}
	complaints := &cappedBuffer{limit: 4 << 10, overflow: func() {}}
	cmd := newCmd(ctx, args, env, dir)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, out, complaints
	err = run(cmd)
	switch stdout, stderr = out.kept.String(), complaints.kept.String(); {
	case ctx.Err() != nil:
		return "", "", context.Cause(ctx)
	case err != nil:
		return "", "", failure(err, cmp.Or(stderr, stdout))
	}
	return stdout, stderr, nil
}

// failure quotes the beginning of what a program said as it failed.
func failure(cause error, said string) error {
	if said = strings.TrimSpace(said); said == "" {
		return cause
	}
	return fmt.Errorf("%w: %.1000s", cause, said)
}

// cappedBuffer takes everything and keeps the beginning.
type cappedBuffer struct {
	kept     bytes.Buffer
	limit    int
	overflow func()
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	room := b.limit - b.kept.Len()
	if b.kept.Write(p[:min(len(p), room)]); len(p) > room {
		b.overflow()
	}
	return len(p), nil
}
