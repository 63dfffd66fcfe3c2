// Package signatures fetches and installs PRONOM's signature files.
package signatures

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"golang.org/x/net/html"

	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/internal/content/pronom"
	"github.com/sheaf-archive/sheaf/internal/version"
)

// OfficialPage is where The National Archives list every release of both files.
const OfficialPage = "https://www.nationalarchives.gov.uk/aboutapps/pronom/droid-signature-files.htm"

const timeout = 5 * time.Minute

// Update installs the files at some places. Each is a signature file, or a page or
// folder from which the newest of each kind is taken.
func Update(ctx context.Context, out io.Writer, places []string) error {
	registry, isNew, err := install(ctx, places)
	if err != nil {
		return fmt.Errorf("the signatures were not updated: %w", err)
	}
	installed, err := pronom.InstalledPath()
	if err != nil {
		return err
	}
	text := fmt.Sprintf("%s is already installed in %s.\n", registry.Name, installed)
	if isNew {
		text = fmt.Sprintf("Installed %s in %s.\nEvery command now uses these signatures; a running server does so after a reload.\n", registry.Name, installed)
	}
	_, err = io.WriteString(out, printable.Text(text))
	return err
}

func install(ctx context.Context, places []string) (*pronom.Registry, bool, error) {
	var all []pronom.Source
	for _, place := range places {
		sources, err := sourcesAt(ctx, place)
		if err != nil {
			return nil, false, err
		}
		all = append(all, sources...)
	}
	return pronom.Install(all)
}

func sourcesAt(ctx context.Context, place string) (sources []pronom.Source, _ error) {
	if scheme, _, _ := strings.Cut(strings.ToLower(place), "://"); scheme != "http" && scheme != "https" {
		return pronom.ReadSources(place)
	}
	first, base, err := download(ctx, place)
	if err != nil {
		return nil, err
	}
	links := newestLinks(first.Content, base)
	if len(links) == 0 {
		return []pronom.Source{first}, nil
	}
	for _, link := range links {
		source, _, err := download(ctx, link)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// download also returns the URL that answered, after any redirects.
func download(ctx context.Context, address string) (pronom.Source, *url.URL, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return pronom.Source{}, nil, err
	}
	request.Header.Set("User-Agent", "Sheaf/"+version.Number)
	client := http.Client{Timeout: timeout, CheckRedirect: refuseDowngrade}
	response, err := client.Do(request)
	if err != nil {
		return pronom.Source{}, nil, fmt.Errorf("%w; try again, or download the files yourself and name them with --from", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return pronom.Source{}, nil, fmt.Errorf("%s answered %s; try again, or download the files yourself and name them with --from", request.URL.Redacted(), response.Status)
	}
	source, err := pronom.ReadSource(request.URL.Redacted(), response.Body)
	return source, response.Request.URL, err
}

// The files are not signed, so only HTTPS says who sent them.
func refuseDowngrade(next *http.Request, earlier []*http.Request) error {
	switch {
	case len(earlier) >= 10:
		return errors.New("there are over 10 redirects")
	case earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects from HTTPS to plain HTTP")
	}
	return nil
}

// newestLinks returns a page's links to the newest signature file of each kind.
func newestLinks(page []byte, base *url.URL) (links []string) {
	var names []string
	byName := map[string]string{}
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for tokens.Next() != html.ErrorToken {
		for _, attribute := range tokens.Token().Attr {
			if attribute.Key != "href" {
				continue
			}
			link, err := base.Parse(strings.TrimSpace(attribute.Val))
			if err != nil {
				continue
			}
			if base.Scheme == "https" {
				link.Scheme = "https"
			}
			name := path.Base(link.Path)
			names, byName[name] = append(names, name), link.String()
		}
	}
	for _, name := range pronom.Newest(names) {
		links = append(links, byName[name])
	}
	return links
}
