package admission

import (
	"cmp"
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// One page of a Sheaf endpoint's list may hold this much by value.
const (
	usualPageSize    = 256 << 20
	usualPageRecords = 1000
)

// A Limit is what one domain may give. A field of 0 is no limit.
type Limit struct{ URLs, Bytes int64 }

func (l Limit) String() string {
	switch {
	case l.URLs > 0 && l.Bytes > 0:
		return fmt.Sprintf("%d URLs or %s", l.URLs, bytesize.Format(l.Bytes))
	case l.URLs > 0:
		return fmt.Sprintf("%d URLs", l.URLs)
	case l.Bytes > 0:
		return bytesize.Format(l.Bytes)
	}
	return "unlimited"
}

// Limits are the sizes of a harvest's quotas. The zero value has none.
type Limits struct {
	URLsPerHost, BytesPerDomain int64
	// Steps apply one after another, each to the domains that reached the one before.
	Steps []Limit
	// BySuffix replaces the last step's limit, and also caps the earlier ones.
	BySuffix map[string]Limit
}

// HasSteps reports whether any domain may reach a step's limit.
func (l Limits) HasSteps() bool { return len(l.Steps)+len(l.BySuffix) > 0 }

// MayDependOnBytes reports whether the size of one response may forbid the next request.
func (l Limits) MayDependOnBytes() bool { return l.BytesPerDomain > 0 || l.HasSteps() }

// DescribeStep describes a step for the user. The first is 1.
func (l Limits) DescribeStep(step int) string {
	return fmt.Sprintf("step %d of %d: %s for each domain", step, len(l.Steps), l.Steps[step-1])
}

// final returns the limit at which a domain's harvest ends.
func (l Limits) final(domain string) Limit {
	for suffix := range weburl.Suffixes(domain) {
		if own, found := l.BySuffix[suffix]; found {
			return own
		}
	}
	if len(l.Steps) == 0 {
		return Limit{}
	}
	return l.Steps[len(l.Steps)-1]
}

// interim returns the limit at which a domain waits for the next step.
func (l Limits) interim(step int) Limit {
	if step >= len(l.Steps) {
		return Limit{}
	}
	return l.Steps[step-1]
}

// AreTight reports whether a list by value would bring much that is dropped, or
// that is brought again in a later step.
func (l Limits) AreTight(site *url.URL) bool {
	final := l.final(weburl.Domain(site.Hostname()))
	bytes := min(cmp.Or(l.BytesPerDomain, usualPageSize), cmp.Or(final.Bytes, usualPageSize))
	urls := cmp.Or(final.URLs, usualPageRecords)
	return len(l.Steps) > 1 || bytes < usualPageSize || urls < usualPageRecords
}
