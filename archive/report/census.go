package report

import (
	"cmp"
	"context"
	"hash/maphash"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A share is some hosts together.
type share struct{ hosts, domains, requests, received, captured, counted, bytes int64 }

func (s *share) add(h crawllog.HostTotal, isNewDomain bool) {
	s.hosts++
	s.requests += h.Requests
	s.received += h.Received
	s.captured += h.Captured()
	s.counted += h.Counted
	s.bytes += h.Bytes
	if isNewDomain {
		s.domains++
	}
}

// A census is the tables of the appendix to New Zealand's options paper, from one
// pass over the hosts. As there, invalid hosts count in no other figure.
type census struct {
	all                   share
	byTLD, bySecondLevel  map[string]*share
	byRequests, byBytes   []int64
	invalid, invalidURLs  int64
	allowed, disallowed   int64
	unchecked, withRobots int64
}

// hasAnswered says which hosts count as the harvest's, in every report.
func hasAnswered(h crawllog.HostTotal) bool { return h.Requests+h.Captured()+h.Counted > 0 }

func isInvalid(h crawllog.HostTotal) bool { return !hasAnswered(h) && h.Failed > 0 }

func (s *source) takeCensus(ctx context.Context) (*census, error) {
	if s.census != nil {
		return s.census, nil
	}
	c := &census{byTLD: map[string]*share{}, bySecondLevel: map[string]*share{}, byRequests: make([]int64, 5), byBytes: make([]int64, 6)}
	seed, domains := maphash.MakeSeed(), map[uint64]bool{}
	for h, err := range s.archive.Stats.HostTotals(ctx, s.id) {
		if err != nil {
			return nil, err
		}
		if isInvalid(h) {
			c.invalid, c.invalidURLs = c.invalid+1, c.invalidURLs+h.Failed
		} else if hasAnswered(h) {
			domain := domainOf(h.Host)
			key := maphash.String(seed, domain)
			c.add(h, domain, !domains[key])
			domains[key] = true
		}
	}
	s.census = c
	return c, nil
}

func domainOf(host string) string {
	return weburl.Domain(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}

func tldOf(name string) string {
	if weburl.IsAddress(name) {
		return "IP address"
	}
	return name[strings.LastIndexByte(name, '.')+1:]
}

func (c *census) add(h crawllog.HostTotal, domain string, isNewDomain bool) {
	addTo := func(shares map[string]*share, key string) {
		shares[key] = cmp.Or(shares[key], &share{})
		shares[key].add(h, isNewDomain)
	}
	c.all.add(h, isNewDomain)
	addTo(c.byTLD, tldOf(domain))
	if _, suffix, found := strings.Cut(domain, "."); found && !weburl.IsAddress(domain) {
		addTo(c.bySecondLevel, suffix)
	}
	c.byRequests, c.byBytes = tallied(c.byRequests, h.Requests), tallied(c.byBytes, h.Received/100_000)
	if c.allowed, c.disallowed, c.unchecked = c.allowed+h.Allowed, c.disallowed+h.Disallowed, c.unchecked+h.Unchecked; h.HasRobotsFile {
		c.withRobots++
	}
}

// tallied counts n in the band for its number of digits.
func tallied(bands []int64, n int64) []int64 {
	band := 0
	for ; n >= 10; n /= 10 {
		band++
	}
	bands = append(bands, make([]int64, max(0, band+1-len(bands)))...)
	bands[band]++
	return bands
}

func (s *source) ofCensus(t table, list func(*census) [][]cell) table {
	t.rows = func(ctx context.Context) rows {
		c, err := s.takeCensus(ctx)
		if err != nil {
			return listed(nil, err)
		}
		return listed(list(c), nil)
	}
	return t
}

func mean(sum, count int64) int64 { return (sum + count/2) / max(count, 1) }

func (s *source) overview() table {
	return s.ofCensus(table{
		Name: "overview", About: "Total requests and bytes", single: true,
		Columns: strings.Fields("requests received hosts domains requests_per_host received_per_host hosts_with_robots_txt invalid_hosts invalid_urls"),
	}, func(c *census) [][]cell {
		return [][]cell{{
			number(c.all.requests), size(c.all.received), number(c.all.hosts), number(c.all.domains), number(mean(c.all.requests, c.all.hosts)),
			size(mean(c.all.received, c.all.hosts)), number(c.withRobots), s.leadingTo(c.invalid, link{report: "invalid-hosts"}),
			s.leadingTo(c.invalidURLs, link{report: "invalid-hosts"}),
		}}
	})
}

func largestFirst(shares map[string]*share) []string {
	return slices.SortedFunc(maps.Keys(shares), func(a, b string) int {
		return cmp.Or(cmp.Compare(shares[b].captured+shares[b].counted, shares[a].captured+shares[a].counted), cmp.Compare(a, b))
	})
}

func (s *source) topLevels() table {
	return s.ofCensus(s.countedToo(table{
		Name: "tld", About: "Hosts, captures and traffic of each top-level domain", charted: 2,
		Columns: strings.Fields("tld hosts captured bytes requests received hosts_percent requests_percent received_percent"),
	}), func(c *census) (all [][]cell) {
		for _, tld := range largestFirst(c.byTLD) {
			part := c.byTLD[tld]
			all = append(all, s.withCounted([]cell{
				text(tld), number(part.hosts), number(part.captured), size(part.bytes), number(part.requests), size(part.received),
				percent(part.hosts, c.all.hosts), percent(part.requests, c.all.requests), percent(part.received, c.all.received),
			}, part.counted))
		}
		return all
	})
}

func (s *source) secondLevels() table {
	return s.ofCensus(table{
		Name: "sld", About: "The same under each suffix such as co.nz, as shares of its top-level domain", charted: 3,
		Columns: strings.Fields("suffix hosts domains requests received hosts_percent domains_percent requests_percent received_percent hosts_per_domain requests_per_domain received_per_domain"),
	}, func(c *census) (all [][]cell) {
		for _, suffix := range largestFirst(c.bySecondLevel) {
			part, whole := c.bySecondLevel[suffix], c.byTLD[tldOf(suffix)]
			all = append(all, []cell{
				text(suffix), number(part.hosts), number(part.domains), number(part.requests), size(part.received),
				percent(part.hosts, whole.hosts), percent(part.domains, whole.domains), percent(part.requests, whole.requests), percent(part.received, whole.received),
				ratio(part.hosts, part.domains), number(mean(part.requests, part.domains)), size(mean(part.received, part.domains)),
			})
		}
		return all
	})
}

func (c *census) bands(counts []int64, name func(band int, least int64) string) (all [][]cell) {
	least := int64(1)
	for band, hosts := range counts {
		all = append(all, []cell{text(name(band, least)), number(hosts), percent(hosts, c.all.hosts)})
		least *= 10
	}
	return all
}

func (s *source) requestBands() table {
	t := table{Name: "request-bands", About: "Hosts by the requests that they answered", Columns: strings.Fields("requests hosts percent"), charted: 1}
	return s.ofCensus(t, func(c *census) [][]cell {
		return c.bands(c.byRequests, func(_ int, least int64) string { return number(least).String() + " to " + number(10*least-1).String() })
	})
}

func (s *source) byteBands() table {
	t := table{Name: "byte-bands", About: "Hosts by the bytes that they sent", Columns: strings.Fields("received hosts percent"), charted: 1}
	return s.ofCensus(t, func(c *census) [][]cell {
		round := func(n int64) string { return strings.Replace(size(n).String(), ".0", "", 1) }
		return c.bands(c.byBytes, func(band int, least int64) string {
			if band == 0 {
				return "under 1 MB"
			}
			return round(100_000*least) + " to " + round(1_000_000*least)
		})
	})
}

func (s *source) robotsSummary() table {
	t := table{Name: "robots-summary", About: "How many URLs --robots obey leaves out, or would leave out", Columns: strings.Fields("verdict urls percent"), charted: 1}
	return s.ofCensus(t, func(c *census) [][]cell {
		row := func(verdict string, urls int64) []cell {
			return []cell{text(verdict), number(urls), percent(urls, c.allowed+c.disallowed+c.unchecked)}
		}
		return [][]cell{row("allowed", c.allowed), row("disallowed", c.disallowed), row("not checked", c.unchecked)}
	})
}

func (s *source) invalidHosts() table {
	return table{
		Name: "invalid-hosts", About: "Hosts that do not exist, or never answered", Columns: strings.Fields("host urls reason"),
		rows: func(ctx context.Context) rows {
			return each(s.archive.Stats.HostTotals(ctx, s.id), func(h crawllog.HostTotal) ([]cell, error) {
				if !isInvalid(h) {
					return nil, nil
				}
				return []cell{text(h.Host), s.ofFate(h.Failed, crawllog.FateFailed, h.Host), text(h.Reason)}, nil
			})
		},
	}
}
