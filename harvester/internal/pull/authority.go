package pull

import (
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// An authority lists the folders, as URLs, for which an endpoint may speak.
// Without it any server could plant pages of any other in the archive.
type authority []string

func folderOf(u *url.URL) string { return weburl.Origin(u) + weburl.Folder(u) }

// origins returns the front page of each origin in the authority.
func (a authority) origins() (roots []*url.URL) {
	for _, folder := range a {
		u, err := url.Parse(folder)
		if err != nil {
			continue
		}
		if !slices.ContainsFunc(roots, func(r *url.URL) bool { return weburl.Origin(r) == weburl.Origin(u) }) {
			roots = append(roots, &url.URL{Scheme: u.Scheme, Host: u.Host, Path: "/"})
		}
	}
	return roots
}

// admit returns the first of some URLs that lies within the authority, in
// normal form, or nil.
func (a authority) admit(candidates ...string) *url.URL {
	for _, candidate := range candidates {
		u, err := weburl.Parse(candidate)
		// Some servers read an escaped slash as a slash, and climb out with it.
		if err != nil || strings.Contains(u.Path+"/", "/../") {
			continue
		}
		if slices.ContainsFunc(a, func(folder string) bool { return strings.HasPrefix(u.String(), folder) }) {
			return u
		}
	}
	return nil
}
