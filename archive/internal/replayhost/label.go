// Package replayhost names the host on which an archived site is replayed.
//
// The name is one label below the replay domain, since a wildcard certificate
// covers no more. It says which site is shown and at which dates, so no two of
// either share an origin, and the server needs no state to understand it. It holds
// no secret. For https://www.example.org:8443 it is
//
//	TOKEN-s8443-www-example-org
//
// A host name that does not fit is replaced by its hash and as much of its end as
// there is room for, which is enough to find it in the archive's index.
//
// Scripts make URLs too, so browse/scripts/page/urls.js builds the same labels.
package replayhost

import (
	"errors"
	"fmt"
	"hash/fnv"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const maxLabel = 63

// PageScriptPath is that of the script which replay adds to each page.
const PageScriptPath = "/_sheaf/page.js"

// ErrNoSite means that a label is not one that Label makes.
var ErrNoSite = errors.New("the host name encodes no archived site")

var (
	labelParts = regexp.MustCompile(`^([0-9a-z]+-[0-9a-z]+)-([hs])(\d*)(?:x([0-9a-z]+))?-([0-9a-z-]+)$`)
	escapes    = regexp.MustCompile(`q(?:[q-]|[0-9a-f]{2})|-`)
	wwwLabel   = regexp.MustCompile(`^www\d*\.`)
)

// Label returns the label for the origin of site.
func Label(view View, site *url.URL) string {
	start := view.Token() + "-h" + site.Port()
	if site.Scheme == "https" {
		start = view.Token() + "-s" + site.Port()
	}
	name := hostName(site)
	if label := start + "-" + escape(name); len(label) <= maxLabel {
		return label
	}
	start += "x" + hash(name) + "-"
	end := reversed(name)
	end = end[:min(len(end), maxLabel)]
	for len(start+escape(end)) > maxLabel || strings.HasSuffix(end, ".") {
		end = end[:len(end)-1]
	}
	return start + escape(end)
}

// hostName keeps the brackets of an IPv6 address.
func hostName(site *url.URL) string {
	return strings.TrimSuffix(site.Host, ":"+site.Port())
}

// reversed returns a name's labels from right to left, as the index's keys have them.
func reversed(name string) string {
	labels := strings.Split(wwwLabel.ReplaceAllString(strings.Trim(name, "."), ""), ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".")
}

func hash(name string) string {
	sum := fnv.New64a()
	sum.Write([]byte(name))
	return strconv.FormatUint(sum.Sum64(), 36)
}

// escape turns dots into hyphens, and uses q, a rare letter, as an escape character.
func escape(name string) string {
	var out strings.Builder
	for i, c := range []byte(name) {
		isLast := i == len(name)-1 // a label cannot end in a hyphen
		switch {
		case c == '.' && !isLast:
			out.WriteByte('-')
		case c == 'q' || c == '-' && !isLast:
			out.Write([]byte{'q', c})
		case c >= 'a' && c <= 'z' || c >= '0' && c <= '9':
			out.WriteByte(c)
		default:
			fmt.Fprintf(&out, "q%02x", c)
		}
	}
	return out.String()
}

func unescape(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(escaped string) string {
		switch len(escaped) {
		case 1:
			return "."
		case 2:
			return escaped[1:]
		}
		code, _ := strconv.ParseUint(escaped[1:], 16, 8) // the pattern has checked it
		return string(rune(code))
	})
}

// A Name is what a label says.
type Name struct {
	View View
	// Site is the archived origin. It is nil if the label has only a hash of it.
	Site *url.URL
	// KeyPrefix is then how the index's keys for that site begin.
	KeyPrefix string

	label, scheme, port string
}

// Parse reads a label. The error is ErrNoSite.
func Parse(label string) (Name, error) {
	parts := labelParts.FindStringSubmatch(label)
	if parts == nil || len(label) > maxLabel {
		return Name{}, ErrNoSite
	}
	view, ok := ParseToken(parts[1])
	if !ok {
		return Name{}, ErrNoSite
	}
	name := Name{View: view, label: label, scheme: "http", port: parts[3]}
	if parts[2] == "s" {
		name.scheme = "https"
	}
	host := unescape(parts[5])
	if isHashed := parts[4] != ""; isHashed {
		name.KeyPrefix = strings.ReplaceAll(host, ".", ",")
		return name, nil
	}
	name.Site = name.siteAt(host)
	if name.Site == nil {
		return Name{}, ErrNoSite
	}
	return name, nil
}

// Match returns the site if it is at the host of a captured URL, with or without www, and else nil.
func (n Name) Match(captured *url.URL) *url.URL {
	bare := wwwLabel.ReplaceAllString(hostName(captured), "")
	for _, host := range []string{hostName(captured), bare, "www." + bare} {
		if site := n.siteAt(host); site != nil {
			return site
		}
	}
	return nil
}

// siteAt returns nil unless the label is exactly that of the site at host.
func (n Name) siteAt(host string) *url.URL {
	site, err := weburl.Parse(n.scheme + "://" + host + ":" + n.port + "/")
	if err != nil || Label(n.View, site) != n.label {
		return nil
	}
	return site
}
