package docroot

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Rules say which paths are left out.
type Rules struct {
	Exclude Globs
	// Include lifts the built-in exclusions, but not Exclude.
	Include Globs
	// FollowSymlinks admits links that lead out of the root.
	FollowSymlinks bool
}

// Globs are patterns for paths. One with a slash is matched against the path
// from the root, and one without against each name in it. Letter case does not
// matter, and a glob that matches a folder covers everything in it.
type Globs []string

// ValidateGlob explains what is wrong with a glob, if anything.
func ValidateGlob(glob string) error {
	if strings.Trim(glob, "/") == "" || !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%q is not a valid pattern; write it like *.log or /drafts/**, and close every [ and {", glob)
	}
	return nil
}

// Cover reports whether a glob matches a path or a folder above it.
func (globs Globs) Cover(file string) bool {
	if len(globs) == 0 {
		return false
	}
	for p := strings.ToLower(file); p != ""; p = parentOf(p) {
		if globs.index(p) >= 0 {
			return true
		}
	}
	return false
}

// index returns the position of the first glob that matches a lower-case path, or -1.
func (globs Globs) index(file string) int {
	return slices.IndexFunc(globs, func(glob string) bool {
		glob = strings.TrimSuffix(strings.ToLower(glob), "/")
		if !strings.Contains(glob, "/") {
			return doublestar.MatchUnvalidated(glob, path.Base(file))
		}
		return doublestar.MatchUnvalidated(strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), file)
	})
}

func parentOf(file string) string { return file[:max(0, strings.LastIndexByte(file, '/'))] }

// A Reason is why a path is left out. It is an [ErrLeftOut].
type Reason string

func (r Reason) Error() string      { return string(r) }
func (Reason) Is(target error) bool { return target == ErrLeftOut }

// The reasons, beside a glob's.
const (
	dotfile      Reason = "a dotfile"
	leftover     Reason = "a temporary or backup copy"
	secret       Reason = "a key, a password or a server's configuration"
	personalData Reason = "an export of personal data"
	database     Reason = "a database"
	logFile      Reason = "a log"
	backup       Reason = "a backup"
	codeCopy     Reason = "a copy of server-side code or configuration"
	closedFolder Reason = "in a folder that .htaccess denies access to"
	// Script is left out only as a file: what it prints may be a page.
	Script      Reason = "server-side code"
	stateFolder Reason = "Sheaf's state folder"
	loop        Reason = "a symlink that loops"
	special     Reason = "not a regular file"
	outside     Reason = "a symlink that leads out of the root"
	// ToUnlisted is also for a link to what the site does not give to the public.
	ToUnlisted Reason = "a symlink to something that is not listed"
	unreadable Reason = "the server has no permission to read it"
)

// ExcludedBy is the Reason that a glob gives.
func ExcludedBy(glob string) Reason { return Reason("exclude " + glob) }

// IsExclusion reports whether err says that a rule keeps a path out of the
// lists, although the site may still serve it.
func IsExclusion(err error) bool {
	why, isReason := errors.AsType[Reason](err)
	return isReason && why != loop && why != special && why != unreadable
}

// whyLeftOut looks at a path and at each folder above it. It returns "" if
// nothing is against them, and Script only if nothing else is.
func (r Rules) whyLeftOut(file string) (why Reason) {
	for p := strings.ToLower(file); p != "" && (why == "" || why == Script); p = parentOf(p) {
		if i := r.Exclude.index(p); i >= 0 {
			return ExcludedBy(r.Exclude[i])
		}
		if kind := kindOfName(path.Base(p)); kind != "" && r.Include.index(p) < 0 {
			why = kind
		}
	}
	return why
}

// whyFileLeftOut has the rules that hold only for files. An article's URL may
// well look like the name of a log or a backup.
func (r Rules) whyFileLeftOut(file string) Reason {
	why := kindOfFile(strings.ToLower(file))
	if why == "" || r.Include.Cover(file) {
		return ""
	}
	return why
}

func (r Rules) leavesOut(file string) bool {
	return r.whyLeftOut(file) != "" || r.whyFileLeftOut(file) != ""
}
