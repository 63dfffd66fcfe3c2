package docroot

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Rules say which paths are left out. A glob with a slash is matched against
// the path from the root, and one without against each name in it. Letter case
// does not matter, and what leaves out a folder leaves out all in it.
type Rules struct {
	Exclude []string
	// Include lifts the built-in exclusions, but not Exclude.
	Include []string
	// FollowSymlinks admits links that lead out of the root.
	FollowSymlinks bool
}

// ValidateGlob explains what is wrong with a glob, if anything.
func ValidateGlob(glob string) error {
	if strings.Trim(glob, "/") == "" || !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%q is not a usable pattern; write it like *.log or /drafts/**, and close every [ and {", glob)
	}
	return nil
}

// leavesOut looks at a path and at each folder above it.
func (r Rules) leavesOut(file string) bool {
	for p := strings.ToLower(file); p != "." && p != "" && p != "/"; p = path.Dir(p) {
		if matchesAny(r.Exclude, p) || isSensitive(path.Base(p)) && !matchesAny(r.Include, p) {
			return true
		}
	}
	return false
}

func matchesAny(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.TrimSuffix(strings.ToLower(glob), "/")
		if !strings.Contains(glob, "/") {
			return doublestar.MatchUnvalidated(glob, path.Base(file))
		}
		return doublestar.MatchUnvalidated(strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), file)
	})
}

// isSensitive knows the lower-case names that lie in web roots by accident. A
// server may hand them out to whoever guesses them, but a list must not.
func isSensitive(name string) bool {
	switch {
	case strings.HasPrefix(name, "."):
		return name != ".well-known"
	case strings.HasSuffix(name, "~"), strings.HasPrefix(name, "~$"),
		strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#"):
		return true
	}
	extension := path.Ext(name)
	switch extension {
	case ".gz", ".bz2", ".xz", ".zst", ".br", ".zip", ".7z":
		return isSensitive(strings.TrimSuffix(name, extension))
	case ".bak", ".backup", ".old", ".orig", ".rej", ".save", ".swp", ".swo", ".tmp", // leftovers
		".key", ".pem", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx", ".env", ".htpasswd", // secrets
		".sql", ".dump", ".db", ".db-wal", ".db-shm", ".db-journal", ".sqlite", ".sqlite3", ".mdb", ".accdb", // databases
		".php", ".php3", ".php4", ".php5", ".php7", ".php8", ".phtml", ".phar", ".inc", // server-side code
		".cgi", ".fcgi", ".asp", ".aspx", ".jsp", ".cfm":
		return true
	}
	switch name {
	case "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "htpasswd", "caddyfile", "web.config", "desktop.ini", "cgi-bin":
		return true
	}
	return false
}
