package inventory

import (
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// updateLinks reports whether the inventory then has the links of what was seen.
func updateLinks(tx *bolt.Tx, stored Entry, seen Sighting) (kept bool, err error) {
	switch {
	case seen.HasLinks && !seen.Deleted:
		return true, replaceLinks(tx, seen.Path, seen.Links)
	case !stored.LinksKept:
		return false, nil
	case seen.Deleted || seen.SHA256 != stored.SHA256:
		return false, replaceLinks(tx, seen.Path, nil)
	}
	return true, nil
}

// replaceLinks touches only the links that have come or gone. Targets must be sorted.
func replaceLinks(tx *bolt.Tx, source string, targets []string) error {
	var before []string
	if joined := bucketLinksFrom.in(tx).Get([]byte(source)); len(joined) > 0 {
		before = strings.Split(string(joined), "\x00")
	}
	if slices.Equal(before, targets) {
		return nil
	}
	counts := bucketLinked.in(tx)
	for _, target := range without(before, targets) {
		if _, err := addNumber(counts, target, -1); err != nil {
			return err
		}
	}
	for _, target := range without(targets, before) {
		n, err := addNumber(counts, target, +1)
		if err == nil && n == 1 {
			err = addPending(tx, target)
		}
		if err != nil {
			return err
		}
	}
	if len(targets) == 0 {
		return bucketLinksFrom.in(tx).Delete([]byte(source))
	}
	return bucketLinksFrom.in(tx).Put([]byte(source), []byte(strings.Join(targets, "\x00")))
}

// without returns the paths that a sorted list lacks.
func without(paths, sorted []string) (rest []string) {
	for _, path := range paths {
		if _, found := slices.BinarySearch(sorted, path); !found {
			rest = append(rest, path)
		}
	}
	return rest
}

// PublicationOf returns how the site makes a path known at present.
func (inv *Inventory) PublicationOf(path string) (p Publication, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		if bucketNamed.has(tx, path) {
			p = BySitemap
		} else if bucketLinked.has(tx, path) {
			p = ByLink
		}
		return nil
	})
	return p, err
}

func addPending(tx *bolt.Tx, path string) error {
	return bucketPending.in(tx).Put([]byte(path), []byte{1})
}

// AddPending queues paths as if they were newly named or linked.
func (inv *Inventory) AddPending(paths ...string) error { return updateEach(inv, paths, addPending) }

// Pending returns some of the paths that are newly named or linked. They stay
// queued until RemovePending, so a crash loses none.
func (inv *Inventory) Pending() ([]string, error) {
	paths, _, err := readBatch(inv, bucketPending, "", "", batchSize, keyOnly)
	return paths, err
}

// RemovePending ends the wait of some paths, and gives checks those of them that are pages.
func (inv *Inventory) RemovePending(paths, pages []string) error {
	return updateEach(inv, paths, func(tx *bolt.Tx, path string) error {
		if slices.Contains(pages, path) {
			if err := addDynamic(tx, Dynamic{Path: path, Due: DueAsNew}); err != nil {
				return err
			}
		}
		return bucketPending.in(tx).Delete([]byte(path))
	})
}
