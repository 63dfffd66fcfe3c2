package discovery

import (
	"hash/fnv"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A real folder may by chance have the subfolders of its parent. After so many such
// pages with the same links, the server is taken to answer any path with them.
const maxRepeatedLinkSets = 3

// descendingSum returns a hash of the links that lead into folders below a page's
// own, as they are relative to it. It returns 0 if there are none.
func descendingSum(page *url.URL, found []links.Link) (sum uint32) {
	for _, link := range found {
		if rest := weburl.Descent(page, link.URL); rest != "" {
			hash := fnv.New32a()
			_, _ = hash.Write([]byte(rest)) // it cannot fail
			sum += hash.Sum32()
		}
	}
	return sum
}

// isSoft404 reports whether a page has the relative links of the page above it,
// as many others on its origin have had.
func (f *Follower) isSoft404(j *job.Job, sum uint32) bool {
	if sum == 0 || sum != j.ViaLinks {
		return false
	}
	return f.Counters.RepeatedLinkSets(weburl.Origin(j.Target), sum).Add(1) > maxRepeatedLinkSets
}
