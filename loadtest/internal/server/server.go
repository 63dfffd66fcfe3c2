// Package server runs the Caddy under test as a process of its own.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/loadtest/internal/child"
)

// ErrDied means that a server ended without being asked to.
var ErrDied = errors.New("the server died")

// A Bench starts one server after another on the same two loopback ports. It
// holds them all the while, so no request can reach any other program.
type Bench struct {
	program, root, dir string
	sockets            []*os.File
	// Address serves the site. SideAddress serves the metrics and SideDir.
	Address, SideAddress string
	SideDir              string
}

// NewBench will serve root with program, a Sheaf, and keep its state in dir.
func NewBench(ctx context.Context, program, root, dir string) (*Bench, error) {
	b := &Bench{program: program, root: root, dir: dir, SideDir: filepath.Join(dir, "side")}
	for _, address := range []*string{&b.Address, &b.SideAddress} {
		socket, err := listen(ctx, address)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("listening on loopback: %w", err), b.Close())
		}
		b.sockets = append(b.sockets, socket)
	}
	return b, nil
}

func listen(ctx context.Context, address *string) (*os.File, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	*address = listener.Addr().String()
	tcp, _ := listener.(*net.TCPListener)
	return tcp.File()
}

// Close gives up the ports.
func (b *Bench) Close() (err error) {
	for _, socket := range b.sockets {
		err = errors.Join(err, socket.Close())
	}
	return err
}

// Server is a running process.
type Server struct {
	// Life ends with the process. If that was not asked for, its cause is ErrDied.
	Life context.Context

	bench     *Bench
	pid       int
	interrupt context.CancelFunc
	ended     chan struct{}
}

// Start returns once the site has been scanned. Without options, the server is
// a plain Caddy. Those that say where things are, are replaced.
func (b *Bench) Start(ctx context.Context, options *caddymodule.Config) (*Server, error) {
	configFile := filepath.Join(b.dir, "caddy.json")
	if err := os.WriteFile(configFile, b.config(options), 0o600); err != nil {
		return nil, err
	}
	wanted, interrupt := context.WithCancel(ctx)
	life, die := context.WithCancelCause(wanted)
	s := &Server{Life: life, bench: b, interrupt: interrupt, ended: make(chan struct{})}
	log := newLog(options != nil)
	cmd := child.Command(wanted, b.program, "run", "--config", configFile)
	cmd.Env = append(os.Environ(), "XDG_DATA_HOME="+b.dir, "XDG_CONFIG_HOME="+b.dir, "TMPDIR="+b.dir)
	cmd.ExtraFiles, cmd.Stderr = b.sockets, log
	if err := cmd.Start(); err != nil {
		die(err)
		interrupt()
		return nil, fmt.Errorf("starting the server: %w", err)
	}
	s.pid = cmd.Process.Pid
	go func() {
		defer close(s.ended)
		_ = cmd.Wait() // its state says more
		die(fmt.Errorf("%w (%s)%s", ErrDied, cmd.ProcessState, log.lastWords()))
	}()

	var err error
	select {
	case err = <-log.up:
	case <-life.Done():
		if err = context.Cause(life); errors.Is(err, ErrDied) && log.refusal != "" {
			err = fmt.Errorf("the server refuses its configuration: %s", log.refusal)
		}
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Stop returns when the process is gone.
func (s *Server) Stop() {
	s.interrupt()
	<-s.ended
}
