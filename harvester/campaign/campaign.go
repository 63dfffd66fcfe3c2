// Package campaign runs the harvests that a YAML file describes: snapshots of a
// national web, chosen sites on schedules of their own, and events.
//
// A campaign is a series of rounds, each one harvest. Its status is kept in the
// archive under its name, so the same file resumes after a kill, even if edited.
// Run campaigns together that may meet on a server: only then do they share a pace.
package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
)

// A strategy is one of the ways in which national libraries harvest.
type strategy string

// The strategies.
const (
	// A snapshot takes every domain, in steps.
	snapshot strategy = "snapshot"
	// A selective campaign takes chosen sites, each as often and as deep as it needs.
	selective strategy = "selective"
	// An event takes a growing list of seeds, from a start to an end.
	event strategy = "event"
)

// A patch crawl takes files this many times as large and as slow, unless told otherwise.
const patchFactor = 10

// A Campaign is a file that has been checked. Load makes one.
type Campaign struct {
	// Name ends in -dry-run or -patch for those, which have a status of their own.
	Name string
	// Archive is the folder to harvest into. Run needs it.
	Archive string
	// Cluster, if not nil, has the archive and does the harvesting instead.
	Cluster Cluster
	// JSON says that the file asks for summaries as JSON.
	JSON bool

	file       string
	strategy   strategy
	start, end time.Time
	// maxTime is for one call of Run.
	maxTime                      time.Duration
	organisation, email, purpose string
	// parts has the common seeds first, and then each site with settings of its own.
	parts     []*part
	overrides []Override
}

// A Cluster harvests on many machines. Package cluster has one.
type Cluster interface {
	Archive() *archive.Archive
	// Harvest is like harvester.Run.
	Harvest(ctx context.Context, options harvester.Options) (harvester.Summary, error)
}

func (c *Campaign) open(ctx context.Context, openFolder func(context.Context, string) (*archivestore.Archive, error)) (*archivestore.Archive, error) {
	switch {
	case c.Cluster != nil:
		return archivestore.Of(c.Cluster.Archive()), nil
	case c.Archive == "":
		return nil, errNoArchive
	}
	return openFolder(ctx, c.Archive)
}

func (c *Campaign) harvest(ctx context.Context, options harvester.Options) (harvester.Summary, error) {
	if c.Cluster != nil {
		return c.Cluster.Harvest(ctx, options)
	}
	return harvester.Run(ctx, options)
}

// once turns c into a separate campaign with a single round of each part.
func (c *Campaign) once(suffix string) {
	c.Name += suffix
	c.start, c.end = time.Time{}, time.Time{}
	for _, p := range c.parts {
		p.schedule = nil
		p.round.Campaign = c.Name
	}
}

// Patch turns c into the patch crawl of its latest rounds, or of the harvest with
// an ID that is not 0.
func (c *Campaign) Patch(ctx context.Context, harvest int64) error {
	a, err := c.open(ctx, archivestore.OpenToRead)
	if err != nil {
		return err
	}
	defer a.Close()
	past, err := savedStatus(ctx, a, c.Name)
	if err != nil {
		return err
	}
	if harvest != 0 {
		c.parts = c.parts[:1]
	}
	for _, p := range c.parts {
		c.patchPart(p, cmp.Or(harvest, roundOf(past, p.round.Site).LastWhole))
	}
	if !slices.ContainsFunc(c.parts, (*part).hasSeeds) {
		return fmt.Errorf("%s has never run in the archive %s, so there is nothing to patch", c.Name, cmp.Or(c.Archive, "this cluster"))
	}
	c.once("-patch")
	return nil
}

func (c *Campaign) patchPart(p *part, harvest int64) {
	p.options.Patch = harvest
	p.round.Seeds = nil
	if !c.isOverridden("max-file-size") {
		p.options.MaxFileSize *= patchFactor
	}
	if !c.isOverridden("max-fetch-time") {
		p.options.MaxFetchTime *= patchFactor
	}
}

func (c *Campaign) isOverridden(key string) bool {
	return slices.ContainsFunc(c.overrides, func(s Override) bool { return s.Name == key })
}

// savedStatus returns the zero value for a campaign that has never run.
func savedStatus(ctx context.Context, a *archivestore.Archive, name string) (control.Campaign, error) {
	all, err := a.Campaigns.All(ctx)
	if i := slices.IndexFunc(all, func(c control.Campaign) bool { return c.Name == name }); i >= 0 {
		return all[i], nil
	}
	return control.Campaign{}, err
}

func roundOf(c control.Campaign, site string) control.Round {
	if i := slices.IndexFunc(c.Rounds, func(r control.Round) bool { return r.Site == site }); i >= 0 {
		return c.Rounds[i]
	}
	return control.Round{Site: site}
}

var errNoArchive = errors.New("there is nowhere to store the campaign; name a folder with --archive")
