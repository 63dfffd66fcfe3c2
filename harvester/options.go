package harvester

import "github.com/sheaf-archive/sheaf/harvester/internal/config"

// The defaults of the sheaf command. Only DefaultMaxHops and DefaultHostsAtOnce
// also apply to Options that leave them out.
const (
	DefaultDelay        = config.DefaultDelay
	DefaultMaxFileSize  = config.DefaultMaxFileSize
	DefaultMaxFetchTime = config.DefaultMaxFetchTime
	DefaultMaxHops      = config.DefaultMaxHops
	DefaultHostsAtOnce  = config.DefaultHostsAtOnce
)

// Options say what to harvest, and how. Archive, the folder to write into, is
// required, and so is one of URLs, SeedFiles, Patch and Round.
//
// Most fields match a flag of "sheaf harvest": MaxFileSize is --max-file-size, and
// so on. [config.Options] describes each. A limit or a Delay of 0 is off, so the
// zero value makes no pause between requests. Notice and Progress are optional callbacks.
//
// The method Validate explains what is wrong with the options. AddFlags sets the
// defaults of the sheaf command, and defines its flags in a pflag.FlagSet.
type Options = config.Options

// Mode is how sites are harvested. The zero value is ModeAuto.
type Mode = config.Mode

const (
	// ModeAuto pulls what a site's endpoint has, if it has one, and crawls the rest.
	ModeAuto = config.ModeAuto
	// ModeOAI only pulls.
	ModeOAI = config.ModeOAI
	// ModeCrawl only crawls.
	ModeCrawl = config.ModeCrawl
)

// BrowserUse says which pages are opened in a browser. The zero value is BrowserNever.
type BrowserUse = config.BrowserUse

const (
	// BrowserAuto opens a sample of each site's pages, and then those like the ones that needed it.
	BrowserAuto = config.BrowserAuto
	// BrowserAlways opens every page.
	BrowserAlways = config.BrowserAlways
	// BrowserNever starts no browser.
	BrowserNever = config.BrowserNever
)

// A Round is what a campaign adds to the Options of one of its harvests: its name,
// seeds with priorities, excluded sites and quotas. Package campaign makes rounds
// from a file. [config.Round] describes the fields.
type Round = config.Round

// Seeds has a Priority, and either a URL or a File, which is a list or a DNS zone.
type Seeds = config.Seeds

// Priority decides which domains wait when more are due than can be worked on.
type Priority = config.Priority

// The priorities. The zero value is UsualPriority.
const (
	HighPriority  = config.HighPriority
	UsualPriority = config.UsualPriority
	LowPriority   = config.LowPriority
)

// A Limit is the quota of one domain, in URLs and Bytes. A field of 0 is no limit.
type Limit = config.Limit

// A Pace makes the harvests that share it as polite together as each is alone, and
// has them share a browser. The zero value is ready for use.
type Pace = config.Pace

// Summary counts what one run did: its URLs by their fates, such as New, Changed and
// Failed, and its Requests and Bytes. [config.Summary] describes the fields.
type Summary = config.Summary

// Progress is the Summary of a harvest under way, with the number of URLs that are
// Done out of the Total known so far.
type Progress = config.Progress
