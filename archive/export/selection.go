package export

import (
	"context"
	"errors"
	"fmt"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// each visits the open entries of the selection, in the order of key and time. If visit
// fails with an ErrNoOriginal or a captures.ErrDamaged, it must have written nothing.
func (x *exporter) each(ctx context.Context, visit func(archive.Entry) error) error {
	total, err := x.total(ctx)
	if err != nil {
		return err
	}
	var done int
	for e, err := range x.archive.Entries(ctx, x.Selection) {
		if err != nil {
			return err
		}
		if !x.existed(e) {
			continue
		}
		if err := x.try(e, visit); err != nil {
			return err
		}
		if e.Kind != archive.KindDeletion && x.Progress != nil {
			done++
			x.Progress(done, total)
		}
	}
	return x.checkAtEnd(ctx)
}

func (x *exporter) checkAtEnd(ctx context.Context) error {
	if err := x.checkNoNewClosure(ctx); err != nil {
		return err
	}
	return x.checkNotEmpty()
}

// checkNoNewClosure keeps an export from outlasting a takedown of something in it.
func (x *exporter) checkNoNewClosure(ctx context.Context) error {
	if x.IncludeClosed {
		return nil
	}
	history, err := access.History(ctx, x.archive)
	if err != nil {
		return err
	}
	for _, d := range history[min(x.decisions, len(history)):] {
		if !d.InForce() {
			continue
		}
		if x.Table == TableLinks || x.Table == TableText {
			// A link or a rendered text may show what is outside the selection.
			return errors.New("something has been closed meanwhile; run the export again")
		}
		for e, err := range d.Target.Entries(ctx, x.archive) {
			if err != nil {
				return err
			}
			if x.takes(e) {
				return errors.New("some of its captures have been closed meanwhile; run the export again")
			}
		}
	}
	return nil
}

func (x *exporter) total(ctx context.Context) (int, error) {
	if x.Progress == nil {
		return 0, nil
	}
	return x.reader().List(x.URL, x.Match, nil).CountFiltered(ctx, captures.Filter{Collection: x.Collection, From: x.From, Until: x.Until})
}

// try visits one entry, and counts what became of it.
func (x *exporter) try(e archive.Entry, visit func(archive.Entry) error) error {
	if x.isClosed(e) {
		if e.Kind != archive.KindDeletion {
			x.totals.Closed++
		}
		return nil
	}
	return x.count(e, visit(e))
}

// count takes what came of an open entry. It returns any error that must end the export.
func (x *exporter) count(e archive.Entry, err error) error {
	switch {
	case errors.Is(err, archive.ErrNoOriginal):
		x.totals.Unresolved++
		if x.Unresolved != nil {
			x.Unresolved(e)
		}
	case errors.Is(err, captures.ErrDamaged):
		x.noteDamage(e, err)
	case err != nil:
		return err
	case e.Kind != archive.KindDeletion:
		x.totals.Captures++
		x.extend(e)
	}
	return nil
}

// An emptyError is an ErrNothing with the cause.
type emptyError struct{ totals Exported }

func (e emptyError) Unwrap() error { return ErrNothing }

func (e emptyError) Error() string {
	return fmt.Sprintf("nothing is left to export: of the captures that match, %d are closed and %d cannot be read", e.totals.Closed, e.totals.Damaged+e.totals.Unresolved)
}

func (x *exporter) checkNotEmpty() error {
	switch {
	case x.totals.Captures > 0:
		return nil
	case x.totals == Exported{}:
		return ErrNothing
	}
	return emptyError{x.totals}
}
