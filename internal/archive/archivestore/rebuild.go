package archivestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Rebuild is Open with the capture index made anew from the WARC files. What the
// journal's files have lost is written again from the old index, unless that is damaged:
// then it is moved to the folder salvage. It fails while a harvest or an import runs.
func Rebuild(ctx context.Context, dir string) (*Archive, error) {
	if !isArchive(dir) {
		return nil, notAnArchive(dir)
	}
	a, err := open(ctx, dir, openForRebuild)
	if err != nil {
		return nil, err
	}
	err = a.withJournal(ctx, a.Journal.RewriteLost)
	if err == nil {
		err = a.CompleteJournal(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func openForRebuild(ctx context.Context, dir string) (*index.SQLite, error) {
	if err := checkNoWriter(dir); err != nil {
		return nil, err
	}
	if err := checkLedger(ctx, dir); err != nil {
		return nil, err
	}
	x, err := openEmptied(ctx, dir)
	if !database.IsDamage(err) {
		return x, err
	}
	if err := salvageIndex(dir); err != nil {
		return nil, err
	}
	return index.Open(ctx, dir)
}

func checkNoWriter(dir string) error {
	held, err := locks.In(dir).Held()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(held, func(name string) bool { return name != locks.Open }) {
		return errors.New("a harvest or an import is writing to it; rebuild once that has ended")
	}
	return nil
}

// checkLedger keeps the index from being emptied for an Open that then fails.
func checkLedger(ctx context.Context, dir string) error {
	ledger, err := control.OpenLedgerFile(ctx, dir, database.ToRead)
	if ledger == nil {
		return err
	}
	return ledger.Close()
}

func openEmptied(ctx context.Context, dir string) (*index.SQLite, error) {
	x, err := index.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := empty(ctx, x); err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
}

// empty deletes the rows of files and records.
func empty(ctx context.Context, x *index.SQLite) error {
	if err := x.CheckIntegrity(ctx); err != nil {
		return err
	}
	if err := x.Migrate(ctx, func() error { return nil }); err != nil { // there is no writer
		return err
	}
	return index.Apply(ctx, x, index.Exec("DELETE FROM records"), index.Exec("DELETE FROM descriptions"), script(pulls.BeforeRebuild), index.Exec("DELETE FROM warcs"))
}

// indexFiles indexes what the index lacks. If that was everything, it then makes
// the pulled items pending that the files no longer have.
func (a *Archive) indexFiles(ctx context.Context) error {
	l := a.local
	indexer := captures.NewIndexer(a.Captures, l.warcs)
	isRebuilding, err := pulls.IsRebuilding(ctx, l.index)
	if err != nil {
		return err
	}
	var hadNoJournal bool
	prepare := func() error {
		if err := l.index.Migrate(ctx, l.checkNoOlderWriter); err != nil {
			return err
		}
		indexed, err := a.Captures.Files(ctx)
		if err != nil {
			return err
		}
		isRebuilding = isRebuilding || len(indexed) == 0
		if hadNoJournal, err = a.Journal.IsEmpty(ctx); err != nil {
			return err
		}
		indexer.Replay, err = a.replayer(ctx)
		return err
	}
	if err := indexer.Recover(ctx, prepare); err != nil {
		return err
	}
	if isRebuilding {
		if err := index.Apply(ctx, l.index, script(pulls.AfterRebuild)); err != nil {
			return err
		}
	}
	// No index has what those records said, and a lost closure must not pass in silence.
	if damage := indexer.JournalDamage; hadNoJournal && len(damage) > 0 {
		return fmt.Errorf("%s is damaged at offset %d, so a closure, an order or a part of the log may be lost; "+
			"put an intact copy in its place and run sheaf index --rebuild, or run the same command again to continue without it", damage[0].File, damage[0].Offset)
	}
	return nil
}

// script returns the Change that runs statements which semicolons separate.
func script(statements string) index.Change {
	return func(ctx context.Context, t *database.Transaction) {
		for statement := range strings.SplitSeq(statements, ";") {
			t.Exec(ctx, statement)
		}
	}
}

func salvageIndex(dir string) error {
	file := filepath.Join(dir, filestore.IndexFile)
	kept := filepath.Join(dir, filestore.SalvageDir, time.Now().UTC().Format("20060102150405")+"-"+filestore.IndexFile)
	if err := os.MkdirAll(filepath.Dir(kept), 0o755); err != nil {
		return err
	}
	for _, suffix := range database.Suffixes() {
		if err := os.Rename(file+suffix, kept+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
