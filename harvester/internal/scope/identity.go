package scope

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	sessionInPath = regexp.MustCompile(`(?i);(jsessionid|phpsessid|sid)=[^/;]*|/\((?:[a-z]\([\w-]{20,}\))+\)|/\([a-z0-9]{24}\)`)
	// Names that are also used for other things count only with a long value.
	sessionParameter = regexp.MustCompile(`(?i)^(?:(?:phpsessid|jsessionid|aspsessionid[a-z]*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid)=.*|` +
		`(?:sid|sess|sessid|session|session_?id)=[\w.,%-]{16,}|s=[0-9a-f]{32})$`)
)

// Identity is the same for URLs of one origin that name the same resource. If
// a session id had to be left out for that, sessionName is its name.
func Identity(u *url.URL) (identity, sessionName string) {
	path, sessionName := pathIdentity(u)
	if u.RawQuery == "" {
		return path, sessionName
	}
	query := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(parameter string) bool {
		isSession := sessionParameter.MatchString(parameter)
		if isSession {
			sessionName, _, _ = strings.Cut(parameter, "=")
		}
		return isSession
	})
	if len(query) == 0 {
		return path, sessionName
	}
	return path + "\x00" + strings.Join(query, "&"), sessionName
}

func pathIdentity(u *url.URL) (path, sessionName string) {
	// Sites and endpoints differ in what they escape, but %2F is not a slash.
	path = u.Path
	if strings.Contains(strings.ToUpper(u.RawPath), "%2F") {
		path = u.RawPath
	}
	if !strings.ContainsAny(path, ";(") {
		return path, ""
	}
	match := sessionInPath.FindStringSubmatch(path)
	if match == nil {
		return path, ""
	}
	// The cookieless sessions of ASP.NET have no name.
	return sessionInPath.ReplaceAllString(path, ""), cmp.Or(match[1], "(S)")
}
