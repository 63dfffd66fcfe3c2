package inventory

import (
	"slices"

	bolt "go.etcd.io/bbolt"
)

// Name is a path that a sitemap names.
type Name struct {
	Path    string
	Lastmod int64 // Unix seconds, or 0
}

// SaveNames stores what is new among some names. A new path becomes pending, and
// a page with a new lastmod is due. A name without a lastmod keeps the one it had.
func (inv *Inventory) SaveNames(names []Name) error {
	for batch := range slices.Chunk(names, batchSize) {
		var changed []Name
		err := inv.db.View(func(tx *bolt.Tx) error {
			for _, name := range batch {
				if !bucketNamed.has(tx, name.Path) || name.Lastmod != 0 && name.Lastmod != number(bucketNamed.in(tx), name.Path) {
					changed = append(changed, name)
				}
			}
			return nil
		})
		if err == nil {
			err = updateEach(inv, changed, saveName)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func saveName(tx *bolt.Tx, name Name) (err error) {
	if !bucketNamed.has(tx, name.Path) {
		err = addPending(tx, name.Path)
	} else if bucketDynamic.has(tx, name.Path) {
		err = putDynamic(tx, Dynamic{Path: name.Path, Due: DueAsNew})
	}
	if err != nil {
		return err
	}
	return setNumber(bucketNamed.in(tx), name.Path, name.Lastmod)
}

// Lastmod returns what the sitemaps say of a path, or 0.
func (inv *Inventory) Lastmod(path string) (lastmod int64, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		lastmod = number(bucketNamed.in(tx), path)
		return nil
	})
	return lastmod, err
}

// EachName visits the paths that the sitemaps name.
func (inv *Inventory) EachName(visit func(path string) error) error {
	return inBatches(inv, bucketNamed, "", keyOnly, oneByOne(visit))
}

// KeepNames drops the names that are not wanted. Their entries stay.
func (inv *Inventory) KeepNames(wanted func(path string) bool) error {
	return inBatches(inv, bucketNamed, "", keyOnly, func(paths []string) error {
		return updateEach(inv, slices.DeleteFunc(paths, wanted), func(tx *bolt.Tx, path string) error {
			return bucketNamed.in(tx).Delete([]byte(path))
		})
	})
}

// RequeueNames makes every name pending again, for a change of the rules.
func (inv *Inventory) RequeueNames() error {
	return inBatches(inv, bucketNamed, "", keyOnly, func(paths []string) error { return inv.AddPending(paths...) })
}

// Dynamic is a path of which only a request can tell whether it has changed: a
// page, or a file that the site renders. It may have no entry yet.
type Dynamic struct {
	Path string
	Due  Due
}

// Due says why a path must be asked for, even if the site says that nothing has changed.
type Due byte

// The reasons.
const (
	NotDue Due = iota
	// DueAsNew is for one that is new, or has a new lastmod.
	DueAsNew
	// DueAgain is for one that got no clear answer.
	DueAgain
	// DueNever removes the path.
	DueNever
)

func decodeDynamic(path string, value []byte) (Dynamic, error) {
	return Dynamic{Path: path, Due: Due(value[0])}, nil
}

func putDynamic(tx *bolt.Tx, d Dynamic) error {
	if d.Due == DueNever {
		return bucketDynamic.in(tx).Delete([]byte(d.Path))
	}
	return bucketDynamic.in(tx).Put([]byte(d.Path), []byte{byte(d.Due)})
}

func addDynamic(tx *bolt.Tx, d Dynamic) error {
	if bucketDynamic.has(tx, d.Path) {
		return nil
	}
	return putDynamic(tx, d)
}

// AddPage has checks ask for a path that no sitemap names, for as long as it is live.
func (inv *Inventory) AddPage(path string) error {
	return inv.db.Update(func(tx *bolt.Tx) error { return addDynamic(tx, Dynamic{Path: path, Due: DueAsNew}) })
}

// SaveDynamic stores when some paths are due.
func (inv *Inventory) SaveDynamic(paths []Dynamic) error { return updateEach(inv, paths, putDynamic) }

// IsDynamic reports whether checks ask for a path.
func (inv *Inventory) IsDynamic(path string) (is bool, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		is = bucketDynamic.has(tx, path)
		return nil
	})
	return is, err
}

// EachDynamic visits them in the order of their paths.
func (inv *Inventory) EachDynamic(visit func(Dynamic) error) error {
	return inBatches(inv, bucketDynamic, "", decodeDynamic, oneByOne(visit))
}

// DynamicAfter returns the dynamic paths that follow one, up to a limit.
func (inv *Inventory) DynamicAfter(path string, limit int) ([]string, error) {
	paths, _, err := readBatch(inv, bucketDynamic, "", path+"\x00", limit, keyOnly)
	return paths, err
}
