package caddymodule

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/filestorage"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/origin"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
)

// DryRun finds out what each oai_pmh of a configuration would give away. It
// probes the sites and runs their plugins, but opens no port, gets no certificate
// and touches no state or log. It changes config, and takes over Caddy's logging,
// so it is for a process in which no Caddy runs.
func DryRun(ctx context.Context, config *caddy.Config) (surveys []*Survey, err error) {
	scratch, err := os.MkdirTemp("", "sheaf-check-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	sites, err := provisionSites(config, scratch)
	states := map[string]*address{}
	for i, s := range sites {
		defer func() { err = errors.Join(err, s.close()) }()
		survey := &Survey{}
		if fault := s.dryRun(ctx, survey, filepath.Join(scratch, fmt.Sprint(i)), states); ctx.Err() != nil {
			err = ctx.Err()
		} else if !errors.Is(fault, errTwin) {
			survey.mistake(fault)
			surveys = append(surveys, survey)
		}
	}
	return surveys, err
}

func provisionSites(config *caddy.Config, scratch string) (sites []*site, _ error) {
	config.Logging = &caddy.Logging{Logs: map[string]*caddy.CustomLog{caddy.DefaultLoggerName: {BaseLog: caddy.BaseLog{Level: "PANIC"}}}}
	config.StorageRaw = caddyconfig.JSONModuleObject(filestorage.FileStorage{Root: scratch}, "module", "file_system", nil)
	for _, app := range []string{"tls", "pki", "events"} {
		delete(config.AppsRaw, app)
	}
	provisioned, err := caddy.ProvisionContext(config)
	if err != nil {
		return nil, err
	}
	app, _ := provisioned.AppIfConfigured("http")
	if web, ok := app.(*caddyhttp.App); ok {
		for _, name := range slices.Sorted(maps.Keys(web.Servers)) {
			walkRoutes(web.Servers[name], web.Servers[name].Routes, nil, func(_ []caddyhttp.Route, handler caddyhttp.MiddlewareHandler) {
				if h, ok := handler.(*Handler); ok && !slices.Contains(sites, h.site) {
					sites = append(sites, h.site)
				}
			})
		}
	}
	if len(sites) == 0 {
		return nil, errors.New("no site has oai_pmh; add that line to a site's block")
	}
	return sites, nil
}

var errTwin = errors.New("it is the copy of a site on another port")

func (s *site) dryRun(ctx context.Context, survey *Survey, scratch string, states map[string]*address) error {
	a, err := findAddress(s.handler, s.config, s.server, s.httpPort())
	if err != nil {
		return err
	}
	s.address.Store(a)
	survey.Endpoint, s.log = a.endpoint, slog.New(surveyLog{survey})
	probes, err := s.newProber(a)
	if err != nil {
		return err
	}
	source, err := s.source(ctx, probes)
	if err != nil {
		return err
	}
	s.root.Store(source.Root)
	survey.Root, survey.State = source.Root.Dir, source.Root.Private
	other := states[survey.State]
	if other != nil && other.likeness == a.likeness {
		return errTwin
	}
	states[survey.State] = a
	if other != nil {
		survey.mistake(fmt.Errorf("%s: %w", survey.State, errStateTaken))
	}
	if s.config.AdminEmail == defaultAdminEmail {
		s.log.Warn(noAdminEmail)
	}
	survey.mistake(checkStateFolder(survey.State))
	if err := s.checkReachable(ctx, probes, survey); err != nil {
		survey.mistake(err)
	} else {
		survey.mistake(s.checkAccessRules(ctx, probes))
	}
	if server, ok := source.Site.(*origin.Server); ok {
		if err := server.Check(ctx); err != nil {
			return err
		}
	}
	opened, err := tracker.Open(scratch)
	if err != nil {
		return err
	}
	defer opened.Close()
	source.Observer, source.Rescan = surveyScans{survey}, 24*time.Hour
	opened.Follow(source)
	opened.CatchUp(ctx)
	if opened.Refresh(ctx) != nil {
		return ctx.Err() // any other error has been logged
	}
	return s.repositoryOf(ctx, &state{tracker: opened}).survey(ctx, source, survey)
}

// checkStateFolder cannot tell whether the server's user may write there.
func checkStateFolder(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() || err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("the state folder %s cannot be created, because a file is in its way; choose another folder with the state option", dir)
	}
	return nil
}

// surveyLog turns what a server would log into mistakes and warnings.
type surveyLog struct{ survey *Survey }

func (l surveyLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l surveyLog) WithGroup(string) slog.Handler                  { return l }
func (surveyLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (l surveyLog) Handle(_ context.Context, record slog.Record) error {
	var details []string
	record.Attrs(func(a slog.Attr) bool {
		details = append(details, a.Key+": "+a.Value.String())
		return true
	})
	text := strings.TrimSuffix(record.Message+" ("+strings.Join(details, ", ")+")", " ()")
	if record.Level >= slog.LevelError {
		l.survey.mistake(errors.New(text))
	} else {
		l.survey.warn(text)
	}
	return nil
}

type surveyScans struct{ survey *Survey }

func (s surveyScans) LeftOut(path string, why error) { s.survey.leaveOut(path, why) }

func (surveyScans) Scanned(string, time.Duration, error) {}
