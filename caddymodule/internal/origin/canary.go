package origin

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
)

// Canary is a path that the server refuses to the stranger alone.
const Canary = "sheaf-canary"

// How long the canary's answer is relied on.
const canaryLife = time.Second

const linesToAdd = `For nginx, add to the server block: ` +
	`set_real_ip_from 127.0.0.1; set_real_ip_from ::1; real_ip_header X-Forwarded-For; location = /sheaf-canary { deny 192.0.2.1; empty_gif; } ` +
	`For Apache, run a2enmod remoteip and add to the VirtualHost, each on a line of its own: ` +
	`RemoteIPHeader X-Forwarded-For | RemoteIPInternalProxy 127.0.0.1 ::1 | Alias /sheaf-canary /usr/share/apache2/icons/blank.gif | ` +
	`<Location /sheaf-canary> | <RequireAll> | Require all granted | Require not ip 192.0.2.1 | </RequireAll> | </Location>`

// A canary remembers for a moment whether the server takes Sheaf for a stranger.
type canary struct {
	mu         sync.Mutex
	verdict    error
	verdictEnd time.Time
	// proved says that it has done so before, so that the server's setup is not at fault.
	proved bool
}

// Check fails with a [probe.ClosedError] unless the canary proves that the server
// gives Sheaf only what it gives the public.
func (s *Server) Check(ctx context.Context) error {
	c := &s.canary
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.verdictEnd) {
		return c.verdict
	}
	err := s.askCanary(ctx, c.proved)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.verdict, c.verdictEnd = nil, time.Now().Add(canaryLife)
	c.proved = c.proved || err == nil
	if err != nil {
		c.verdict = &probe.ClosedError{Cause: err}
	}
	return c.verdict
}

// askCanary asks as the stranger, and then as itself. A refusal of both would prove nothing.
func (s *Server) askCanary(ctx context.Context, provedBefore bool) error {
	stranger, err := s.canaryStatus(ctx, s.strangersHeader(nil))
	if err != nil {
		return err
	}
	var fault string
	switch {
	case stranger.Status == http.StatusOK && stranger.Header.Get("Content-Type") == "image/gif":
		return fmt.Errorf("the origin serves /%s to Sheaf, so it would also serve Sheaf the pages that are restricted to local addresses; make it take the client's address from X-Forwarded-For. %s", Canary, linesToAdd)
	case stranger.Status != http.StatusForbidden:
		fault = fmt.Sprintf("the origin answers %d for /%s, and not 403", stranger.Status, Canary)
	default:
		local, err := s.canaryStatus(ctx, s.header(nil))
		if err != nil || local.Status != http.StatusForbidden {
			return err
		}
		fault = fmt.Sprintf("the origin refuses /%s to everyone, but it must refuse only %s", Canary, probe.Stranger)
	}
	if provedBefore {
		return fmt.Errorf("%s, although it passed this test before; check whether it is down, or whether the rule for that path was removed", fault)
	}
	return fmt.Errorf("%s, so Sheaf cannot confirm that it is treated as an outside visitor. %s", fault, linesToAdd)
}

func (s *Server) canaryStatus(ctx context.Context, header http.Header) (probe.Head, error) {
	head, err := s.send(ctx, Canary, header, probe.NoBody)
	if err == nil && head.Trouble() != nil {
		err = fmt.Errorf("the origin answers %d for /%s, so Sheaf cannot test its access rules", head.Status, Canary)
	}
	return head, err
}
