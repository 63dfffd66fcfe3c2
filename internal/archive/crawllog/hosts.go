package crawllog

import (
	"context"
	"iter"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Standing is how a harvest has classified a host.
type Standing string

// The standings.
const (
	// StandingCandidate is a host outside the scope that pages link to.
	StandingCandidate Standing = "candidate"
	// StandingNational is one that was taken in, since its address is in the country.
	StandingNational Standing = "taken in"
	StandingAlias    Standing = "alias"
)

// A HostNote is what a harvest has learnt of a host, beside its URLs.
type HostNote struct {
	Host     string   `json:"host"`
	Standing Standing `json:"standing"`
	// Country and Language are ISO codes.
	Address  string `json:"address,omitzero"`
	Country  string `json:"country,omitzero"`
	Language string `json:"language,omitzero"`
	Links    int64  `json:"links,omitzero"`
	// AliasOf is the origin under which its site is harvested.
	AliasOf string `json:"alias_of,omitzero"`
}

// NoteHost adds the fields that are set to what is known of the host. A host
// that has another standing never becomes a candidate.
func (w *Writer) NoteHost(n HostNote) { w.commits.Record(Line{Harvest: w.options.Harvest, Host: &n}) }

func (n *HostNote) merge(ctx context.Context, t *database.Transaction, harvest int64) {
	t.Exec(ctx, `INSERT INTO hosts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET
		standing = iif(?3 = 'candidate', standing, ?3), address = iif(?4 = '', address, ?4), country = iif(?5 = '', country, ?5),
		language = iif(?6 = '', language, ?6), links = max(links, ?7), alias_of = iif(?8 = '', alias_of, ?8)`,
		harvest, n.Host, string(n.Standing), n.Address, n.Country, n.Language, n.Links, n.AliasOf)
}

// FormerOriginal returns the origin of which an earlier harvest found a host to
// be an alias. It returns "" if there is none, or if that origin has since been
// found to be an alias itself.
func (w *Writer) FormerOriginal(ctx context.Context, host string) (origin string, err error) {
	_, err = w.lookups.Find(ctx, index.Into(&origin), index.FormerOriginal, host, w.options.Harvest)
	return origin, err
}

// HostNotes yields a harvest's hosts of one standing, the most linked first.
func (r *Reader) HostNotes(ctx context.Context, harvest int64, s Standing) iter.Seq2[HostNote, error] {
	return index.Each(ctx, r.index, scanHostNote, selectHostNotes+"AND standing = $2 ORDER BY links DESC, host", harvest, string(s))
}

const selectHostNotes = "SELECT host, standing, address, country, language, links, alias_of FROM hosts WHERE harvest = $1 "

func scanHostNote(row index.Row, n *HostNote) error {
	return row.Scan(&n.Host, &n.Standing, &n.Address, &n.Country, &n.Language, &n.Links, &n.AliasOf)
}
