package config

import (
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/chromium"
)

// declared has every option, in the order of the flags in the help.
var declared = []Option{
	{
		Name: "url", Kind: List, row: 10,
		field: func(o *Options) any { return &o.URLs },
	},
	{
		Name:  "archive",
		field: func(o *Options) any { return &o.Archive },
		help:  "the archive's folder `DIR`, made if need be",
	},
	{
		Name: "seeds", Kind: List, row: 20, show: showSeeds(UsualPriority),
		field: func(o *Options) any { return &o.SeedFiles },
		help:  "read URLs from this text, CSV, TSV or DNS zone `FILE`, or - for standard input; repeatable",
	},
	{
		Name: "collection", row: 30,
		field: func(o *Options) any { return &o.Collection },
		help:  "tag what is stored with this `NAME` (default \"default\")",
	},
	{
		Name: "mode", row: 40, flagDefault: ModeAuto,
		field: func(o *Options) any { return &o.Mode },
		help:  "`auto|oai|crawl`: pull where a site has an endpoint and crawl the rest, or only one",
	},
	{
		Name: "full", Kind: Switch, row: 110,
		field: func(o *Options) any { return &o.Full },
		help:  "list and fetch everything again, and compare it with the archive",
	},
	{
		Name: "restart", Kind: Switch, row: 50,
		field: func(o *Options) any { return &o.Restart },
		help:  "begin again, and do not resume an unfinished harvest",
	},
	{
		Name: crawllog.SettingDryRun, Kind: Switch, row: 60,
		field: func(o *Options) any { return &o.DryRun },
		help:  "crawl and count, but store no content",
	},
	{
		Name: crawllog.SettingPatch, Kind: Count, row: 70,
		field: func(o *Options) any { return &o.Patch },
		help:  "fetch only what the harvest with this `ID` missed",
	},

	{
		Name: "browser", row: 126, flagDefault: BrowserAuto,
		field: func(o *Options) any { return &o.Browser },
		help:  "`auto|always|never`: open pages in a browser where they need one, or all, or none",
	},
	{
		Name: "browser-path", row: 127,
		field: func(o *Options) any { return &o.BrowserPath },
		help:  "the browser's `FILE` (default: the system's Chromium or Chrome)",
	},
	{
		Name: "browsers", Kind: Count, row: 128,
		field: func(o *Options) any { return &o.Browsers },
		help:  "have up to `N` pages open at once (default: by this machine's cores and memory)",
	},
	{
		Name: "max-page-time", row: 129, flagDefault: chromium.DefaultTimeLimit,
		field: func(o *Options) any { return &o.MaxPageTime },
		help:  "close a page in the browser after this long, not counting the pauses between requests",
	},

	{
		Name: "scope", Kind: CommaList, row: 130,
		field: func(o *Options) any { return &o.Scope },
		help:  "`host|domain|prefix|tld:SUFFIX`: how far to go from the seeds; repeatable (default host)",
	},
	{
		Name: "exclude-regex", Kind: List, row: 140,
		field: func(o *Options) any { return &o.ExcludeRegex },
		help:  "leave out URLs that match `REGEX`; repeatable",
	},
	{
		Name: "robots", row: 150, flagDefault: "obey", show: report.robots,
		field: func(o *Options) any { return &o.Robots },
		help:  "`POLICY`: obey, obey-except-embeds, most-generous, named-only or ignore",
	},
	{
		Name: "max-hops", Kind: Count, row: 160, flagDefault: DefaultMaxHops,
		field: func(o *Options) any { return &o.MaxHops },
		help:  "follow at most `N` links from a seed; 0 takes only the seeds and their embeds",
	},
	{
		Name: "max-urls-per-host", Kind: Count, row: 190,
		field: func(o *Options) any { return &o.MaxURLsPerHost },
		help:  "take at most `N` URLs from a host",
	},
	{
		Name: "max-bytes-per-domain", Kind: Size, row: 200,
		field: func(o *Options) any { return &o.MaxBytesPerDomain },
		help:  "ask no more of a domain that has given this much",
	},
	{
		Name: "max-file-size", Kind: Size, row: 170, flagDefault: int64(DefaultMaxFileSize),
		field: func(o *Options) any { return &o.MaxFileSize },
		help:  "leave out larger resources; 0 for no limit",
	},
	{
		Name: "max-fetch-time", row: 180, flagDefault: DefaultMaxFetchTime,
		field: func(o *Options) any { return &o.MaxFetchTime },
		help:  "cut off resources that take longer",
	},
	{
		Name: "max-time", row: 210,
		field: func(o *Options) any { return &o.MaxTime },
		help:  "stop after this long; the same command goes on",
	},
	{
		Name: "min-free-space", Kind: Size, row: 220,
		field: func(o *Options) any { return &o.MinFreeSpace },
		help:  "stop when the archive's disk has less room",
	},
	{
		Name: "max-warc-size", Kind: Size, row: 230, flagDefault: int64(captures.DefaultMaxWARCSize),
		field: func(o *Options) any { return &o.MaxWARCSize },
		help:  "begin a new WARC file at this size",
	},

	{
		Name: "delay", row: 240, flagDefault: DefaultDelay,
		field: func(o *Options) any { return &o.Delay },
		help:  "least pause between requests to one host or server; 0 turns every pause off",
	},
	{
		Name: "connections", Kind: Count, row: 250, flagDefault: 1,
		field: func(o *Options) any { return &o.Connections },
		help:  "use up to `N` connections to one server",
	},
	{
		Name: "hosts-at-once", Kind: Count, row: 260, flagDefault: DefaultHostsAtOnce,
		field: func(o *Options) any { return &o.HostsAtOnce },
		help:  "work on up to `N` hosts at a time",
	},
	{
		Name: "contact", row: 270,
		field: func(o *Options) any { return &o.Contact },
		help:  "`URL` of your notice to webmasters, put in the User-Agent",
	},

	{
		Name: "from", row: 80,
		field: func(o *Options) any { return &o.From },
		help:  "only an endpoint's records changed on or after this day or time",
	},
	{
		Name: "until", row: 90,
		field: func(o *Options) any { return &o.Until },
		help:  "only an endpoint's records changed on or before this day or time",
	},
	{
		Name: "set", row: 100,
		field: func(o *Options) any { return &o.Set },
		help:  "only an endpoint's records of this `SPEC`, such as mime:image",
	},
	{
		Name: "by-reference", Kind: Switch, row: 120,
		field: func(o *Options) any { return &o.ByReference },
		help:  "fetch each of an endpoint's resources with a request of its own",
	},
	{
		Name: "metadata-prefix", Kind: CommaList, row: 125, show: report.metadataPrefixes,
		field: func(o *Options) any { return &o.MetadataPrefixes },
		help:  "keep a repository's records in the format with this `NAME`; repeatable (default: the richest, and oai_dc)",
	},

	{
		Name: "login", Kind: List, row: 280, file: siteAtFile, hasSecret: always, show: report.logins,
		field: func(o *Options) any { return &o.Logins },
		help:  "log in to one site: `SITE=USER:PASSWORD`, or SITE=@FILE; repeatable",
	},
	{
		Name: "header", Kind: List, row: 290, file: siteAtFile, hasSecret: always, show: report.headers,
		field: func(o *Options) any { return &o.Headers },
		help:  "send a secret header to one site: `'SITE=NAME: VALUE'`, or SITE=@FILE; repeatable",
	},
	{
		Name: "cookies", row: 300, file: plainFile,
		field: func(o *Options) any { return &o.CookieFile },
		help:  "send the cookies in this cookies.txt `FILE` to their sites",
	},
	{
		Name: "login-post", Kind: Switch, row: 305,
		field: func(o *Options) any { return &o.LoginPOST },
		help:  "send a login with the POST requests that its site's own pages make in the browser",
	},
	{
		Name: "proxy", row: 310, file: atFile, hasSecret: hasUserInfo, show: report.proxy,
		field: func(o *Options) any { return &o.Proxy },
		help:  "connect through the HTTP proxy at this `URL`, or the one in @FILE",
	},
	{
		Name: "dns", row: 320,
		field: func(o *Options) any { return &o.DNS },
		help:  "ask the name server at `IP[:PORT]`",
	},
	{
		Name: "connect-to", Kind: List, row: 330,
		field: func(o *Options) any { return &o.ConnectTo },
		help:  "dial there instead: `HOSTGLOB=IP[:PORT]`; repeatable, first match wins",
	},
	{
		Name: "allow-private", Kind: Switch, row: 340,
		field: func(o *Options) any { return &o.AllowPrivate },
		help:  "follow links and seed lists to loopback and private addresses",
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
