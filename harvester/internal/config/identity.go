package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

// Fingerprint tells one set of seeds from another. It is stored in the queue, so its
// form must not change.
func (p *Plan) Fingerprint(lists []SeedList) string {
	var named []string
	for _, seed := range p.Typed {
		named = append(named, seed.URL.String())
	}
	for _, list := range lists {
		named = append(named, cmp.Or(list.Source.URL, hex.EncodeToString(list.sum[:])))
	}
	slices.Sort(named)
	return fmt.Sprintf("%q", named)
}

// QueueName is the same for all runs of one harvest. Pace, limits and exclusions may
// change between them, since that is what people stop a crawl to do. An unfinished
// crawl is found by this name, so its form must not change.
func (p *Plan) QueueName(lists []SeedList) string {
	o := p.Options
	identity := fmt.Sprintf("%s %s %s %s %s %q %t", p.Fingerprint(lists), o.Mode, p.Scope.Reaches, o.From, o.Until, o.Set, o.Full)
	if len(o.MetadataPrefixes) > 0 {
		identity += fmt.Sprintf(" %q", slices.Sorted(slices.Values(o.MetadataPrefixes)))
	}
	if o.Round.Campaign != "" {
		identity = fmt.Sprintf("%q %q", o.Round.Campaign, o.Round.Site)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %t %d", identity, o.Collection, o.DryRun, o.Patch))
	return hex.EncodeToString(sum[:8]) + ".sqlite"
}
