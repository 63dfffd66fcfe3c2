package facet

import (
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// No person combines more than this many filters.
const maxFilters = 20

// A filter in a path has only a name.
type filter struct{ name, value string }

// A group is the URLs whose filters are compared: the queries of one path, or with
// no path all the paths of an origin.
type group struct{ origin, path string }

func queryGroup(u *url.URL) group { return group{origin: weburl.Origin(u), path: u.EscapedPath()} }

func pathGroup(u *url.URL) group { return group{origin: weburl.Origin(u)} }

func (g group) pattern() string {
	if g.path == "" {
		return g.origin + "/…/FACET/FACET/FACET"
	}
	return g.origin + g.path + "?FACET&FACET&…"
}

func isQueryOfSamePage(from, to *url.URL) bool {
	return from.RawQuery != "" && to.RawQuery != "" && from.Path == to.Path
}

func extendsPath(from, to *url.URL) bool {
	stem := strings.TrimSuffix(from.Path, "/")
	rest, found := strings.CutPrefix(to.Path, stem)
	return found && stem != "" && len(rest) > 1 && isPathSeparator(rune(rest[0])) && !strings.Contains(rest, ".")
}

func isPathSeparator(c rune) bool { return c == '/' || c == '+' || c == ',' }

// queryFilters gives f[0] and f[1] one name, and each item of a list a filter of its own.
func queryFilters(u *url.URL) (filters []filter) {
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		if decoded, err := url.QueryUnescape(parameter); err == nil {
			parameter = decoded
		}
		name, values, _ := strings.Cut(parameter, "=")
		if open := strings.IndexByte(name, '['); open > 0 && strings.Trim(name[open:], "[]0123456789") == "" {
			name = name[:open]
		}
		for value := range strings.FieldsFuncSeq(values, func(c rune) bool { return c == ',' || c == '|' }) {
			filters = append(filters, filter{name: name, value: value})
		}
	}
	return filters[:min(len(filters), maxFilters)]
}

// pathFilters leaves out numbers and the short names of hashed folders, which also come in every order.
func pathFilters(u *url.URL) (filters []filter) {
	for segment := range strings.FieldsFuncSeq(u.Path, isPathSeparator) {
		if !weburl.IsSerial(segment) {
			filters = append(filters, filter{name: segment})
		}
	}
	return filters[:min(len(filters), maxFilters)]
}

// addedFilter finds the filter of after that before lacks, if they are otherwise the same.
func addedFilter(before, after []filter) (added filter, found bool) {
	if len(after) != len(before)+1 {
		return filter{}, false
	}
	extra := slices.DeleteFunc(slices.Clone(after), func(f filter) bool { return slices.Contains(before, f) })
	if len(extra) != 1 {
		return filter{}, false
	}
	return extra[0], true
}
