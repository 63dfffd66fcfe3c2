package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// Settings lists every option as it took effect, without its secrets.
func (p *Plan) Settings(lists []SeedList) []crawllog.Setting {
	r := report{plan: p, lists: lists}
	rows := slices.SortedStableFunc(slices.Values(declared), func(a, b Option) int { return a.row - b.row })
	settings := []crawllog.Setting{{Name: "user-agent", Value: p.Fetch.UserAgent}}
	for _, opt := range rows {
		if opt.row == 0 || opt.inRound && p.Options.Round.Campaign == "" {
			continue
		}
		for _, value := range r.values(opt) {
			settings = append(settings, crawllog.Setting{Name: opt.Name, Value: value})
		}
	}
	return settings
}

// A report formats the options of a plan. Each value becomes a row.
type report struct {
	plan  *Plan
	lists []SeedList
}

func (r report) values(opt Option) []string {
	if opt.show != nil {
		return opt.show(r)
	}
	switch field := opt.field(&r.plan.Options).(type) {
	case *[]string:
		return orEmptyRow(*field)
	case **int:
		return []string{fmt.Sprint(**field)}
	default:
		return []string{fmt.Sprint(reflect.ValueOf(field).Elem())}
	}
}

// orEmptyRow keeps the row of a list that has no values.
func orEmptyRow(values []string) []string {
	if len(values) == 0 {
		return []string{""}
	}
	return values
}

func showSeeds(priority Priority) func(report) []string {
	return func(r report) []string {
		var values []string
		for _, list := range r.lists {
			if list.Source.Priority == priority {
				values = append(values, list.String())
			}
		}
		return orEmptyRow(values)
	}
}

func (r report) metadataPrefixes() []string { return r.plan.Options.MetadataPrefixes }

func (r report) robots() []string { return []string{string(r.plan.Robots)} }

func (r report) logins() []string { return redacted(r.plan.Fetch.Logins[:len(r.plan.Options.Logins)]) }

func (r report) headers() []string { return redacted(r.plan.Fetch.Logins[len(r.plan.Options.Logins):]) }

func redacted(logins []fetch.Login) []string {
	var values []string
	for _, login := range logins {
		values = append(values, login.Site+"="+login.Name+": "+fetch.Blank)
	}
	return orEmptyRow(values)
}

func (r report) proxy() []string {
	proxy := r.plan.Fetch.Proxy
	if proxy == nil {
		return []string{""}
	}
	if proxy.User != nil {
		return []string{"http://" + fetch.Blank + "@" + proxy.Host}
	}
	return []string{proxy.String()}
}

func (r report) site() []string {
	if len(r.lists) == 0 && r.plan.Options.Patch == 0 {
		return []string{crawllog.SiteOfAddedSeeds}
	}
	return []string{r.plan.Options.Round.Site}
}

func (r report) excludedSites() []string { return orEmptyRow(r.plan.ExcludedSites) }

func (r report) country() []string { return []string{strings.ToUpper(r.plan.Options.Round.Country)} }

func (r report) steps() (values []string) {
	for _, step := range r.plan.Options.Round.Steps {
		values = append(values, step.String())
	}
	return values
}

func (r report) limits() (values []string) {
	limits := r.plan.Options.Round.Limits
	for _, suffix := range slices.Sorted(maps.Keys(limits)) {
		values = append(values, suffix+": "+limits[suffix].String())
	}
	return values
}
