// Package sessionid finds the session ids in URLs. The crawler and replay both use
// it, so that what the one takes for the same URL, the other finds.
//
// The capture index stores keys that depend on these rules. See package requestkey
// before changing them.
package sessionid

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	inPath = regexp.MustCompile(`(?i);(jsessionid|phpsessid|sid)=[^/;]*|/\((?:[a-z]\([\w-]{20,}\))+\)|/\([a-z0-9]{24}\)`)
	// Names that are also used for other things count only with a long value.
	asParameter = regexp.MustCompile(`(?i)^(?:(?:phpsessid|jsessionid|aspsessionid[a-z]*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid)=.*|` +
		`(?:sid|sess|sessid|session|session_?id)=[\w.,%-]{16,}|s=[0-9a-f]{32})$`)
)

// CutFromPath returns a path without its session ids, and the name of the first.
// The name is empty if there was none.
func CutFromPath(path string) (rest, name string) {
	if !strings.ContainsAny(path, ";(") {
		return path, ""
	}
	match := inPath.FindStringSubmatch(path)
	if match == nil {
		return path, ""
	}
	// The cookieless sessions of ASP.NET have no name.
	return inPath.ReplaceAllString(path, ""), cmp.Or(match[1], "(S)")
}

// CutFromQuery is CutFromPath for a raw query. The name is that of the last session id.
func CutFromQuery(query string) (rest, name string) {
	if query == "" {
		return "", ""
	}
	var kept []string
	for parameter := range strings.SplitSeq(query, "&") {
		if asParameter.MatchString(parameter) {
			name, _, _ = strings.Cut(parameter, "=")
		} else {
			kept = append(kept, parameter)
		}
	}
	return strings.Join(kept, "&"), name
}
