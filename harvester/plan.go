package harvester

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/crawl"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// Beyond these, a slip of the keyboard is likelier than a wish.
const maxConnections, maxHostsAtOnce = 64, 10_000

// A plan is Options that have been checked and parsed.
type plan struct {
	Options
	typed    []seeds.Seed
	excluded []string
	fetch    fetch.Options
	rules    crawl.Rules
}

func (o Options) plan() (p plan, err error) {
	o.Mode, o.Collection = cmp.Or(o.Mode, ModeAuto), cmp.Or(o.Collection, archive.DefaultCollection)
	o.Connections, o.HostsAtOnce = cmp.Or(o.Connections, 1), cmp.Or(o.HostsAtOnce, DefaultHostsAtOnce)
	o.MaxWARCSize, o.MaxHops = cmp.Or(o.MaxWARCSize, archive.DefaultMaxWARCSize), cmp.Or(o.MaxHops, new(DefaultMaxHops))
	if len(o.Scope) == 0 {
		o.Scope = []string{"host"}
	}
	p.Options = o
	if p.typed, err = parseEach(o.URLs, seeds.Parse); err != nil {
		return p, err
	}
	if err := o.check(); err != nil {
		return p, err
	}
	if err := p.parseRules(); err != nil {
		return p, err
	}
	if err := p.parseFetching(); err != nil {
		return p, err
	}
	err = p.parseRound()
	return p, err
}

func parseEach[T any](texts []string, parse func(string) (T, error)) (all []T, err error) {
	for _, text := range texts {
		parsed, err := parse(text)
		if err != nil {
			return nil, err
		}
		all = append(all, parsed)
	}
	return all, nil
}

func (o Options) check() error {
	switch {
	case len(o.URLs)+len(o.SeedFiles) == 0 && o.Patch == 0 && o.Round == nil:
		return errors.New("there is nothing to harvest; give the URL of a site or an OAI-PMH endpoint, or a list with --seeds")
	case o.Archive == "":
		return errors.New("there is nowhere to store the harvest; name a folder with --archive")
	case !slices.Contains([]Mode{ModeAuto, ModeOAI, ModeCrawl}, o.Mode):
		return fmt.Errorf("--mode %q is not known; use auto, oai or crawl", o.Mode)
	case o.Mode == ModeCrawl && (o.selection().IsPartial() || o.ByReference):
		return errors.New("--from, --until, --set and --by-reference need an endpoint; leave them out, or leave out --mode crawl")
	case o.DryRun && (o.Mode == ModeOAI || o.selection().IsPartial()):
		return errors.New("a dry run only crawls; leave out --mode oai, --from, --until and --set")
	case o.Patch != 0 && len(o.URLs)+len(o.SeedFiles) > 0:
		return errors.New("--patch takes its seeds from the harvest that it patches; give no others")
	case o.Set != "" && !oaipmh.ValidSetSpec(o.Set):
		return fmt.Errorf("%q cannot be a set; write it like mime:image:jpeg, with _ for a character such as +", o.Set)
	case !o.From.IsZero() && !o.Until.IsZero() && o.From.First().After(o.Until.Last()):
		return fmt.Errorf("from %s is later than until %s; swap them", o.From, o.Until)
	case min(o.Delay, o.MaxFetchTime, o.MaxTime) < 0 || min(o.MaxFileSize, o.MaxWARCSize, o.MaxURLsPerHost, o.MaxBytesPerDomain, o.MinFreeSpace, o.Patch, int64(*o.MaxHops)) < 0:
		return errors.New("a delay or a limit is negative; use 0 for none")
	case o.Connections < 1 || o.Connections > maxConnections:
		return fmt.Errorf("--connections %d is out of range; use 1 to %d", o.Connections, maxConnections)
	case o.HostsAtOnce < 1 || o.HostsAtOnce > maxHostsAtOnce:
		return fmt.Errorf("--hosts-at-once %d is out of range; use 1 to %d", o.HostsAtOnce, maxHostsAtOnce)
	case strings.ContainsFunc(o.Contact, func(c rune) bool { return c > '~' || unicode.IsControl(c) || c == '(' || c == ')' }):
		return fmt.Errorf("the contact %q cannot stand in a User-Agent; write it like https://library.example/harvest", o.Contact)
	}
	return archive.CheckCollection(o.Collection)
}

func (o Options) selection() pull.Selection {
	return pull.Selection{From: o.From, Until: o.Until, Set: o.Set, Full: o.Full, ByReference: o.ByReference}
}

func (p *plan) parseRules() error {
	p.rules = crawl.Rules{
		MayPull: p.Mode != ModeCrawl && !p.DryRun, MayCrawl: p.Mode != ModeOAI, Selection: p.selection(), Scope: scope.Scope{MaxHops: *p.MaxHops},
		Limits: crawl.Limits{URLsPerHost: p.MaxURLsPerHost, BytesPerDomain: p.MaxBytesPerDomain}, Patch: p.Patch, HostsAtOnce: p.HostsAtOnce, Collection: p.Collection,
	}
	var errs [3]error
	p.rules.Robots, errs[0] = crawl.ParsePolicy(p.Robots)
	p.rules.Scope.Reaches, errs[1] = parseEach(p.Scope, scope.ParseReach)
	p.rules.Scope.Exclude, errs[2] = parseEach(p.ExcludeRegex, func(text string) (*regexp.Regexp, error) {
		pattern, err := regexp.Compile(text)
		if err == nil && pattern.MatchString("") {
			err = errors.New("it matches every URL")
		}
		if err != nil {
			return nil, fmt.Errorf(`--exclude-regex %q: %w; write it like '/calendar/|\.iso$'`, text, err)
		}
		return pattern, nil
	})
	return cmp.Or(errs[:]...)
}

func (p *plan) parseFetching() error {
	f := &p.fetch
	f.UserAgent, f.Delay, f.Connections = crawl.UserAgent(p.Contact), p.Delay, p.Connections
	f.MaxSize, f.MaxTime, f.AllowPrivate, f.ServersAtOnce = p.MaxFileSize, p.MaxFetchTime, p.AllowPrivate, p.HostsAtOnce*p.Connections
	for _, seed := range p.typed {
		f.Typed = append(f.Typed, seed.URL)
	}
	var errs [6]error
	var headers []fetch.Login
	f.ConnectTo, errs[0] = parseEach(p.ConnectTo, fetch.ParseRoute)
	f.Logins, errs[1] = parseEach(p.Logins, fetch.ParseLogin)
	headers, errs[2] = parseEach(p.Headers, fetch.ParseHeader)
	f.Logins = append(f.Logins, headers...)
	if p.CookieFile != "" {
		f.Cookies, errs[3] = fetch.ReadCookies(p.CookieFile)
	}
	if p.Proxy != "" {
		f.Proxy, errs[4] = fetch.ParseProxy(p.Proxy)
	}
	if p.DNS != "" {
		f.NameServer, errs[5] = fetch.ParseNameServer(p.DNS)
	}
	return cmp.Or(errs[:]...)
}
