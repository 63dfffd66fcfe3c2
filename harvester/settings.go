package harvester

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
)

// settings lists every option as it took effect, without its secrets.
func (p plan) settings(lists []seedList) (all []archive.Setting) {
	add := func(name string, values ...string) {
		for _, value := range values {
			all = append(all, archive.Setting{Name: name, Value: value})
		}
		if len(values) == 0 {
			all = append(all, archive.Setting{Name: name})
		}
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	var files, logins, proxy []string
	for _, list := range lists {
		files = append(files, fmt.Sprintf("%s (sha256:%x)", list.name, list.sum))
	}
	for _, login := range p.fetch.Logins {
		logins = append(logins, login.Site+"="+login.Name+": "+fetch.Blank)
	}
	if u := p.fetch.Proxy; u != nil && u.User != nil {
		proxy = []string{"http://" + fetch.Blank + "@" + u.Host}
	} else if u != nil {
		proxy = []string{u.String()}
	}
	add("user-agent", p.fetch.UserAgent)
	add("url", p.URLs...)
	add("seeds", files...)
	add("collection", p.Collection)
	add("mode", string(p.Mode))
	add("restart", strconv.FormatBool(p.Restart))
	add("from", p.From.String())
	add("until", p.Until.String())
	add("set", p.Set)
	add("full", strconv.FormatBool(p.Full))
	add("by-reference", strconv.FormatBool(p.ByReference))
	add("scope", p.Scope...)
	add("exclude-regex", p.ExcludeRegex...)
	add("robots", string(p.rules.Robots))
	add("max-hops", strconv.Itoa(*p.MaxHops))
	add("max-file-size", number(p.MaxFileSize))
	add("max-fetch-time", p.MaxFetchTime.String())
	add("max-urls-per-host", number(p.MaxURLsPerHost))
	add("max-bytes-per-domain", number(p.MaxBytesPerDomain))
	add("max-time", p.MaxTime.String())
	add("max-warc-size", number(p.MaxWARCSize))
	add("delay", p.Delay.String())
	add("connections", strconv.Itoa(p.Connections))
	add("hosts-at-once", strconv.Itoa(p.HostsAtOnce))
	add("contact", p.Contact)
	add("login", logins[:len(p.Logins)]...)
	add("header", logins[len(p.Logins):]...)
	add("cookies", p.CookieFile)
	add("proxy", proxy...)
	add("dns", p.DNS)
	add("connect-to", p.ConnectTo...)
	add("allow-private", strconv.FormatBool(p.AllowPrivate))
	return all
}

// queueName is the same for runs of one harvest. Pace, limits and exclusions may
// change between them, since that is what people stop a crawl to do.
func (p plan) queueName(lists []seedList) string {
	var named []string
	for _, seed := range p.typed {
		named = append(named, seed.URL.String())
	}
	for _, list := range lists {
		named = append(named, hex.EncodeToString(list.sum[:]))
	}
	slices.Sort(named)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s %s %s %s %q %t", named, p.Collection, p.Mode, p.rules.Scope.Reaches, p.From, p.Until, p.Set, p.Full))
	return hex.EncodeToString(sum[:8]) + ".sqlite"
}
