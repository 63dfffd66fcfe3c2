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
)

// The deall that differ from those of a single harvest.
const (
	defaultMinFreeSpace = 1_000_000_000
	// defaultSnapshotHosts is hosts-at-once. Each gives at most a URL for each delay.
	defaultSnapshotHosts = 3000
)

// An Override replaces a key of a campaign file. Name is that of a flag of a harvest,
// without its dashes, and Value is as it would be typed after the flag.
type Override struct{ Name, Value string }

// Load reads a file, and names the line of each error. Nothing is fetched or changed.
func Load(file string, overrides ...Override) (*Campaign, error) {
	c := &Campaign{file: file, overrides: overrides}
	root, err := readYAML(file)
	if err == nil {
		err = c.read(root)
	}
	if err != nil {
		return nil, located(file, err)
	}
	if c.parts[0].options.DryRun {
		c.once("-dry-run")
	}
	return c, nil
}

// located sorts errors by line, removes repeats, and prefixes each with its file and line.
func located(file string, err error) error {
	var all []lineError
	var gather func(error)
	gather = func(err error) {
		if joined, isJoined := err.(interface{ Unwrap() []error }); isJoined {
			for _, inner := range joined.Unwrap() {
				gather(inner)
			}
		} else if f, hasLine := errors.AsType[lineError](err); hasLine {
			all = append(all, f)
		} else {
			all = append(all, lineError{0, err})
		}
	}
	gather(err)
	slices.SortStableFunc(all, func(a, b lineError) int { return a.line - b.line })
	var lines []string
	for _, f := range all {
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
		key = spellKey(key)
		if key == "url" || key == "file" {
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
	err = errors.Join(err, b.applyAll(append(inherited, own...)))
	if err != nil {
		return err
	}
	if len(b.part.round.Seeds) == 0 || len(b.sites) > 0 {
		return errorAt(node, "a site needs one url: or file:, beside its schedule: and depth:")
	}
	// A site may be listed twice: its front page often, and all of it seldom.
	name := cmp.Or(b.part.round.Seeds[0].URL, filepath.Base(b.part.round.Seeds[0].File))
	b.part.round.Site = name
	for n := 2; slices.ContainsFunc(c.parts, func(p *part) bool { return p.round.Site == b.part.round.Site }); n++ {
		b.part.round.Site = fmt.Sprintf("%s (%d)", name, n)
	}
	c.parts = append(c.parts, b.part)
	if err := b.complete(); err != nil {
		return lineError{node.Line, err}
	}
	return nil
}

// checkWhole checks the keys against each other.
func (c *Campaign) checkWhole(root *yaml.Node, settings []setting) error {
	at := func(key, text string) error {
		line := root.Line
		if i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key }); i >= 0 {
			line = settings[i].line
		}
		return lineError{line, errors.New(text)}
	}
	common := c.parts[0]
	switch {
	case c.Name == "":
		return at("name", "the campaign has no name; add a line like name: elections-2026")
	case c.strategy == "":
		return at("strategy", "the campaign has no strategy; add strategy: snapshot, selective or event")
	case c.strategy != event && !slices.ContainsFunc(c.parts, (*part).hasSeeds):
		return at("seeds", "the campaign has no seeds; add a line like seeds: [example.org, domains.txt]")
	case !c.end.IsZero() && !c.end.After(c.start):
		return at("end", "the end is not after the start; swap them")
	case common.round.GeoIP != "" && c.strategy != snapshot:
		return at("geoip", "geoip widens the scope of a snapshot; remove it, or use strategy: snapshot")
	case common.round.GeoIP == "" && common.round.Country != "":
		return at("country", "country needs a GeoIP database; add a line like geoip: countries.mmdb")
	}
	if err := (&builder{campaign: c, part: common}).complete(); err != nil {
		return at("", err.Error())
	}
	return nil
}

// complete fills in the deall of the strategy.
func (b *builder) complete() error {
	b.part.round.Campaign = b.campaign.Name
	b.part.round.Broad = b.campaign.strategy == snapshot
	b.part.options.Collection = cmp.Or(b.part.options.Collection, b.campaign.Name)
	if b.part.round.Broad && len(b.part.options.Scope) == 0 {
		b.part.options.Scope = []string{"domain"}
	}
	if b.part.round.GeoIP != "" && b.part.round.Country == "" {
		b.part.round.Country = countryOfScope(b.part.options.Scope)
		if b.part.round.Country == "" {
			return errors.New("geoip needs to know the country; add a line like country: NZ")
		}
	}
	return validate(b.part.options, b.part.round)
}

func validate(o harvester.Options, r harvester.Round) error {
	r.Campaign = "any"
	o.Archive = "any"
	o.Round = &r
	return o.Validate()
}
