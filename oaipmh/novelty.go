package oaipmh

import "hash/maphash"

const (
	// Repositories that filter after paging send dozens of empty pages in a row.
	maxStalePages = 300
	// So many identifiers are remembered. A longer cycle shows in its repeated pages.
	maxRemembered = 1 << 16
)

// novelty tells whether a list's pages still bring anything new.
type novelty struct {
	identifiers, pages map[uint64]bool
	// page sums up the identifiers on the current page.
	page       uint64
	hasNew     bool
	stalePages int
}

func newNovelty() *novelty {
	return &novelty{identifiers: map[uint64]bool{}, pages: map[uint64]bool{}}
}

func (n *novelty) note(identifier string) {
	hash := maphash.String(nameSeed, identifier)
	n.page += hash
	if n.identifiers[hash] {
		return
	}
	n.hasNew = true
	if len(n.identifiers) < maxRemembered {
		n.identifiers[hash] = true
	}
}

// endPage reports whether too many pages in a row have brought nothing new.
func (n *novelty) endPage() (isExhausted bool) {
	n.stalePages++
	if n.hasNew && !n.pages[n.page] {
		n.pages[n.page] = true
		n.stalePages = 0
	}
	n.page = 0
	n.hasNew = false
	return n.stalePages >= maxStalePages
}
