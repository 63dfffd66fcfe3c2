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
	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
)

var cdxFilter = regexp.MustCompile(`^(!?)([=~]?)(?:([a-z-]+):)?(.*)$`)

// A cdxQuery is a request to pywb's CDX API.
type cdxQuery struct {
	archive.Selection
	closest *timestamp.Period
	limit   int
	filters []func(*cdx.Line) bool
	fields  []string
	output  string
}

func parseCDXQuery(parameters url.Values) (q cdxQuery, err error) {
	q = cdxQuery{fields: cdx.Names(), output: cmp.Or(parameters.Get("output"), "cdxj")}
	if !slices.Contains([]string{"cdxj", "json", "link", "text"}, q.output) {
		return q, badRequest("output=%s is unknown. Use cdxj, json, link or text.", q.output)
	}
	if q.Selection, err = parseCDXSelection(parameters); err != nil {
		return q, err
	}
	if q.limit, err = number(parameters, "limit"); err != nil {
		return q, err
	}
	if err := q.parseOrder(parameters); err != nil {
		return q, err
	}
	if list := cmp.Or(parameters.Get("fl"), parameters.Get("fields")); list != "" {
		q.fields = strings.Split(list, ",")
	}
	for _, name := range q.fields {
		if new(cdx.Line).Field(name) == nil {
			return q, badRequest("fl has no field %q; %s", name, suggest.Among(name, cdx.Names()))
		}
	}
	for _, text := range parameters["filter"] {
		filter, err := parseCDXFilter(text)
		if err != nil {
			return q, err
		}
		q.filters = append(q.filters, filter)
	}
	return q, nil
}

func parseCDXSelection(parameters url.Values) (s archive.Selection, err error) {
	s = archive.Selection{URL: strings.TrimSpace(parameters.Get("url")), Match: archive.MatchExact, Collection: parameters.Get("coll")}
	if domain, found := strings.CutPrefix(s.URL, "*."); found {
		s.URL, s.Match = domain, archive.MatchDomain
	} else if prefix, found := strings.CutSuffix(s.URL, "*"); found {
		s.URL, s.Match = prefix, archive.MatchPrefix
	}
	s.Match = cmp.Or(archive.Match(parameters.Get("matchType")), s.Match)
	if s.URL == "" {
		return s, badRequest("The url parameter is needed, as in /cdx?url=example.org/*&output=json.")
	} else if !slices.Contains([]archive.Match{archive.MatchExact, archive.MatchPrefix, archive.MatchHost, archive.MatchDomain}, s.Match) {
		return s, badRequest("matchType=%s is unknown. Use exact, prefix, host or domain.", s.Match)
	}
	from, err := period(parameters, "from")
	if err != nil {
		return s, err
	}
	to, err := period(parameters, "to")
	s.From, s.Until = from.First, to.Last
	return s, err
}

func (q *cdxQuery) parseOrder(parameters url.Values) error {
	order := parameters.Get("sort")
	q.Reverse = order == "reverse" || parameters.Get("reverse") == "true" || parameters.Get("reverse") == "1"
	switch {
	case order != "" && order != "reverse" && order != "closest":
		return badRequest("sort=%s is unknown. Use reverse, or closest with closest=TIMESTAMP.", order)
	case order != "closest" && parameters.Get("closest") == "":
		return nil
	case parameters.Get("closest") == "" || q.Match != archive.MatchExact:
		return badRequest("Sorting by closeness needs closest=TIMESTAMP and one exact URL.")
	}
	closest, err := period(parameters, "closest")
	q.closest = &closest
	return err
}

// parseCDXFilter reads [!][=|~]FIELD:TEXT. With no field it looks at the whole line.
func parseCDXFilter(text string) (func(*cdx.Line) bool, error) {
	parts := cdxFilter.FindStringSubmatch(text)
	if parts == nil || parts[3] != "" && new(cdx.Line).Field(parts[3]) == nil {
		return nil, badRequest("filter=%s names no field. Write it like =status:200 or !mime:image, with one of %s.", text, strings.Join(cdx.Names(), ", "))
	}
	negated, field, expression := parts[1] == "!", parts[3], regexp.QuoteMeta(parts[4])
	switch parts[2] {
	case "=":
		expression = "^" + expression + "$"
	case "~":
		expression = "^(?:" + parts[4] + ")"
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return nil, badRequest("filter=%s: %s.", text, err)
	}
	return func(l *cdx.Line) bool {
		if field == "" {
			return pattern.MatchString(l.CDXJ()) != negated
		}
		return pattern.MatchString(*l.Field(field)) != negated
	}, nil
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
