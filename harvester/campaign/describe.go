package campaign

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/cli/duration"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
)

// Check reads all lists of seeds, calls skipped for each bad line, and returns in
// lines of text what the campaign would do. It is an error if a list has no usable seed.
func (c *Campaign) Check(skipped func(text string)) ([]string, error) {
	lines := []string{fmt.Sprintf("%s: %s, into the collection %s", c.Name, c.strategy, c.parts[0].options.Collection)}
	if period := c.period(); period != "" {
		lines = append(lines, "  "+period)
	}
	for i, p := range c.parts {
		if i == 0 && !p.hasSeeds() && len(c.parts) > 1 {
			continue
		}
		count, err := p.countSeeds(skipped)
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprintf("  %s: %s", cmp.Or(p.round.Site, "seeds"), strings.Join(p.describe(count), "; ")))
	}
	return lines, nil
}

func (p *part) countSeeds(skipped func(string)) (total int, _ error) {
	for _, source := range p.round.Seeds {
		if source.File == "" {
			total++
			continue
		}
		usable, bad := 0, 0
		for line, err := range seeds.ReadFile(source.File) {
			if err != nil {
				return 0, err
			}
			if line.Fault == nil {
				usable++
				continue
			}
			bad++
			skipped(fmt.Sprintf("%s:%d: %v", source.File, line.Number, line.Fault))
		}
		total += usable
		if usable == 0 && bad > 0 {
			return 0, fmt.Errorf("%s has no usable seed; give a URL or a host name on each line, in one column, or as a DNS zone", source.File)
		}
	}
	return total, nil
}

func (p *part) describe(seeds int) []string {
	o := p.options
	count := fmt.Sprint(seeds, " seeds")
	if seeds == 1 {
		count = "1 seed"
	}
	facts := []string{count, cmp.Or(p.schedule.String(), "once"), p.depth()}
	facts = append(facts, "scope "+cmp.Or(strings.Join(o.Scope, ", "), "host"), "robots "+o.Robots, "delay "+duration.Format(o.Delay))
	if limits := p.limits(); limits != "" {
		facts = append(facts, "each domain "+limits)
	}
	if p.round.GeoIP != "" {
		facts = append(facts, "linked hosts in "+p.round.Country+" too")
	}
	if excluded := len(p.round.ExcludedSites); excluded > 0 {
		facts = append(facts, fmt.Sprint(excluded, " excluded"))
	}
	if p.timeLimit > 0 {
		facts = append(facts, "at most "+duration.Format(p.timeLimit))
	}
	return facts
}

func (p *part) depth() string {
	switch links := *p.options.MaxHops; {
	case links == 0:
		return "front pages only"
	case links < harvester.DefaultMaxHops:
		return fmt.Sprint("depth ", links)
	}
	return "whole sites"
}

func (p *part) limits() string {
	var steps, own []string
	for _, step := range p.round.Steps {
		steps = append(steps, step.String())
	}
	for _, suffix := range slices.Sorted(maps.Keys(p.round.Limits)) {
		own = append(own, fmt.Sprintf("%s: %s", suffix, p.round.Limits[suffix]))
	}
	if len(own) == 0 {
		return strings.Join(steps, ", then ")
	}
	return fmt.Sprintf("%s (%s)", cmp.Or(strings.Join(steps, ", then "), "unlimited"), strings.Join(own, ", "))
}

func (c *Campaign) period() string {
	const layout = "2 January 2006, 15:04 MST"
	var ends []string
	if !c.start.IsZero() {
		ends = append(ends, "from "+c.start.UTC().Format(layout))
	}
	if !c.end.IsZero() {
		ends = append(ends, "until "+c.end.UTC().Format(layout))
	}
	return strings.Join(ends, " ")
}
