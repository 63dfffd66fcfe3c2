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

// A Reason is why a path is left out. It is an [ErrLeftOut].
type Reason string

func (r Reason) Error() string      { return string(r) }
func (Reason) Is(target error) bool { return target == ErrLeftOut }

// The reasons, beside a glob's.
const (
	dotfile  Reason = "a dotfile"
	leftover Reason = "an editor's or a backup's leftover"
	secret   Reason = "a key, a password or a server's configuration"
	database Reason = "a database"
	// Script is left out only as a file: what it prints may be a page.
	Script      Reason = "server-side code"
	stateFolder Reason = "Sheaf's own state"
	loop        Reason = "a symlink that loops"
	special     Reason = "not an ordinary file"
	outside     Reason = "a symlink that leads out of the root"
	// ToUnlisted is also for a link to what the site does not give to the public.
	ToUnlisted Reason = "a symlink to something that is not listed"
	unreadable Reason = "the server may not read it"
)

// ExcludedBy is the Reason that a glob gives.
func ExcludedBy(glob string) Reason { return Reason("exclude " + glob) }

// whyLeftOut looks at a path and at each folder above it. It returns "" if
// nothing is against them, and Script only if nothing else is.
func (r Rules) whyLeftOut(file string) (why Reason) {
	for p := strings.ToLower(file); p != "" && (why == "" || why == Script); p = p[:max(0, strings.LastIndexByte(p, '/'))] {
		if i := indexOfMatch(r.Exclude, p); i >= 0 {
			return ExcludedBy(r.Exclude[i])
		}
		if kind := sensitiveKind(path.Base(p)); kind != "" && indexOfMatch(r.Include, p) < 0 {
			why = kind
		}
	}
	return why
}

func (r Rules) leavesOut(file string) bool { return r.whyLeftOut(file) != "" }

func indexOfMatch(globs []string, file string) int {
	return slices.IndexFunc(globs, func(glob string) bool {
		glob = strings.TrimSuffix(strings.ToLower(glob), "/")
		if !strings.Contains(glob, "/") {
			return doublestar.MatchUnvalidated(glob, path.Base(file))
		}
		return doublestar.MatchUnvalidated(strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), file)
	})
}

// sensitiveKind knows the lower-case names that lie in web roots by accident. A
// server may hand them out to whoever guesses them, but a list must not.
func sensitiveKind(name string) Reason {
	switch {
	case strings.HasPrefix(name, ".") && name != ".well-known":
		return dotfile
	case strings.HasSuffix(name, "~"), strings.HasPrefix(name, "~$"), strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#"), name == "desktop.ini":
		return leftover
	}
	switch extension := path.Ext(name); extension {
	case ".gz", ".bz2", ".xz", ".zst", ".br", ".zip", ".7z":
		if kind := sensitiveKind(strings.TrimSuffix(name, extension)); kind != Script {
			return kind
		}
		return leftover // nothing runs it
	case ".bak", ".backup", ".old", ".orig", ".rej", ".save", ".swp", ".swo", ".tmp":
		return leftover
	case ".key", ".pem", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx", ".env", ".htpasswd":
		return secret
	case ".sql", ".dump", ".db", ".db-wal", ".db-shm", ".db-journal", ".sqlite", ".sqlite3", ".mdb", ".accdb":
		return database
	case ".php", ".php3", ".php4", ".php5", ".php7", ".php8", ".phtml", ".phar", ".inc", ".cgi", ".fcgi", ".asp", ".aspx", ".jsp", ".cfm":
		return Script
	}
	switch name {
	case "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "htpasswd", "caddyfile", "web.config":
		return secret
	case "cgi-bin":
		return Script
	}
	return ""
}
