package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

// residents are the idle processes of one plugin. There are never more than have
// been needed at once, which the budget bounds.
type residents struct {
	mu     sync.Mutex
	idle   []*resident
	closed bool
}

// ask starts a process if none is idle, or if the idle one turns out to have died.
func (rs *residents) ask(ctx context.Context, config Config, file string) (string, error) {
	if r := rs.take(); r != nil {
		if output, err := rs.askOne(ctx, r, config, file); !errors.Is(err, errDied) {
			return output, err
		}
	}
	r, err := startResident(config)
	if err != nil {
		return "", err
	}
	return rs.askOne(ctx, r, config, file)
}

func (rs *residents) take() (r *resident) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if last := len(rs.idle) - 1; last >= 0 {
		r, rs.idle = rs.idle[last], rs.idle[:last]
	}
	return r
}

var errDied = errors.New("the resident command ended")

// askOne keeps the process only if its answer came whole, so that no answer can
// be taken for the next file's.
func (rs *residents) askOne(ctx context.Context, r *resident, config Config, file string) (string, error) {
	spare := context.AfterFunc(ctx, r.kill)
	answer, err := converse(config, file, r.stdin, r.stdout)
	if spare() && err == nil && r.stdout.Buffered() == 0 && rs.keep(r) {
		return r.home.hide(answer.output), answer.failure
	}
	r.stop()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, errDied):
		return "", failure(err, r.home.hide(answer.output+r.complaints.kept.String()))
	}
	return r.home.hide(answer.output), errors.Join(err, answer.failure)
}

func (rs *residents) keep(r *resident) bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if !rs.closed {
		rs.idle = append(rs.idle, r)
	}
	return !rs.closed
}

func (rs *residents) close() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.idle {
		r.stop()
	}
	rs.idle, rs.closed = nil, true
}

// A resident is a running process.
type resident struct {
	home       desk
	stdin      io.Writer
	stdout     *bufio.Reader
	complaints *cappedBuffer // to be read only after stop
	kill       context.CancelFunc
	ended      chan struct{}
}

func startResident(config Config) (*resident, error) {
	home, err := newDesk()
	if err != nil {
		return nil, err
	}
	life, kill := context.WithCancel(context.Background())
	cmd := newCmd(life, startArgs(config), config.Env, home.dir)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		kill()
		home.clear()
		return nil, err
	}
	stdout, printed := io.Pipe()
	r := &resident{
		home: home, stdin: stdin, stdout: bufio.NewReader(stdout), complaints: &cappedBuffer{limit: 4 << 10, overflow: func() {}},
		kill: func() { kill(); _ = stdout.Close() }, ended: make(chan struct{}),
	}
	if cmd.Stdout, cmd.Stderr = printed, r.complaints; config.Resident == ExifTool {
		cmd.Stderr = printed // it belongs to the file at hand
	}
	go func() {
		defer close(r.ended)
		defer home.clear()
		defer printed.Close()
		if err := run(cmd); err != nil && life.Err() == nil {
			fmt.Fprintf(r.complaints, " (%v)", err)
		}
	}()
	return r, nil
}

func (r *resident) stop() {
	r.kill()
	<-r.ended
}
