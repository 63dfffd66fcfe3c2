package clients

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// Crawl follows links from the front page, one request at a time, and keeps nothing.
func Crawl(address string) Harvest {
	return timed(address, func(ctx context.Context, s *session) error {
		queue, seen := []*url.URL{{Scheme: "http", Host: address, Path: "/"}}, map[string]bool{"/index.html": true}
		for ; len(queue) > 0; queue = queue[1:] {
			err := s.get(ctx, queue[0].String(), func(response *http.Response) error {
				if response.StatusCode == http.StatusOK {
					s.Items++
				}
				for _, link := range links.Extract(links.Document{URL: queue[0], Status: response.StatusCode, Header: response.Header, Body: s.body}).Links {
					if file := fileOf(link.URL); link.URL.Host == address && link.URL.Scheme == "http" && link.Kind != links.Guess && !seen[file] {
						queue, seen[file] = append(queue, link.URL), true
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// fileOf is the same for all URLs that a file server answers with one file.
func fileOf(u *url.URL) string {
	if strings.HasSuffix(u.Path, "/") {
		return u.Path + "index.html"
	}
	return u.Path
}
