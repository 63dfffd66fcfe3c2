package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sheaf-archive/sheaf/harvester/internal/agent"
	"github.com/sheaf-archive/sheaf/harvester/internal/browsers"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// A larger value is most likely a typing mistake.
const maxConnections, maxHostsAtOnce = 64, 10_000

// A Plan is Options that have been checked and parsed.
type Plan struct {
	// Options have their defaults filled in. Their Round is never nil.
	Options Options
	// Typed are the seeds in Options.URLs, whose servers may have private addresses.
	Typed []seeds.Seed
	// ExcludedSites are those of the Round, in canonical form.
	ExcludedSites []string

	Fetch fetch.Options
	// Browsers may be shared with other harvests.
	Browsers *browsers.Shared
	// MayPull and MayCrawl are the ways in which a site may be harvested.
	MayPull, MayCrawl bool
	Selection         pull.Selection
	// Scope has no Roots yet.
	Scope  scope.Scope
	Robots admission.Policy
	Limits admission.Limits
}

// NewPlan checks and parses options. It reads the files that hold secrets, but no seed list.
func NewPlan(options Options) (*Plan, error) {
	p := &Plan{Options: options.withDefaults(), Browsers: &browsers.Shared{}}
	for _, step := range []func() error{p.parseSeeds, p.Options.check, p.Options.checkPrefixes, p.parseBrowser, p.parseRules, p.parseFetching, p.parseSecrets, p.parseRound} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (o Options) withDefaults() Options {
	o.Mode = cmp.Or(o.Mode, ModeAuto)
	o.Collection = cmp.Or(o.Collection, captures.DefaultCollection)
	o.Connections = cmp.Or(o.Connections, 1)
	o.HostsAtOnce = cmp.Or(o.HostsAtOnce, DefaultHostsAtOnce)
	o.MaxWARCSize = cmp.Or(o.MaxWARCSize, captures.DefaultMaxWARCSize)
	o.MaxHops = cmp.Or(o.MaxHops, new(DefaultMaxHops))
	if len(o.Scope) == 0 {
		o.Scope = []string{"host"}
	}
	return o
}

func (p *Plan) parseSeeds() (err error) {
	p.Typed, err = parseEach(p.Options.URLs, seeds.Parse)
	return err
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
		return fmt.Errorf("the contact %q cannot be used in a User-Agent; write it like https://library.example/harvest", o.Contact)
	}
	return captures.CheckCollection(o.Collection)
}

func (o Options) checkPrefixes() error {
	for _, prefix := range o.MetadataPrefixes {
		if o.Mode == ModeCrawl {
			return errors.New("--metadata-prefix needs an endpoint; leave it out, or leave out --mode crawl")
		}
		if !oaipmh.ValidPrefix(prefix) {
			return fmt.Errorf("--metadata-prefix %q cannot be a format; write it like oai_dc or mods", prefix)
		}
	}
	return nil
}

func (o Options) selection() pull.Selection {
	return pull.Selection{From: o.From, Until: o.Until, Set: o.Set, Full: o.Full, ByReference: o.ByReference, Prefixes: o.MetadataPrefixes}
}

func (p *Plan) parseRules() error {
	o := p.Options
	robots, err := admission.ParsePolicy(o.Robots)
	if err != nil {
		return err
	}
	reaches, err := parseEach(o.Scope, scope.ParseReach)
	if err != nil {
		return err
	}
	exclusions, err := parseEach(o.ExcludeRegex, parseExclusion)
	if err != nil {
		return err
	}
	p.MayPull = o.Mode != ModeCrawl && !o.DryRun
	p.MayCrawl = o.Mode != ModeOAI
	p.Selection = o.selection()
	p.Scope = scope.Scope{MaxHops: *o.MaxHops, Reaches: reaches, Exclude: exclusions}
	p.Robots = robots
	p.Limits = admission.Limits{URLsPerHost: o.MaxURLsPerHost, BytesPerDomain: o.MaxBytesPerDomain}
	return nil
}

func parseExclusion(text string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(text)
	if err == nil && pattern.MatchString("") {
		err = errors.New("it matches every URL")
	}
	if err != nil {
		return nil, fmt.Errorf(`--exclude-regex %q: %w; write it like '/calendar/|\.iso$'`, text, err)
	}
	return pattern, nil
}

func (p *Plan) parseFetching() error {
	o := p.Options
	routes, err := parseEach(o.ConnectTo, fetch.ParseRoute)
	if err != nil {
		return err
	}
	p.Fetch = fetch.Options{
		UserAgent:     agent.UserAgent(o.Contact),
		Delay:         o.Delay,
		Connections:   o.Connections,
		MaxSize:       o.MaxFileSize,
		MaxTime:       o.MaxFetchTime,
		AllowPrivate:  o.AllowPrivate,
		ServersAtOnce: o.HostsAtOnce * o.Connections,
		ConnectTo:     routes,
	}
	for _, seed := range p.Typed {
		p.Fetch.Typed = append(p.Fetch.Typed, seed.URL)
	}
	if o.DNS != "" {
		p.Fetch.NameServer, err = fetch.ParseNameServer(o.DNS)
	}
	return err
}

// parseSecrets puts the logins before the headers in Fetch.Logins.
func (p *Plan) parseSecrets() error {
	o := p.Options
	logins, err := parseEach(o.Logins, fetch.ParseLogin)
	if err != nil {
		return err
	}
	headers, err := parseEach(o.Headers, fetch.ParseHeader)
	if err != nil {
		return err
	}
	p.Fetch.Logins = slices.Concat(logins, headers)
	if o.CookieFile != "" {
		p.Fetch.Cookies, err = fetch.ReadCookies(o.CookieFile)
		if err != nil {
			return err
		}
	}
	if o.Proxy != "" {
		p.Fetch.Proxy, err = fetch.ParseProxy(o.Proxy)
	}
	return err
}
