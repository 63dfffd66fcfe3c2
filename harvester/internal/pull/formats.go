package pull

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// A chosenFormat is one whose list is pulled.
type chosenFormat struct {
	oaipmh.Format
	// key is that under which the archive keeps its items and progress. For the
	// richest format on offer it is the endpoint's URL, whichever others are kept.
	key string
	// isOptional says that it was not asked for, and that another format has every item.
	isOptional bool
}

func (p *Pull) chooseFormats(ctx context.Context) error {
	if p.Endpoint.isSync() {
		if p.Selection.Set != "" {
			return fmt.Errorf("%s is a ResourceSync source, which has no sets; leave out --set", p.Endpoint.URL())
		}
		p.formats = []chosenFormat{{Format: oaipmh.Format{Prefix: formatSync}, key: p.Endpoint.URL()}}
		return nil
	}
	var offered []oaipmh.Format
	err := retry(ctx, p.Fetcher, p.Endpoint, func() (err error) {
		offered, err = p.Endpoint.client.Formats(ctx, "")
		return err
	})
	if err != nil {
		return err
	}
	richest, err := richestFormat(offered, p.Selection.ByReference)
	if err != nil {
		return fmt.Errorf("%s: %w", p.Endpoint.URL(), err)
	}
	p.isSheaf = crate.FindStateID(p.Endpoint.identity.Descriptions) != "" || family(richest) == crate.PrefixCrate
	if len(p.Selection.Prefixes) > 0 {
		return p.chooseNamed(offered, richest)
	}

	p.addFormat(richest, richest)
	// The protocol promises only Dublin Core for every item.
	if dc, isOffered := findFormat(offered, crate.PrefixDC); isOffered && !p.isSheaf && dc != richest {
		p.formats[0].isOptional = true
		p.addFormat(dc, richest)
	}
	if p.isSheaf && !carriesResources(richest) {
		p.Observer.Notice("the repository offers only metadata, which is kept as " + richest.Prefix)
	} else if p.isSheaf && p.Selection.ByReference && richest.Prefix != crate.PrefixCrateRef {
		p.Observer.Notice("the repository has no format by reference, so resources come as " + richest.Prefix + " gives them")
	}
	return nil
}

// chooseNamed takes those of the user's formats that are on offer.
func (p *Pull) chooseNamed(offered []oaipmh.Format, richest oaipmh.Format) error {
	var lacking []string
	for _, prefix := range p.Selection.Prefixes {
		if format, isOffered := findFormat(offered, prefix); isOffered {
			p.addFormat(format, richest)
		} else {
			lacking = append(lacking, prefix)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	names := make([]string, len(offered))
	for i, format := range offered {
		names[i] = format.Prefix
	}
	problem := fmt.Sprintf("%s does not offer %s; give --metadata-prefix one of %s", p.Endpoint.URL(), strings.Join(lacking, " or "), strings.Join(names, ", "))
	if len(p.formats) == 0 {
		return errors.New(problem)
	}
	p.Observer.Notice(problem)
	return nil
}

func (p *Pull) addFormat(format, richest oaipmh.Format) {
	key := p.Endpoint.URL()
	if family(format) != family(richest) {
		key += "#" + family(format)
	}
	if !slices.ContainsFunc(p.formats, func(f chosenFormat) bool { return f.key == key }) {
		p.formats = append(p.formats, chosenFormat{Format: format, key: key})
	}
}

func findFormat(offered []oaipmh.Format, prefix string) (_ oaipmh.Format, isOffered bool) {
	i := slices.IndexFunc(offered, func(f oaipmh.Format) bool { return strings.EqualFold(f.Prefix, prefix) })
	if i < 0 {
		return oaipmh.Format{}, false
	}
	return offered[i], true
}

// richestFormat returns the richest format on offer.
func richestFormat(offered []oaipmh.Format, byReference bool) (oaipmh.Format, error) {
	if len(offered) == 0 {
		return oaipmh.Format{}, errors.New("the repository offers no metadata format")
	}
	const anyDIDL = crate.NamespaceDIDL
	ranking := []string{
		crate.PrefixCrate, crate.PrefixDIDL, crate.PrefixCrateRef, anyDIDL,
		"mets", "ore", "oai_ore", "mods", "marc21", "marcxml", "oai_marc", "oai_datacite", "datacite", "qdc", "oai_qdc", crate.PrefixDC,
	}
	if byReference {
		ranking = slices.Insert(ranking, 0, crate.PrefixCrateRef)
	}
	for _, wanted := range ranking {
		for _, f := range offered {
			if strings.EqualFold(f.Prefix, wanted) || f.Namespace == wanted {
				return f, nil
			}
		}
	}
	return offered[0], nil
}

func carriesResources(f oaipmh.Format) bool {
	return f.Namespace == crate.NamespaceDIDL || slices.Contains([]string{crate.PrefixCrate, crate.PrefixCrateRef, crate.PrefixDIDL, formatSync}, f.Prefix)
}

// family names the formats that leave the same things in the archive.
func family(f oaipmh.Format) string {
	if f.Prefix == crate.PrefixCrateRef {
		return crate.PrefixCrate
	}
	return f.Prefix
}
