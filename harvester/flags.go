package harvester

import (
	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/cli/flagvalue"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// AddFlags gives o the defaults of the sheaf command, and defines the flags that set it.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.MaxWARCSize, o.MaxFileSize, o.MaxFetchTime, o.Delay = archive.DefaultMaxWARCSize, DefaultMaxFileSize, DefaultMaxFetchTime, DefaultDelay

	flags.StringVar(&o.Archive, "archive", "", "the archive's folder `DIR`, made if need be")
	flags.StringArrayVar(&o.SeedFiles, "seeds", nil, "read URLs from this text, CSV, TSV or DNS zone `FILE`, or - for standard input; repeatable")
	flags.StringVar(&o.Collection, "collection", "", "tag what is stored with this `NAME` (default \"default\")")
	flags.StringVar((*string)(&o.Mode), "mode", string(ModeAuto), "`auto|oai|crawl`: pull where a site has an endpoint and crawl the rest, or only one")
	flags.BoolVar(&o.Full, "full", false, "list and fetch everything again, and compare it with the archive")
	flags.BoolVar(&o.Restart, "restart", false, "begin again, and do not resume an unfinished harvest")
	flags.BoolVar(&o.DryRun, "dry-run", false, "crawl and count, but store no content")
	flags.Int64Var(&o.Patch, "patch", 0, "fetch only what the harvest with this `ID` missed")

	flags.StringSliceVar(&o.Scope, "scope", nil, "`host|domain|prefix|tld:SUFFIX`: how far to go from the seeds; repeatable (default host)")
	flags.StringArrayVar(&o.ExcludeRegex, "exclude-regex", nil, "leave out URLs that match `REGEX`; repeatable")
	flags.StringVar(&o.Robots, "robots", "obey", "`POLICY`: obey, obey-except-embeds, most-generous, named-only or ignore")
	o.MaxHops = flags.Int("max-hops", DefaultMaxHops, "follow at most `N` links from a seed; 0 takes only the seeds and their embeds")
	flags.Int64Var(&o.MaxURLsPerHost, "max-urls-per-host", 0, "take at most `N` URLs from a host")
	flags.Var(flagvalue.Size(&o.MaxBytesPerDomain), "max-bytes-per-domain", "ask no more of a domain that has given this much")
	flags.Var(flagvalue.Size(&o.MaxFileSize), "max-file-size", "leave out larger resources; 0 for no limit")
	flags.Var(flagvalue.Duration(&o.MaxFetchTime), "max-fetch-time", "cut off resources that take longer")
	flags.Var(flagvalue.Duration(&o.MaxTime), "max-time", "stop after this long; the same command goes on")
	flags.Var(flagvalue.Size(&o.MinFreeSpace), "min-free-space", "stop when the archive's disk has less room")
	flags.Var(flagvalue.Size(&o.MaxWARCSize), "max-warc-size", "begin a new WARC file at this size")

	flags.Var(flagvalue.Duration(&o.Delay), "delay", "least pause between requests to one host or server; 0 turns every pause off")
	flags.IntVar(&o.Connections, "connections", 1, "use up to `N` connections to one server")
	flags.IntVar(&o.HostsAtOnce, "hosts-at-once", DefaultHostsAtOnce, "work on up to `N` hosts at a time")
	flags.StringVar(&o.Contact, "contact", "", "`URL` of your notice to webmasters, put in the User-Agent")

	flags.Var(flagvalue.Date(&o.From, oaipmh.ParseDate), "from", "only an endpoint's records changed on or after this day or time")
	flags.Var(flagvalue.Date(&o.Until, oaipmh.ParseDate), "until", "only an endpoint's records changed on or before this day or time")
	flags.StringVar(&o.Set, "set", "", "only an endpoint's records of this `SPEC`, such as mime:image")
	flags.BoolVar(&o.ByReference, "by-reference", false, "fetch each of an endpoint's resources with a request of its own")

	flags.StringArrayVar(&o.Logins, "login", nil, "log in to one site: `SITE=USER:PASSWORD`, or SITE=@FILE; repeatable")
	flags.StringArrayVar(&o.Headers, "header", nil, "send a secret header to one site: `'SITE=NAME: VALUE'`, or SITE=@FILE; repeatable")
	flags.StringVar(&o.CookieFile, "cookies", "", "send the cookies in this cookies.txt `FILE` to their sites")
	flags.StringVar(&o.Proxy, "proxy", "", "connect through the HTTP proxy at this `URL`, or the one in @FILE")
	flags.StringVar(&o.DNS, "dns", "", "ask the name server at `IP[:PORT]`")
	flags.StringArrayVar(&o.ConnectTo, "connect-to", nil, "dial there instead: `HOSTGLOB=IP[:PORT]`; repeatable, first match wins")
	flags.BoolVar(&o.AllowPrivate, "allow-private", false, "follow links and seed lists to loopback and private addresses")
}
