package scope

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// A login may send its user on to a page whose own URL names a third, but no further.
const maxNesting = 2

// nestedParameter returns the name of a query parameter that holds a URL with the
// same parameter, as a link back from a login page does. It also returns one that
// holds URLs within URLs too deeply. outer has the names of those around this query.
func nestedParameter(query string, outer []string) string {
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if value == "" {
			continue
		}
		if slices.Contains(outer, name) {
			return name
		}
		inner := queryWithin(value)
		if inner == "" {
			continue
		}
		if len(outer) == maxNesting {
			return outer[0]
		}
		if nested := nestedParameter(inner, append(slices.Clip(outer), name)); nested != "" {
			return nested
		}
	}
	return ""
}

// queryWithin returns the query in a parameter's value, which may be escaped or in base64.
func queryWithin(value string) string {
	if !strings.ContainsAny(value, "%?") && len(value) < minBase64URL {
		return ""
	}
	if unescaped, err := url.PathUnescape(value); err == nil {
		value = unescaped
	}
	if _, query, found := strings.Cut(value, "?"); found {
		return query
	}
	if _, query, found := strings.Cut(fromBase64(value), "?"); found {
		return query
	}
	// MediaWiki passes a query without its path.
	if name, rest, _ := strings.Cut(value, "="); strings.Trim(rest, "=") != "" && !strings.Contains(name, " ") {
		return value
	}
	return ""
}

const minBase64URL = 12

var urlSafeBase64 = strings.NewReplacer("+", "-", "/", "_", "=", "", ",", "")

func fromBase64(text string) string {
	decoded, err := base64.RawURLEncoding.DecodeString(urlSafeBase64.Replace(text))
	if err != nil || !utf8.Valid(decoded) {
		return ""
	}
	return string(decoded)
}
