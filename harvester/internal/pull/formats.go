package pull

import (
	"errors"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// chooseFormat returns the richest format on offer.
func chooseFormat(offered []oaipmh.Format, byReference bool) (oaipmh.Format, error) {
	if len(offered) == 0 {
		return oaipmh.Format{}, errors.New("the repository offers no metadata format")
	}
	const anyDIDL = crate.NamespaceDIDL
	ranking := []string{
		crate.PrefixCrate, crate.PrefixDIDL, crate.PrefixCrateRef, anyDIDL,
		"mets", "mods", "marc21", "marcxml", "oai_marc", "oai_datacite", "datacite", "qdc", "oai_qdc", crate.PrefixDC,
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
