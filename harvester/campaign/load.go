package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// The defaults that differ from those of a single harvest.
const (
	defaultMinFreeSpace = 1_000_000_000
	// defaultSnapshotHosts is hosts-at-once. Each gives at most a URL for each delay.
	defaultSnapshotHosts = 3000
)

// Load reads a file, and names the line of each fault. overrides are flags of a
// harvest, which replace the keys of the same names. Nothing is fetched or changed.
func Load(file string, overrides ...crawllog.Setting) (*Campaign, error) {
	c := &Campaign{file: file, overrides: overrides}
	root, err := readYAML(file)
	if err == nil {
		err = c.read(root)
	}
	if err != nil {
		return nil, located(file, err)
	}
	if o := c.parts[0].options; o.DryRun {
		c.once("-dry-run")
	}
	return c, nil
}

// located puts the faults in the order of their lines, each once.
func located(file string, err error) error {
	var faults []fault
	var gather func(error)
	gather = func(err error) {
		if joined, isJoined := err.(interface{ Unwrap() []error }); isJoined {
			for _, inner := range joined.Unwrap() {
				gather(inner)
			}
		} else if f, isFault := errors.AsType[fault](err); isFault {
			faults = append(faults, f)
		} else {
			faults = append(faults, fault{0, err})
		}
	}
	gather(err)
	slices.SortStableFunc(faults, func(a, b fault) int { return a.line - b.line })
	var lines []string
	for _, f := range faults {
		text := f.Error()
		if f.line > 0 {
			text = fmt.Sprintf("%s:%d: %s", file, f.line, text)
		}
		if !slices.Contains(lines, text) {
			lines = append(lines, text)
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

func (c *Campaign) read(root *yaml.Node) error {
	settings, err := settingsIn(root, "name: elections", spellKey)
	if root.Kind != yaml.MappingNode {
		return err
	}
	var common []setting
	for _, s := range c.overridden(settings) {
		if set, isOwn := c.keys()[s.key]; isOwn {
			err = errors.Join(err, set(s))
		} else {
			common = append(common, s)
		}
	}
	b := c.newBuilder()
	err = errors.Join(err, b.applyAll(common))
	c.parts = []*part{b.part}
	for _, node := range b.sites {
		err = errors.Join(err, c.addSite(node, common))
	}
	if err != nil {
		return err
	}
	return c.checkWhole(root, settings)
}

// overridden returns settings with those of the command line in their place.
func (c *Campaign) overridden(settings []setting) []setting {
	settings = c.notOverridden(settings)
	for _, o := range c.overrides {
		settings = append(settings, setting{key: o.Name, value: &yaml.Node{Kind: yaml.ScalarNode, Value: o.Value}})
	}
	return settings
}

func (c *Campaign) notOverridden(settings []setting) []setting {
	return slices.DeleteFunc(slices.Clone(settings), func(s setting) bool { return c.isOverridden(s.key) && s.key != "seeds" })
}

// addSite reads an item of seeds that has settings of its own.
func (c *Campaign) addSite(node *yaml.Node, common []setting) error {
	own, err := settingsIn(node, "url: example.org", func(key string) string {
		if key = spellKey(key); key == "url" || key == "file" {
			return "seeds"
		}
		return key
	})
	own = c.notOverridden(own)
	inherited := slices.DeleteFunc(slices.Clone(common), func(s setting) bool {
		isSeeds := s.key == "seeds" || strings.HasSuffix(s.key, "-priority")
		return isSeeds || s.key == "scope" && slices.ContainsFunc(own, func(s setting) bool { return s.key == "scope" })
	})
	b := c.newBuilder()
	if err = errors.Join(err, b.applyAll(append(inherited, own...))); err != nil {
		return err
	} else if len(b.round.Seeds) == 0 || len(b.sites) > 0 {
		return faultAt(node, "a site needs one url: or file:, beside its schedule: and depth:")
	}
	// A site may be listed twice: its front page often, and all of it seldom.
	name := cmp.Or(b.round.Seeds[0].URL, filepath.Base(b.round.Seeds[0].File))
	b.round.Site = name
	for n := 2; slices.ContainsFunc(c.parts, func(p *part) bool { return p.round.Site == b.round.Site }); n++ {
		b.round.Site = fmt.Sprintf("%s (%d)", name, n)
	}
	c.parts = append(c.parts, b.part)
	if err := b.complete(); err != nil {
		return fault{node.Line, err}
	}
	return nil
}

// checkWhole looks for what no single key shows.
func (c *Campaign) checkWhole(root *yaml.Node, settings []setting) error {
	at := func(key, text string) error {
		line := root.Line
		if i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key }); i >= 0 {
			line = settings[i].line
		}
		return fault{line, errors.New(text)}
	}
	common := c.parts[0]
	switch {
	case c.Name == "":
		return at("name", "the campaign has no name; add a line like name: elections-2026")
	case c.Strategy == "":
		return at("strategy", "the campaign has no strategy; add strategy: snapshot, selective or event")
	case c.Strategy != Event && !slices.ContainsFunc(c.parts, (*part).hasSeeds):
		return at("seeds", "the campaign has no seeds; add a line like seeds: [example.org, domains.txt]")
	case !c.end.IsZero() && !c.end.After(c.start):
		return at("end", "the end is not after the start; swap them")
	case common.round.GeoIP != "" && c.Strategy != Snapshot:
		return at("geoip", "geoip widens the scope of a snapshot; remove it, or use strategy: snapshot")
	case common.round.GeoIP == "" && common.round.Country != "":
		return at("country", "country needs a database to go by; add a line like geoip: countries.mmdb")
	}
	if err := (&builder{Campaign: c, part: common}).complete(); err != nil {
		return at("", err.Error())
	}
	return nil
}

// complete fills in the defaults of the strategy.
func (b *builder) complete() error {
	b.round.Campaign, b.round.Broad = b.Name, b.Strategy == Snapshot
	b.options.Collection = cmp.Or(b.options.Collection, b.Name)
	if b.round.Broad && len(b.options.Scope) == 0 {
		b.options.Scope = []string{"domain"}
	}
	if b.round.GeoIP != "" && b.round.Country == "" {
		if b.round.Country = countryOfScope(b.options.Scope); b.round.Country == "" {
			return errors.New("geoip needs to know the country; add a line like country: NZ")
		}
	}
	return validate(b.options, b.round)
}

func validate(o harvester.Options, r harvester.Round) error {
	o.Archive, o.Round, r.Campaign = "any", &r, "any"
	return o.Validate()
}
