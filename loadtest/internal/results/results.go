// Package results is what a load test measured, and its files. It holds every
// sample; means and intervals are worked out by whoever reads it.
package results

import (
	"fmt"
	"time"
)

const formatVersion = 1

// The loads under which each row is run, in percent of the capacity.
const (
	Idle     = 0
	HalfLoad = 50
	FullLoad = 100
)

// Loads returns them in order.
func Loads() []int { return []int{Idle, HalfLoad, FullLoad} }

// Names of the rows that others are compared with, or that a verdict weighs.
const (
	Baseline     = "baseline"
	PlainCaddy   = "plain-caddy"
	Static       = "static"
	Crawl        = "crawl"
	Wget         = "wget"
	WgetWARC     = "wget-warc"
	Harvest      = "harvest"
	Identifiers  = "list-identifiers"
	DublinCore   = "oai-dc"
	Bare         = "crate"
	Default      = "default"
	AllButPronom = "all-but-pronom"
	All          = "all"
	Cached       = "cached"
	ByReference  = "by-reference"
	Incremental  = "incremental"
	AllProcesses = "process-all"
)

// Results are one run.
type Results struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Stopped is why the run ended before its last sample, if it did.
	Stopped  string    `json:"stopped,omitempty"`
	Seed     uint64    `json:"seed"`
	Repeat   int       `json:"repeat"`
	Versions []Version `json:"versions"`
	Machine  Machine   `json:"machine"`
	Site     Site      `json:"site"`
	Capacity Capacity  `json:"capacity"`
	// DefaultBudget is what the server takes when it is told none.
	DefaultBudget int   `json:"default_budget"`
	Rows          []Row `json:"rows"`
	// Samples are in the order in which they were taken.
	Samples []Sample `json:"samples"`
}

// Version is that of a program or library.
type Version struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Machine ran the server, the visitors and the harvests.
type Machine struct {
	System string `json:"system"`
	CPU    string `json:"cpu"`
	Cores  int    `json:"cores"`
	Memory int64  `json:"memory_bytes"`
}

// Site counts what the endpoint listed.
type Site struct {
	// Path is empty for the paper's site.
	Path  string `json:"path,omitempty"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
}

// Capacity is the full load.
type Capacity struct {
	Rate int `json:"requests_per_second"`
	// GeneratorLimited says that the server might have taken more.
	GeneratorLimited bool `json:"generator_limited"`
	// Trials is empty if the user gave the rate.
	Trials []Visits `json:"trials,omitempty"`
}

// Key names a row under one budget.
type Key struct {
	Name string `json:"row"`
	// Budget is 0 for a row without plugins.
	Budget int `json:"budget"`
}

func (k Key) String() string {
	if k.Budget == 0 {
		return k.Name
	}
	return fmt.Sprintf("%s (budget %d)", k.Name, k.Budget)
}

// Group sorts rows by what they are for.
type Group string

// The groups.
const (
	NoHarvest   Group = "no harvest"
	Crawls      Group = "crawls"
	Lists       Group = "lists"
	PluginAlone Group = "plugins"
	PluginSets  Group = "sets"
	Processes   Group = "processes"
)

// Row is one kind of harvest from one configuration.
type Row struct {
	Key
	Group   Group    `json:"group"`
	About   string   `json:"about"`
	Plugins []string `json:"plugins,omitempty"`
	// Paper names the nearest row of the paper's Table 3.
	Paper string `json:"paper,omitempty"`
}

// Sample is one row under one load. A short harvest is repeated until the
// window is long enough to measure in.
type Sample struct {
	Key
	Load  int `json:"load_percent"`
	Round int `json:"round"`
	// Failure says how a harvest was incomplete. The sample then counts for nothing.
	Failure       string  `json:"failure,omitempty"`
	WindowSeconds float64 `json:"window_seconds"`
	Harvests      int     `json:"harvests"`

	// For one harvest.
	HarvestSeconds float64      `json:"harvest_seconds"`
	ResponseBytes  int64        `json:"response_bytes"`
	Items          int          `json:"items"`
	Plugins        []PluginTime `json:"plugins,omitempty"`

	// For the server in the whole window. They are 0 where the system does not tell.
	CPUSeconds float64 `json:"server_cpu_seconds"`
	PeakBytes  int64   `json:"server_peak_bytes"`

	Visits Visits `json:"visitors"`
}

// PluginTime is a plugin's part in one harvest, without its waits for the budget.
type PluginTime struct {
	Name     string  `json:"name"`
	Seconds  float64 `json:"seconds"`
	Runs     float64 `json:"runs"`
	Failures float64 `json:"failures"`
}

// Visits is how visitors fared. Times run from when a request was due to its
// last byte, in milliseconds.
type Visits struct {
	Offered    int     `json:"offered_per_second"`
	Throughput float64 `json:"served_per_second"`
	Requests   int     `json:"requests"`
	Errors     int     `json:"errors"`
	P50        float64 `json:"p50_ms"`
	P90        float64 `json:"p90_ms"`
	P99        float64 `json:"p99_ms"`
	// Prompt is the share of the requests due that were answered within 16 ms.
	Prompt float64 `json:"share_within_16ms"`
	// LateP99 is the part that passed before the generator sent a request.
	LateP99          float64 `json:"generator_late_p99_ms"`
	GeneratorLimited bool    `json:"generator_limited"`
}
