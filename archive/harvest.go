package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// DefaultCollection is that of a harvest that names none.
const DefaultCollection = "default"

// DefaultMaxWARCSize is the MaxWARCSize of a harvest that names none.
const DefaultMaxWARCSize = 1_000_000_000

// Harvest describes one run that writes into the archive.
type Harvest struct {
	// Collection tags all that the run stores.
	Collection string
	// MaxWARCSize is the size at which a file is finished and the next begun.
	// A capture is never split.
	MaxWARCSize int64
	// UserAgent goes into each file's warcinfo, and Settings into the log.
	UserAgent string
	Settings  string
	// Committed, if not nil, is called whenever all that was added is safe.
	Committed func()
}

// CheckCollection explains what is wrong with a collection's name, if anything.
func CheckCollection(name string) error {
	if len(name) > 100 || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || name != strings.TrimSpace(name) {
		return fmt.Errorf("%q cannot name a collection; use up to 100 bytes of plain text, like elections-2026", name)
	}
	return nil
}

// folderOf makes a collection's name safe as a folder's.
func folderOf(collection string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '-' {
			return c
		}
		return '_'
	}, collection)
}

// Begin starts a harvest with WARC files of its own. The Writer must be closed.
func (a *Archive) Begin(ctx context.Context, h Harvest) (_ *Writer, err error) {
	h.Collection, h.MaxWARCSize = cmp.Or(h.Collection, DefaultCollection), cmp.Or(h.MaxWARCSize, DefaultMaxWARCSize)
	if err := CheckCollection(h.Collection); err != nil {
		return nil, err
	}
	w := &Writer{archive: a, harvest: h, token: strings.ToLower(rand.Text()[:10]), committed: time.Now()}
	w.alive = a.lock(w.token)
	if err := w.alive.Lock(); err != nil {
		return nil, err
	}
	err = a.index.QueryRowContext(ctx, "INSERT INTO harvests (collection, settings, started) VALUES (?, ?, ?) RETURNING id",
		h.Collection, h.Settings, time.Now().UnixMicro()).Scan(&w.id)
	if err == nil {
		w.lookups, err = prepareLookups(ctx, a.index)
	}
	if err != nil {
		return nil, errors.Join(explainDamage(err), retire(w.alive))
	}
	return w, nil
}

// ID numbers the harvest within its archive. Later ones have larger numbers.
func (w *Writer) ID() int64 { return w.id }

// Close commits, finishes the current file and logs how the harvest ended.
func (w *Writer) Close(ctx context.Context, outcome string) error {
	w.changes = append(w.changes, statement("UPDATE harvests SET ended = ?, outcome = ? WHERE id = ?", time.Now().UnixMicro(), outcome, w.id))
	err := w.finishFile(ctx)
	if w.file != nil {
		_ = w.file.file.Close() // it has failed, and the next Open saves what it can
	}
	return errors.Join(err, w.lookups.close(), retire(w.alive))
}
