package inventory

import (
	"net/url"
	"path"
	"strings"
)

// An entry's Path is a file's name under the root, unescaped and with no slash
// before it. A URL that no file could have, such as one with a query, is kept as
// it is requested, and so begins with a slash.

// PathOf returns the Path for a URL on the site. Only its path and query count.
func PathOf(u *url.URL) string {
	if u.RawQuery != "" || u.ForceQuery || len(u.Path) < 2 || path.Clean(u.Path) != u.Path ||
		strings.Contains(u.Path, "\x00") || strings.Contains(strings.ToLower(u.EscapedPath()), "%2f") {
		return u.RequestURI()
	}
	return u.Path[1:]
}

// Target is the inverse of PathOf.
func Target(entryPath string) *url.URL {
	if !couldBeFile(entryPath) {
		if u, err := url.ParseRequestURI(entryPath); err == nil {
			return u
		}
	}
	return &url.URL{Path: "/" + entryPath}
}

func couldBeFile(entryPath string) bool { return !strings.HasPrefix(entryPath, "/") }

// fileOf returns the name that a file server would look for.
func fileOf(entryPath string) string {
	name, _, _ := strings.Cut(path.Clean(Target(entryPath).Path)[1:], "\x00")
	return name
}

// IndexFileOf returns the file that would answer for a folder's URL, or "".
func IndexFileOf(page string) string {
	if target := Target(page); target.RawQuery == "" && strings.HasSuffix(target.Path, "/") {
		return path.Join(fileOf(page), "index.html")
	}
	return ""
}
