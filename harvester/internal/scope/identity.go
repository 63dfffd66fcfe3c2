package scope

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/sessionid"
)

// Identity is the same for URLs of one origin that name the same resource. If
// a session id had to be left out for that, sessionName is its name.
func Identity(u *url.URL) (identity, sessionName string) {
	// Sites and endpoints differ in what they escape, but %2F is not a slash.
	path := u.Path
	if strings.Contains(strings.ToUpper(u.RawPath), "%2F") {
		path = u.RawPath
	}
	path, nameInPath := sessionid.CutFromPath(path)
	query, nameInQuery := sessionid.CutFromQuery(u.RawQuery)
	sessionName = cmp.Or(nameInQuery, nameInPath)
	if query == "" {
		return path, sessionName
	}
	return path + "\x00" + query, sessionName
}
