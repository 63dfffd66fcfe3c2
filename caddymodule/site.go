package caddymodule

import (
	"context"
	"errors"
	"hash/maphash"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyevents"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"golang.org/x/time/rate"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/internal/store/boltfile"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/plugins"
)

// How often a state folder that could not be opened is tried again.
const stateRetry = 5 * time.Second

const noAdminEmail = "archives have no contact address for this site; set admin_email, or --admin-email"

// A site is a Handler at work. It comes up in steps once Caddy has started; a
// step that fails disables the endpoint, and never the website.
type site struct {
	config        Config
	handler       *Handler
	server        *caddyhttp.Server
	caddy         caddy.Context
	log           *slog.Logger
	runner        *plugins.Runner
	rulesByFormat map[string][]plugins.Rule
	process       *process
	claim         claim
	metrics       *metrics
	bandwidth     *rate.Limiter // nil for no cap
	harvests      atomic.Int64
	signposts     signposts

	life       context.Context
	cancel     context.CancelFunc
	starting   sync.WaitGroup
	liftBudget func()
	// tried closes when the first attempt to come up has ended, either way.
	tried         chan struct{}
	misconfigured atomic.Bool

	address atomic.Pointer[address]
	root    atomic.Pointer[docroot.Root]
	state   atomic.Pointer[state]
}

func newSite(ctx caddy.Context, h *Handler, config Config, server *caddyhttp.Server, events *caddyevents.App) (*site, error) {
	rules, err := loadPlugins(ctx, config.Plugins)
	if err != nil {
		return nil, err
	}
	byFormat, err := rulesByFormat(rules)
	if err != nil {
		return nil, err
	}
	metrics, err := registerMetrics(ctx.GetMetricsRegistry())
	if err != nil {
		return nil, err
	}
	s := &site{config: config, handler: h, server: server, caddy: ctx, rulesByFormat: byFormat, log: ctx.Slogger(), tried: make(chan struct{}), liftBudget: func() {}}
	s.metrics, s.bandwidth, s.signposts.seed = metrics, newBandwidth(config.MaxBandwidth), maphash.MakeSeed()
	s.life, s.cancel = context.WithCancel(context.Background())
	s.process, s.claim.serial = joinProcess()
	s.claim.config = events
	s.runner = (&plugins.Runner{Rules: rules, Budget: s.process.budget, Observer: metrics, GiveWay: s.process.governor.GiveWay}).Share()
	return s, nil
}

// Handle receives Caddy's "started" event.
func (s *site) Handle(context.Context, caddy.Event) error {
	if s.config.Budget > 0 {
		s.liftBudget = s.process.budget.Limit(s.config.Budget)
	}
	a, err := findAddress(s.handler, s.config, s.server, s.httpPort())
	if err != nil {
		s.giveUp(err)
		close(s.tried)
		return nil
	}
	s.address.Store(a)
	s.log, s.claim.likeness = s.log.With("endpoint", a.endpoint), a.likeness
	if s.config.AdminEmail == defaultAdminEmail {
		s.log.Warn(noAdminEmail)
	}
	s.starting.Go(func() { s.comeUp(s.life, a) })
	return nil
}

func (s *site) giveUp(err error) {
	s.misconfigured.Store(true)
	s.log.Error("the OAI-PMH endpoint is off", "error", err)
}

func (s *site) httpPort() int {
	app, _ := s.caddy.App("http") // it has provisioned this handler, so it is there
	if web, ok := app.(*caddyhttp.App); ok && web.HTTPPort != 0 {
		return web.HTTPPort
	}
	return caddyhttp.DefaultHTTPPort
}

func (s *site) comeUp(ctx context.Context, a *address) {
	tried := sync.OnceFunc(func() { close(s.tried) })
	defer tried()
	var source tracker.Source
	probes, err := s.newProber(a)
	if err == nil {
		source, err = s.source(ctx, probes)
	}
	if err != nil {
		s.giveUp(err)
		return
	}
	s.root.Store(source.Root)
	if err := s.checkAccessRules(ctx, probes); err != nil {
		s.giveUp(err)
		return
	}
	for reported := false; ; reported = true {
		err := s.openState(source, a)
		switch {
		case err == nil:
			return
		case errors.Is(err, errStateTaken):
			s.giveUp(err)
			return
		case !reported && errors.Is(err, boltfile.ErrDamaged):
			s.log.Error("the OAI-PMH endpoint is off, because its state folder is damaged; "+tracker.FixDamage, "error", err)
		case !reported:
			s.log.Error("the OAI-PMH endpoint is off until its state folder can be used; let the server's user write to it, or choose another with the state option", "error", err)
		}
		if tried(); wait.For(ctx, stateRetry) != nil {
			return
		}
	}
}

func (s *site) openState(source tracker.Source, a *address) error {
	held, err := holdState(source.Root.Private)
	if err != nil {
		return err
	}
	if err := held.follow(s.claim, source, a.baseURL); err != nil {
		return errors.Join(err, held.release())
	}
	if !s.config.CacheOff {
		if err := held.useCache(s.config.CacheSize, s.log); err != nil {
			s.log.Warn("plugins run without their cache", "error", err)
		}
	}
	s.state.Store(held)
	return nil
}

func (s *site) close() error {
	s.cancel()
	s.starting.Wait()
	s.liftBudget()
	_, err := shared.Delete(processKey{})
	for _, rule := range s.runner.Rules {
		if closer, ok := rule.Plugin.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	if held := s.state.Load(); held != nil {
		err = errors.Join(err, held.release())
	}
	return err
}
