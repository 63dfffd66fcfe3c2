package crawllog

import (
	"context"
	"iter"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// HostTotal sums up all that a harvest had to do with one host.
type HostTotal struct {
	Host string
	// Requests counts those that it answered, and Received the bytes of their bodies.
	Requests, Received int64
	Counts
	// The verdicts of strict obedience to robots, on URLs that were asked for or left out by it.
	Allowed, Disallowed, Unchecked int64
	HasRobotsFile                  bool
	// Reason is that of one of its failures.
	Reason string
}

// HostTotals yields every host in a harvest's log, in the order of their names.
func (s *Stats) HostTotals(ctx context.Context, harvest int64) iter.Seq2[HostTotal, error] {
	const judged = isFinal + " AND rule != '" + RulePrerequisite + "' AND (status != 0 OR " + isCaptured + " OR cause = 'robots' AND fate = 'left-out')"
	return index.Each(ctx, s.index, func(row index.Row, t *HostTotal) error {
		return row.Scan(append(t.columns(), &t.Host, &t.Requests, &t.Received, &t.Allowed, &t.Disallowed, &t.Unchecked, &t.HasRobotsFile, &t.Reason)...)
	}, `SELECT `+countColumns()+`, host, count(*) FILTER (WHERE server != ''), sum(CASE WHEN server = '' THEN 0 ELSE size END),
			count(*) FILTER (WHERE judged AND robots = 'allowed'),
			count(*) FILTER (WHERE judged AND robots NOT IN ('', 'allowed')), count(*) FILTER (WHERE judged AND robots = ''),
			count(*) FILTER (WHERE status = 200 AND url LIKE '%/robots.txt') > 0, max(CASE WHEN fate = 'failed' THEN reason ELSE '' END)
		FROM (SELECT *, `+judged+` AS judged FROM log WHERE harvest = $1 AND host != '') AS lines
		GROUP BY host ORDER BY host`, harvest)
}

// ServerTotal sums up the requests to one address.
type ServerTotal struct {
	Address                   string
	Hosts, Requests, Received int64
	// Example is one of its hosts.
	Example string
}

// Servers yields the addresses that answered for at least minHosts hosts, the most crowded first.
func (s *Stats) Servers(ctx context.Context, harvest int64, minHosts int) iter.Seq2[ServerTotal, error] {
	return index.Each(ctx, s.index, func(row index.Row, t *ServerTotal) error {
		return row.Scan(&t.Address, &t.Hosts, &t.Requests, &t.Received, &t.Example)
	}, `SELECT server, count(DISTINCT host) AS hosts, count(*), sum(size), min(host) FROM log WHERE harvest = $1 AND server NOT IN ('', '`+ServerUnknown+`')
		GROUP BY server HAVING count(DISTINCT host) >= $2 ORDER BY hosts DESC, server`, harvest, minHosts)
}

// Way is how a capture avoided a download or storage.
type Way string

// The ways.
const (
	// WaySameURL and WayOtherURL are bytes that came, but were already stored.
	WaySameURL  Way = "same-url"
	WayOtherURL Way = "other-url"
	// WayNotModified is an answer 304.
	WayNotModified Way = "not-modified"
	// WayVouched is a URL for which an endpoint reported no change.
	WayVouched Way = "vouched"
	// WayByValue is a resource that came inside an endpoint's list.
	WayByValue Way = "by-value"
)

// A Saving has the size of the content of the URLs that came one way.
type Saving struct {
	Way         Way
	URLs, Bytes int64
}

// Savings yields the ways that a harvest has used.
func (s *Stats) Savings(ctx context.Context, harvest int64) iter.Seq2[Saving, error] {
	return index.Each(ctx, s.index, func(row index.Row, saving *Saving) error { return row.Scan(&saving.Way, &saving.URLs, &saving.Bytes) },
		`SELECT way, count(*), sum(CASE WHEN size = 0 AND status IN (0, 304) THEN coalesce((`+s.index.SQL(index.SizeOfLine)+`), 0) ELSE size END) FROM (
			SELECT url, size, status, CASE WHEN status = 304 THEN 'not-modified' WHEN server = '' AND status = 0 AND fate = 'unchanged' THEN 'vouched'
				WHEN original = url THEN 'same-url' WHEN original != '' THEN 'other-url' WHEN server = '' AND digest != '' THEN 'by-value' END AS way
			FROM log WHERE harvest = $1 AND `+isCaptured+`
		) AS lines WHERE way IS NOT NULL GROUP BY way ORDER BY way`, harvest)
}
