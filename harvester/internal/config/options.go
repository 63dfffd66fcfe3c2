// Package config holds the configuration of one harvest.
//
// [Options] is the struct, and [NewPlan] checks and parses it. Each field is
// declared once, as an [Option]. Flags, campaign files, the settings report and
// a cluster's jobs are all derived from those declarations. To add an option,
// add its field and its declaration, and use it in the plan.
//
// Clusters store Options as JSON, so a field must keep its name.
package config

import (
	"time"

	"github.com/sheaf-archive/sheaf/oaipmh"
)

// The defaults of the sheaf command. Only DefaultMaxHops and DefaultHostsAtOnce
// also apply to Options that leave them out.
const (
	DefaultDelay        = time.Second
	DefaultMaxFileSize  = 100_000_000
	DefaultMaxFetchTime = 20 * time.Minute
	DefaultMaxHops      = 1000
	DefaultHostsAtOnce  = 256
)

// Mode is how sites are harvested.
type Mode string

// The modes. The zero value is ModeAuto.
const (
	// ModeAuto pulls what a site's endpoint has, if it has one, and crawls the rest.
	ModeAuto  Mode = "auto"
	ModeOAI   Mode = "oai"
	ModeCrawl Mode = "crawl"
)

// Options say what to harvest, and how. Archive is required, and URLs, SeedFiles, Patch or Round.
type Options struct {
	// URLs are sites, bare host names or OAI-PMH endpoints. Their servers may
	// have private addresses; nothing that they lead to may.
	URLs []string
	// SeedFiles are lists of more, as text, CSV, TSV or a DNS zone; "-" is standard input.
	// Their servers may not be private.
	SeedFiles []string
	// Archive is the folder to write into. It is created if needed.
	Archive    string
	Collection string
	Mode       Mode
	// Restart discards the queue of an unfinished harvest of the same seeds.
	Restart bool
	// DryRun crawls and logs, but stores no content. It pulls nothing.
	DryRun bool
	// Patch, if not 0, is the ID of a harvest. Only what that one missed is fetched:
	// failures, files over its limits and embeds, and whatever is new behind them.
	Patch int64
	// Round is nil except in a campaign.
	Round *Round

	// From, Until and Set choose an endpoint's records, and its site is then not
	// crawled. Without From, a pull resumes where the last one ended.
	From, Until oaipmh.Datestamp
	Set         string
	// Full lists and fetches everything again, and compares it with the archive.
	Full bool
	// ByReference fetches each of an endpoint's resources with a request of its own.
	ByReference bool
	// MetadataPrefixes are the formats to keep from a repository. Default: the richest
	// on offer and, unless the endpoint is Sheaf's, oai_dc.
	MetadataPrefixes []string `json:",omitempty"`

	// Browser is BrowserNever if it is empty. The sheaf command has BrowserAuto.
	Browser BrowserUse `json:",omitempty"`
	// BrowserPath is the program. Default: the system's Chromium or Chrome.
	BrowserPath string `json:",omitempty"`
	// Browsers is how many pages may be open at once. The default suits the machine.
	Browsers int `json:",omitempty"`
	// MaxPageTime limits a page's time in the browser, not counting the pace. Default: 45 seconds.
	MaxPageTime time.Duration `json:",omitempty"`

	// Scope holds any of host, domain, prefix and tld:SUFFIX. Default: host.
	Scope []string
	// ExcludeRegex leaves out the URLs in which any of them finds a match.
	ExcludeRegex []string
	// Robots is obey (the default), obey-except-embeds, most-generous, named-only
	// or ignore.
	Robots string

	// MaxHops is how many links are followed from a seed. Embeds and redirects
	// do not count.
	MaxHops *int
	// These limits are off at 0. The first two are for each resource.
	MaxFileSize       int64
	MaxFetchTime      time.Duration
	MaxURLsPerHost    int64
	MaxBytesPerDomain int64
	// MaxTime ends the run without an error. The next run resumes from there.
	MaxTime time.Duration
	// MinFreeSpace ends the run with ErrDiskLow when the archive's disk has less room.
	MinFreeSpace int64
	// MaxWARCSize is the size at which a WARC file is finished. Default: 1 GB.
	MaxWARCSize int64

	// Delay is the least pause between requests to one host, or one server. With
	// 0 there is no pause at all, unless a server sends Retry-After.
	Delay time.Duration
	// Connections is how many one server may have at once. Default: 1.
	Connections int
	HostsAtOnce int
	// Contact is a URL or address for webmasters, put in the User-Agent.
	Contact string

	// Logins have the form SITE=USER:PASSWORD, and Headers SITE=NAME: VALUE. After
	// the = there may be @FILE instead. CookieFile is in Netscape's format.
	Logins, Headers []string
	CookieFile      string
	// LoginPOST lets a login go with the POST requests of its site's own pages.
	LoginPOST bool `json:",omitempty"`

	// Proxy is the URL of an HTTP proxy or @FILE, and DNS a name server's IP[:PORT].
	Proxy, DNS string
	// ConnectTo holds rules of the form HOSTGLOB=IP[:PORT] or HOSTGLOB=:PORT; the first match wins.
	ConnectTo    []string
	AllowPrivate bool

	// Notice and Progress, if not nil, are called one at a time, from any
	// goroutine. A notice may quote a server, so it may hold any character.
	Notice   func(text string) `json:"-"`
	Progress func(Progress)    `json:"-"`
}

// Validate explains what is wrong with the options. It changes nothing.
func (o Options) Validate() error {
	_, err := NewPlan(o)
	return err
}
