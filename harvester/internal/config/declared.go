package config

import (
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/chromium"
	"github.com/sheaf-archive/sheaf/internal/cli/flaggroup"
)

// declared has every option, in the order of the flags within each group of the help.
var declared = []Option{
	{
		Name: "url", Kind: List, row: 10,
		field: func(o *Options) any { return &o.URLs },
	},
	{
		Name:  "archive",
		field: func(o *Options) any { return &o.Archive },
		help:  "store the captures in the folder `DIR`, which is created if needed",
		group: flaggroup.Common,
	},
	{
		Name: "seeds", Kind: List, row: 20, show: showSeeds(UsualPriority),
		field: func(o *Options) any { return &o.SeedFiles },
		help:  "read seed URLs from a text, CSV, TSV or DNS zone `FILE`, or - for standard input; repeatable",
		group: flaggroup.Common,
	},
	{
		Name: "collection", row: 30,
		field: func(o *Options) any { return &o.Collection },
		help:  "store the captures in the collection `NAME` (default \"default\")",
		group: flaggroup.Common,
	},
	{
		Name: "mode", row: 40, flagDefault: ModeAuto,
		field: func(o *Options) any { return &o.Mode },
		help:  "`auto|oai|crawl`: use a site's endpoint and crawl the rest, only use endpoints, or only crawl",
		group: flaggroup.Kind,
	},
	{
		Name: "full", Kind: Switch, row: 110,
		field: func(o *Options) any { return &o.Full },
		help:  "fetch everything again, even what the server reports as unchanged",
		group: flaggroup.Kind,
	},
	{
		Name: "restart", Kind: Switch, row: 50,
		field: func(o *Options) any { return &o.Restart },
		help:  "start over instead of resuming an unfinished harvest",
		group: flaggroup.Kind,
	},
	{
		Name: crawllog.SettingDryRun, Kind: Switch, row: 60,
		field: func(o *Options) any { return &o.DryRun },
		help:  "crawl and fill the crawl log, but store no content",
		group: flaggroup.Kind,
	},
	{
		Name: crawllog.SettingPatch, Kind: Count, row: 70,
		field: func(o *Options) any { return &o.Patch },
		help:  "fetch only what the harvest with this `ID` missed",
		group: flaggroup.Kind,
	},

	{
		Name: "browser", row: 126, flagDefault: BrowserAuto,
		field: func(o *Options) any { return &o.Browser },
		help:  "`auto|always|never`: open the pages that need a browser, all pages, or none",
		group: flaggroup.Browser,
	},
	{
		Name: "browser-path", row: 127,
		field: func(o *Options) any { return &o.BrowserPath },
		help:  "the browser's executable `FILE` (default: the system's Chromium or Chrome)",
		group: flaggroup.Browser,
	},
	{
		Name: "browsers", Kind: Count, row: 128,
		field: func(o *Options) any { return &o.Browsers },
		help:  "keep up to `N` pages open at once (default: depends on cores and memory)",
		group: flaggroup.Browser,
	},
	{
		Name: "max-page-time", row: 129, flagDefault: chromium.DefaultTimeLimit,
		field: func(o *Options) any { return &o.MaxPageTime },
		help:  "close a page after this long, not counting delays between requests",
		group: flaggroup.Browser,
	},

	{
		Name: "scope", Kind: CommaList, row: 130,
		field: func(o *Options) any { return &o.Scope },
		help:  "`host|domain|prefix|tld:SUFFIX`: which links to follow from the seeds; repeatable (default host)",
		group: flaggroup.Common,
	},
	{
		Name: "exclude-regex", Kind: List, row: 140,
		field: func(o *Options) any { return &o.ExcludeRegex },
		help:  "leave out URLs that match `REGEX`; repeatable",
		group: flaggroup.Common,
	},
	{
		Name: "robots", row: 150, flagDefault: "obey", show: report.robots,
		field: func(o *Options) any { return &o.Robots },
		help:  "the robots.txt `POLICY`: obey, obey-except-embeds, most-generous, named-only or ignore",
		group: flaggroup.Politeness,
	},
	{
		Name: "max-hops", Kind: Count, row: 160, flagDefault: DefaultMaxHops,
		field: func(o *Options) any { return &o.MaxHops },
		help:  "follow at most `N` links from a seed; 0 captures only the seeds and their embeds",
		group: flaggroup.Limits,
	},
	{
		Name: "max-urls-per-host", Kind: Count, row: 190,
		field: func(o *Options) any { return &o.MaxURLsPerHost },
		help:  "fetch at most `N` URLs from each host",
		group: flaggroup.Limits,
	},
	{
		Name: "max-bytes-per-domain", Kind: Size, row: 200,
		field: func(o *Options) any { return &o.MaxBytesPerDomain },
		help:  "stop requesting from a domain after downloading this much from it",
		group: flaggroup.Limits,
	},
	{
		Name: "max-file-size", Kind: Size, row: 170, flagDefault: int64(DefaultMaxFileSize),
		field: func(o *Options) any { return &o.MaxFileSize },
		help:  "leave out files that are larger than this; 0 for no limit",
		group: flaggroup.Limits,
	},
	{
		Name: "max-fetch-time", row: 180, flagDefault: DefaultMaxFetchTime,
		field: func(o *Options) any { return &o.MaxFetchTime },
		help:  "truncate a download that takes longer than this",
		group: flaggroup.Limits,
	},
	{
		Name: "max-time", row: 210,
		field: func(o *Options) any { return &o.MaxTime },
		help:  "stop after this long; run the same command to resume",
		group: flaggroup.Common,
	},
	{
		Name: "min-free-space", Kind: Size, row: 220,
		field: func(o *Options) any { return &o.MinFreeSpace },
		help:  "stop when the archive's disk has less free space than this",
		group: flaggroup.Limits,
	},
	{
		Name: "max-warc-size", Kind: Size, row: 230, flagDefault: int64(captures.DefaultMaxWARCSize),
		field: func(o *Options) any { return &o.MaxWARCSize },
		help:  "start a new WARC file at this size",
		group: flaggroup.Limits,
	},

	{
		Name: "delay", row: 240, flagDefault: DefaultDelay,
		field: func(o *Options) any { return &o.Delay },
		help:  "minimum delay between requests to one host or server; 0 also turns off backoff and Crawl-delay",
		group: flaggroup.Politeness,
	},
	{
		Name: "connections", Kind: Count, row: 250, flagDefault: 1,
		field: func(o *Options) any { return &o.Connections },
		help:  "use up to `N` connections to one server",
		group: flaggroup.Politeness,
	},
	{
		Name: "hosts-at-once", Kind: Count, row: 260, flagDefault: DefaultHostsAtOnce,
		field: func(o *Options) any { return &o.HostsAtOnce },
		help:  "crawl up to `N` hosts at a time",
		group: flaggroup.Politeness,
	},
	{
		Name: "contact", row: 270,
		field: func(o *Options) any { return &o.Contact },
		help:  "the `URL` of your page for webmasters, which is sent in the User-Agent",
		group: flaggroup.Common,
	},

	{
		Name: "from", row: 80,
		field: func(o *Options) any { return &o.From },
		help:  "only records that changed on or after this day or time",
		group: flaggroup.Endpoints,
	},
	{
		Name: "until", row: 90,
		field: func(o *Options) any { return &o.Until },
		help:  "only records that changed on or before this day or time",
		group: flaggroup.Endpoints,
	},
	{
		Name: "set", row: 100,
		field: func(o *Options) any { return &o.Set },
		help:  "only records in the OAI-PMH set `SPEC`, such as mime:image",
		group: flaggroup.Endpoints,
	},
	{
		Name: "by-reference", Kind: Switch, row: 120,
		field: func(o *Options) any { return &o.ByReference },
		help:  "download each resource separately instead of inside the endpoint's list",
		group: flaggroup.Endpoints,
	},
	{
		Name: "metadata-prefix", Kind: CommaList, row: 125, show: report.metadataPrefixes,
		field: func(o *Options) any { return &o.MetadataPrefixes },
		help:  "store a repository's records in the metadata format `NAME`; repeatable (default: the richest, and oai_dc)",
		group: flaggroup.Endpoints,
	},

	{
		Name: "login", Kind: List, row: 280, file: siteAtFile, hasSecret: always, show: report.logins,
		field: func(o *Options) any { return &o.Logins },
		help:  "use Basic authentication for one site: `SITE=USER:PASSWORD`, or SITE=@FILE; repeatable",
		group: flaggroup.Logins,
	},
	{
		Name: "header", Kind: List, row: 290, file: siteAtFile, hasSecret: always, show: report.headers,
		field: func(o *Options) any { return &o.Headers },
		help:  "send a secret header to one site: `'SITE=NAME: VALUE'`, or SITE=@FILE; repeatable",
		group: flaggroup.Logins,
	},
	{
		Name: "cookies", row: 300, file: plainFile,
		field: func(o *Options) any { return &o.CookieFile },
		help:  "send the cookies in this cookies.txt `FILE` to their sites",
		group: flaggroup.Logins,
	},
	{
		Name: "login-post", Kind: Switch, row: 305,
		field: func(o *Options) any { return &o.LoginPOST },
		help:  "also send a site's login with the POST requests that its pages make in the browser",
		group: flaggroup.Logins,
	},
	{
		Name: "proxy", row: 310, file: atFile, hasSecret: hasUserInfo, show: report.proxy,
		field: func(o *Options) any { return &o.Proxy },
		help:  "connect through the HTTP proxy at this `URL`, or the one in @FILE",
		group: flaggroup.Network,
	},
	{
		Name: "dns", row: 320,
		field: func(o *Options) any { return &o.DNS },
		help:  "use the DNS server at `IP[:PORT]`",
		group: flaggroup.Network,
	},
	{
		Name: "connect-to", Kind: List, row: 330,
		field: func(o *Options) any { return &o.ConnectTo },
		help:  "connect to another address for matching hosts: `HOSTGLOB=IP[:PORT]`; repeatable, first match wins",
		group: flaggroup.Network,
	},
	{
		Name: "allow-private", Kind: Switch, row: 340,
		field: func(o *Options) any { return &o.AllowPrivate },
		help:  "follow links and seed lists to loopback and private addresses",
		group: flaggroup.Network,
	},

	// Only a program can set these.
	{local: true, field: func(o *Options) any { return &o.Notice }},
	{local: true, field: func(o *Options) any { return &o.Progress }},
	{field: func(o *Options) any { return &o.Round }},

	// Package campaign sets the fields of Round from keys of its own. Workers get the seeds as messages.
	{
		Name: crawllog.SettingCampaign, row: 350, inRound: true,
		field: func(o *Options) any { return &o.Round.Campaign },
	},
	{
		Name: crawllog.SettingSite, row: 360, inRound: true, show: report.site,
		field: func(o *Options) any { return &o.Round.Site },
	},
	{
		Name: "high-priority", row: 370, inRound: true, local: true, show: showSeeds(HighPriority),
		field: func(o *Options) any { return &o.Round.Seeds },
	},
	{
		Name: "low-priority", row: 380, inRound: true, local: true, show: showSeeds(LowPriority),
		field: func(o *Options) any { return &o.Round.Seeds },
	},
	{
		Name: "exclude-sites", row: 390, inRound: true, show: report.excludedSites,
		field: func(o *Options) any { return &o.Round.ExcludedSites },
	},
	{
		Name: "geoip", row: 400, inRound: true,
		field: func(o *Options) any { return &o.Round.GeoIP },
	},
	{
		Name: "country", row: 410, inRound: true, show: report.country,
		field: func(o *Options) any { return &o.Round.Country },
	},
	{
		Name: crawllog.SettingSteps, row: 420, inRound: true, show: report.steps,
		field: func(o *Options) any { return &o.Round.Steps },
	},
	{
		Name: "limits", row: 430, inRound: true, show: report.limits,
		field: func(o *Options) any { return &o.Round.Limits },
	},
	{inRound: true, field: func(o *Options) any { return &o.Round.AddedAfter }},
	{inRound: true, field: func(o *Options) any { return &o.Round.Broad }},
	{inRound: true, local: true, field: func(o *Options) any { return &o.Round.Pace }},
	{inRound: true, local: true, field: func(o *Options) any { return &o.Round.Watch }},
}

func always(string) bool { return true }

func hasUserInfo(url string) bool { return strings.Contains(url, "@") }
