// Package sitepath names a site's resources.
//
// A path is a file's name under the root, unescaped and with no slash before it.
// A URL that no file could have, such as a folder's or one with a query, is kept
// as it is requested, and so begins with a slash.
package sitepath

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// Home is the path of the home page.
const Home = "/"

// Of returns the path for a URL on the site. Only its path and query count.
func Of(u *url.URL) string {
	if u.RawQuery != "" || u.ForceQuery || len(u.Path) < 2 || path.Clean(u.Path) != u.Path ||
		strings.Contains(u.Path, "\x00") || strings.Contains(strings.ToLower(u.EscapedPath()), "%2f") {
		return u.RequestURI()
	}
	return u.Path[1:]
}

// Target is the inverse of Of.
func Target(p string) *url.URL {
	if !CouldBeFile(p) {
		if u, err := url.ParseRequestURI(p); err == nil {
			return u
		}
	}
	return &url.URL{Path: "/" + p}
}

// Shown returns a path as people write it.
func Shown(p string) string { return "/" + strings.TrimPrefix(p, "/") }

// CouldBeFile reports whether a path is spelt as a file's name.
func CouldBeFile(p string) bool { return !strings.HasPrefix(p, "/") }

// FileOf returns the name that a file server would look for.
func FileOf(p string) string {
	name, _, _ := strings.Cut(path.Clean(Target(p).Path)[1:], "\x00")
	return name
}

// IndexFileOf returns the file that would usually answer for a folder's URL, or "".
func IndexFileOf(p string) string {
	if target := Target(p); target.RawQuery == "" && strings.HasSuffix(target.Path, "/") {
		return path.Join(FileOf(p), indexFiles[0])
	}
	return ""
}

var indexFiles = []string{"index.html", "index.htm"}

const pageExtension = ".html"

// An Alias is a URL at which a server may answer with a file of another name.
type Alias struct {
	Path, File string
	// IsIndex says that Path is a folder's, and File lies in it.
	IsIndex bool
}

// AliasesAt returns the files that may be behind a path, as with /docs/ or /about.
func AliasesAt(p string) []Alias {
	if Target(p).RawQuery != "" {
		return nil
	}
	name := FileOf(p)
	var aliases []Alias
	for _, index := range indexFiles {
		aliases = append(aliases, Alias{Path: folderPath(name), File: path.Join(name, index), IsIndex: true})
	}
	if name != "" {
		aliases = append(aliases, Alias{Path: p, File: name + pageExtension})
	}
	return aliases
}

// PathsTo returns the paths for which AliasesAt gives a file.
func PathsTo(file string) []string {
	var names []string
	if slices.Contains(indexFiles, path.Base(file)) {
		names = append(names, strings.TrimSuffix(strings.TrimSuffix(file, path.Base(file)), "/"))
	}
	if name, isPage := strings.CutSuffix(file, pageExtension); isPage {
		names = append(names, name)
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, folderPath(name))
		if name != "" {
			paths = append(paths, name)
		}
	}
	return paths
}

func folderPath(folder string) string {
	if folder == "" {
		return Home
	}
	return Of(&url.URL{Path: "/" + folder + "/"})
}

// Address says which URLs are a site's.
type Address struct {
	// Base is the site's public address. OtherHost is another by which it knows itself.
	Base      *url.URL
	OtherHost string
}

// PathOf ignores the scheme, which a backend behind a proxy seldom knows.
func (a Address) PathOf(u *url.URL) (_ string, isOurs bool) {
	if u.Host != a.Base.Host && u.Host != a.OtherHost {
		return "", false
	}
	rest, below := strings.CutPrefix(u.RequestURI(), strings.TrimSuffix(a.Base.EscapedPath(), "/")+"/")
	local, err := url.ParseRequestURI("/" + rest)
	if !below || err != nil {
		return "", false
	}
	return Of(local), true
}

// URLOf is the inverse of PathOf.
func (a Address) URLOf(p string) (*url.URL, error) {
	return url.Parse(strings.TrimSuffix(a.Base.String(), "/") + Target(p).RequestURI())
}
