package campaign

import (
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/language"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/geoip"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/cli/duration"
	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

type setters map[string]func(setting) error

// into returns the setter of a key with one value.
func into[T any](field *T, parse func(string) (T, error)) func(setting) error {
	return func(s setting) error {
		return s.one(func(text string) (err error) {
			*field, err = parse(text)
			return err
		})
	}
}

func asText(text string) (string, error) { return text, nil }

// keys are those that apply to the whole campaign.
func (c *Campaign) keys() setters {
	return setters{
		"name":     into(&c.Name, func(name string) (string, error) { return name, captures.CheckCollection(name) }),
		"strategy": into(&c.strategy, parseStrategy),
		"start":    into(&c.start, func(text string) (time.Time, error) { return parseMoment(text, false) }),
		"end":      into(&c.end, func(text string) (time.Time, error) { return parseMoment(text, true) }),
		"max-time": into(&c.maxTime, parseLength),
		"archive": func(s setting) error {
			return into(&c.Archive, func(dir string) (string, error) { return c.pathIn(s, dir), nil })(s)
		},
		"json":         into(&c.JSON, parseSwitch),
		"organisation": into(&c.organisation, asText),
		"purpose":      into(&c.purpose, asText),
		"email": into(&c.email, func(text string) (string, error) {
			address, err := mail.ParseAddress(text)
			if err != nil {
				return "", fmt.Errorf("%q is not an address; write it like harvest@library.example", text)
			}
			return address.Address, nil
		}),
	}
}

// pathIn resolves a path in the campaign file against that file's folder.
func (c *Campaign) pathIn(s setting, path string) string {
	if s.line == 0 || filepath.IsAbs(path) || strings.HasPrefix(path, "s3://") {
		return path
	}
	return filepath.Join(filepath.Dir(c.file), path)
}

// A builder makes one part.
type builder struct {
	campaign *Campaign
	part     *part
	flags    *pflag.FlagSet
	// sites are the items of seeds that have settings of their own.
	sites []*yaml.Node
}

func (c *Campaign) newBuilder() *builder {
	b := &builder{campaign: c, part: &part{}, flags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	b.part.options.AddFlags(b.flags)
	b.part.options.MinFreeSpace = defaultMinFreeSpace
	if c.strategy == snapshot {
		b.part.options.HostsAtOnce = defaultSnapshotHosts
		b.part.options.Browser = harvester.BrowserNever
	}
	return b
}

// keys are those that a site may set for itself, beside the flags of a harvest.
func (b *builder) keys() setters {
	return setters{
		"seeds":         func(s setting) error { return b.addSeeds(s, harvester.UsualPriority) },
		"high-priority": func(s setting) error { return b.addSeeds(s, harvester.HighPriority) },
		"low-priority":  func(s setting) error { return b.addSeeds(s, harvester.LowPriority) },
		"exclude-sites": b.exclude,
		"schedule":      into(&b.part.schedule, parseSchedule),
		"time-limit":    into(&b.part.timeLimit, parseLength),
		"depth":         into(b.part.options.MaxHops, parseDepth),
		"steps":         b.setSteps,
		"limits":        b.setLimits,
		"country":       into(&b.part.round.Country, parseCountry),
		"geoip": func(s setting) error {
			return into(&b.part.round.GeoIP, func(file string) (string, error) {
				countries, err := geoip.Open(b.campaign.pathIn(s, file))
				if err != nil {
					return "", err
				}
				return b.campaign.pathIn(s, file), countries.Close()
			})(s)
		},
	}
}

func (b *builder) applyAll(settings []setting) (err error) {
	for _, s := range settings {
		err = errors.Join(err, b.apply(s))
	}
	return err
}

func (b *builder) apply(s setting) error {
	if set, found := b.keys()[s.key]; found {
		return set(s)
	}
	if _, found := b.campaign.keys()[s.key]; found {
		return lineError{s.line, fmt.Errorf("%s applies to the whole campaign; move it to the top level", s.key)}
	}
	if s.key == "patch" {
		return lineError{s.line, errors.New("a campaign is patched with: sheaf campaign patch FILE")}
	}
	option, found := config.LookupFlag(s.key)
	if !found {
		return lineError{s.line, fmt.Errorf("there is no key %q; %s", s.key, b.suggestKey(s.key))}
	}
	set := func(text string) error { return b.setOption(s, option, text) }
	if option.IsList() {
		return s.each(set)
	}
	return s.one(set)
}

func (b *builder) suggestKey(key string) string {
	meant := map[string]string{
		"frequency": "schedule", "every": "schedule", "interval": "schedule", "cron": "schedule", "sites": "seeds", "url": "seeds", "urls": "seeds", "zone": "seeds",
		"domains": "seeds", "type": "strategy", "exclude": "exclude-sites", "traps": "exclude-regex", "tld": "scope", "begin": "start", "duration": "time-limit",
	}
	if known := meant[key]; known != "" {
		return fmt.Sprintf("did you mean %q?", known)
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(b.keys())), maps.Keys(b.campaign.keys()))
	b.flags.VisitAll(func(f *pflag.Flag) { known = append(known, f.Name) })
	slices.Sort(known)
	return suggest.Among(key, slices.Compact(known))
}

// setOption first validates the value alone, so that an error in it is reported for its own line.
func (b *builder) setOption(s setting, option config.Option, text string) error {
	text, err := b.asFlagValue(s, option, text)
	if err != nil {
		return err
	}
	alone := b.campaign.newBuilder()
	if err := alone.flags.Lookup(option.Name).Value.Set(text); err != nil {
		return err
	}
	if err := validate(alone.part.options, alone.part.round); err != nil {
		return err
	}
	return b.flags.Lookup(option.Name).Value.Set(text)
}

// asFlagValue rewrites a value from a campaign file as it would be typed on the command line.
func (b *builder) asFlagValue(s setting, option config.Option, text string) (string, error) {
	if prefix, path, found := option.CutFile(text); found {
		return prefix + b.campaign.pathIn(s, path), nil
	}
	switch option.Kind {
	case config.Switch:
		on, err := parseSwitch(text)
		return strconv.FormatBool(on), err
	case config.Count:
		count, err := parseCount(text)
		return strconv.FormatInt(count, 10), err
	}
	return text, nil
}

func parseStrategy(text string) (strategy, error) {
	known := []string{string(snapshot), string(selective), string(event)}
	text = strings.ToLower(text)
	if !slices.Contains(known, text) {
		return "", fmt.Errorf("%q is not a strategy; %s", text, suggest.Among(text, known))
	}
	return strategy(text), nil
}

// parseMoment reads a day or a time, in UTC. As an end, a day includes all of that day.
func parseMoment(text string, isEnd bool) (time.Time, error) {
	date, err := oaipmh.ParseDate(text)
	if isEnd && date.Granularity() == oaipmh.Days {
		return date.First().Add(duration.Day), err
	}
	return date.First(), err
}

func parseLength(text string) (time.Duration, error) {
	length, err := duration.Parse(text)
	if length < 0 {
		return 0, fmt.Errorf("%s is negative; use 0 for no limit", text)
	}
	return length, err
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false; write one of those", text)
}

func parseDepth(text string) (int, error) {
	switch spellKey(text) {
	case "front-page", "front-pages":
		return 0, nil
	case "all":
		return harvester.DefaultMaxHops, nil
	}
	links, err := parseCount(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a depth; write front-page, a number of links, or all", text)
	}
	return int(links), nil
}

func parseCountry(text string) (string, error) {
	region, err := language.ParseRegion(text)
	region = region.Canonicalize()
	if err != nil || !region.IsCountry() {
		return "", fmt.Errorf("%q is not a country's code; write it like NZ or DK", text)
	}
	return region.String(), nil
}

// countryOfScope returns the country of the first top-level domain that has one, or "".
func countryOfScope(scope []string) string {
	for _, reach := range scope {
		if suffix, found := strings.CutPrefix(strings.ToLower(reach), "tld:"); found {
			label := suffix[strings.LastIndexByte(suffix, '.')+1:]
			if country, err := parseCountry(label); err == nil && len(label) == 2 {
				return country
			}
		}
	}
	return ""
}
