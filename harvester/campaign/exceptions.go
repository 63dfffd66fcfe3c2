package campaign

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/harvester/internal/agent"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
)

// An exception tells webmasters how some sites are treated otherwise than the notice says.
type exception struct {
	Sites       string
	Differences []string
}

// closures returns none if the campaign names no archive, or one that is yet to be made.
func (c *Campaign) closures(ctx context.Context) (*access.Rules, error) {
	if c.Cluster == nil {
		entries, err := os.ReadDir(c.Archive)
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
			return nil, nil
		}
	}
	a, err := c.open(ctx, archivestore.OpenToRead)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	return access.Of(ctx, (*archive.Archive)(a.Handle()))
}

func (c *Campaign) exceptions(closed *access.Rules) ([]exception, error) {
	var all []exception
	common := c.parts[0].promises()
	for _, p := range c.parts[1:] {
		differences := slices.DeleteFunc(p.promises(), func(promise string) bool { return slices.Contains(common, promise) })
		if len(differences) == 0 {
			continue
		}
		hosts, err := p.hosts(closed)
		if err != nil {
			return nil, err
		}
		all = append(all, exception{Sites: strings.Join(hosts, ", "), Differences: differences})
	}
	return all, nil
}

// promises returns what the notice says of a part, and may differ between parts.
func (p *part) promises() []string {
	size := "Files of any size are taken."
	if p.options.MaxFileSize > 0 {
		size = "Files over " + bytesize.Format(p.options.MaxFileSize) + " are left out."
	}
	timeLimit := "One harvest has no time limit."
	if p.timeLimit > 0 {
		timeLimit = "One harvest takes at most " + unlessZero(p.timeLimit) + "."
	}
	return []string{
		robotsPromise(admission.Policy(strings.ToLower(p.options.Robots))),
		size,
		"The limit for each domain is " + cmp.Or(p.limits(), "none") + ".",
		timeLimit,
		"The User-Agent is " + agent.UserAgent(p.options.Contact) + ".",
	}
}

func robotsPromise(policy admission.Policy) string {
	switch policy {
	case "ignore":
		return "The harvest does not obey robots.txt."
	case "obey-except-embeds":
		return "The harvest obeys robots.txt, except for the parts of a page that it may take."
	case "most-generous":
		return "The harvest takes whatever robots.txt allows to any robot."
	case "named-only":
		return "The harvest obeys only those rules in robots.txt that name it."
	default:
		return "The harvest obeys robots.txt and robots meta tags."
	}
}

// hosts names the part's sites by host alone, since the notice is public.
func (p *part) hosts(closed *access.Rules) ([]string, error) {
	var hosts []string
	add := func(seed seeds.Seed) {
		if closed.Mentioned(seed.URL.Host, time.Now()) {
			hosts = append(hosts, "a site that is not named here")
		} else {
			hosts = append(hosts, seed.URL.Host)
		}
	}
	for _, source := range p.round.Seeds {
		if source.File == "" {
			seed, _ := seeds.Parse(source.URL) // Load has checked it
			add(seed)
			continue
		}
		for line, err := range seeds.ReadFile(source.File) {
			if err != nil {
				return nil, err
			}
			if line.Fault == nil {
				add(line.Seed)
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), nil
}
