package browse

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/cdx"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
)

var cdxFilter = regexp.MustCompile(`^(!?)([=~]?)(?:([a-z-]+):)?(.*)$`)

// A cdxQuery is a request to pywb's CDX API.
type cdxQuery struct {
	url   string
	match archive.Match

	// page is nil for the whole result. pageSize is in blocks.
	page         *int
	pageSize     int
	showNumPages bool

	scope   captures.Filter
	closest *timestamp.Period
	filters []lineFilter
	limit   int

	// fields is nil for the output's own.
	fields []string
	output string
}

// A lineFilter reports whether a line is wanted.
type lineFilter func(*cdx.Line) bool

func parseCDXQuery(parameters url.Values) (*cdxQuery, error) {
	q := &cdxQuery{}
	for _, parse := range []func(url.Values) error{q.parseURL, q.parsePaging, q.parseScope, q.parseOrder, q.parseFilters, q.parseOutput} {
		if err := parse(parameters); err != nil {
			return nil, err
		}
	}
	return q, nil
}

// parseURL reads a * as a wildcard only where there is no matchType.
func (q *cdxQuery) parseURL(parameters url.Values) error {
	q.url = strings.TrimSpace(parameters.Get("url"))
	q.match = archive.Match(parameters.Get("matchType"))
	if q.match == "" {
		q.url, q.match = matchByWildcard(q.url)
	}
	if q.url == "" {
		return badRequest("The url parameter is needed, as in /cdx?url=example.org/*&output=json.")
	}
	if !slices.Contains([]archive.Match{archive.MatchExact, archive.MatchPrefix, archive.MatchHost, archive.MatchDomain}, q.match) {
		return badRequest("matchType=%s is unknown. Use exact, prefix, host or domain.", q.match)
	}
	return nil
}

func matchByWildcard(pattern string) (address string, match archive.Match) {
	if domain, found := strings.CutPrefix(pattern, "*."); found {
		return domain, archive.MatchDomain
	}
	if prefix, found := strings.CutSuffix(pattern, "*"); found {
		return prefix, archive.MatchPrefix
	}
	return pattern, archive.MatchExact
}

func (q *cdxQuery) parsePaging(parameters url.Values) error {
	q.showNumPages = isSet(parameters, "showNumPages")
	size, err := number(parameters, "pageSize")
	if err != nil {
		return err
	}
	if size == 0 && parameters.Get("pageSize") != "" {
		return badRequest("pageSize=0 leaves no room for a line. It counts blocks of %d lines.", linesPerBlock)
	}
	q.pageSize = cmp.Or(size, defaultPageSize)
	if parameters.Get("page") == "" {
		return nil
	}
	page, err := number(parameters, "page")
	q.page = &page
	return err
}

func (q *cdxQuery) parseScope(parameters url.Values) error {
	from, err := period(parameters, "from")
	if err != nil {
		return err
	}
	to, err := period(parameters, "to")
	if err != nil {
		return err
	}
	q.scope.From = from.First
	q.scope.Until = to.Last
	q.scope.Collection = parameters.Get("coll")
	q.limit, err = number(parameters, "limit")
	return err
}

func (q *cdxQuery) parseOrder(parameters url.Values) error {
	order := parameters.Get("sort")
	q.scope.Reverse = order == "reverse" || isSet(parameters, "reverse")
	switch {
	case order != "" && order != "reverse" && order != "closest":
		return badRequest("sort=%s is unknown. Use reverse, or closest with closest=TIMESTAMP.", order)
	case order != "closest" && parameters.Get("closest") == "":
		return nil
	case parameters.Get("closest") == "" || q.match != archive.MatchExact:
		return badRequest("Sorting by closeness needs closest=TIMESTAMP and one exact URL.")
	}
	closest, err := period(parameters, "closest")
	q.closest = &closest
	return err
}

func (q *cdxQuery) parseFilters(parameters url.Values) error {
	for _, text := range parameters["filter"] {
		filter, err := parseLineFilter(text)
		if err != nil {
			return err
		}
		q.filters = append(q.filters, filter)
	}
	return nil
}

func (q *cdxQuery) parseOutput(parameters url.Values) error {
	q.output = cmp.Or(parameters.Get("output"), "cdxj")
	if cdxContentType(q.output) == "" {
		return badRequest("output=%s is unknown. Use cdxj, json, link or text.", q.output)
	}
	if list := cmp.Or(parameters.Get("fl"), parameters.Get("fields")); list != "" {
		q.fields = strings.Split(list, ",")
	}
	for _, name := range q.fields {
		if !isCDXField(name) {
			return badRequest("fl has no field %q; %s", name, suggest.Among(name, cdx.Names()))
		}
	}
	return nil
}

func isCDXField(name string) bool { return new(cdx.Line).Field(name) != nil }

// parseLineFilter reads [!][=|~]FIELD:TEXT. With no field it looks at the whole line.
func parseLineFilter(text string) (lineFilter, error) {
	parts := cdxFilter.FindStringSubmatch(text)
	if parts == nil || parts[3] != "" && !isCDXField(parts[3]) {
		return nil, badRequest("filter=%s names no field. Write it like =status:200 or !mime:image, with one of %s.", text, strings.Join(cdx.Names(), ", "))
	}
	isNegated, operator, field, operand := parts[1] == "!", parts[2], parts[3], parts[4]
	matches := func(value string) bool { return strings.Contains(value, operand) }
	switch operator {
	case "=":
		matches = func(value string) bool { return value == operand }
	case "~":
		pattern, err := regexp.Compile("^(?:" + operand + ")")
		if err != nil {
			return nil, badRequest("filter=%s: %s.", text, err)
		}
		matches = pattern.MatchString
	}
	return func(l *cdx.Line) bool {
		if field == "" {
			return matches(l.CDXJ()) != isNegated
		}
		return matches(*l.Field(field)) != isNegated
	}, nil
}

func (q *cdxQuery) wants(line *cdx.Line) bool {
	for _, passes := range q.filters {
		if !passes(line) {
			return false
		}
	}
	return true
}

// isSet reads a switch as pywb does: any value but these few turns it on.
func isSet(parameters url.Values, name string) bool {
	return !slices.Contains([]string{"", "0", "false", "f", "off"}, strings.ToLower(parameters.Get(name)))
}

// period is zero for a parameter that is absent.
func period(parameters url.Values, name string) (p timestamp.Period, err error) {
	if digits := parameters.Get(name); digits != "" {
		if p, err = timestamp.Parse(digits); err != nil {
			return p, badRequest("%s: %s.", name, err)
		}
	}
	return p, nil
}

// number is 0 for a parameter that is absent.
func number(parameters url.Values, name string) (int, error) {
	n, err := strconv.ParseUint(cmp.Or(parameters.Get(name), "0"), 10, 31)
	if err != nil {
		return 0, badRequest("%s=%s is not a whole number of 0 or more.", name, parameters.Get(name))
	}
	return int(n), nil
}
