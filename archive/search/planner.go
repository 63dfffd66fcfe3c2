package search

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A planner turns what is new in the archive into tasks.
type planner struct {
	*Index
	// behind has the files that have grown, and from where they are to be read.
	behind   []source
	newBytes int64
	// imported is the size of all imported files, and retry says that it has changed.
	imported int64
	retry    bool
	// planned has the contents that may not be committed yet.
	planned *simplelru.LRU[intake.Fingerprint, struct{}]
	known   *sql.Stmt
	// unreadable files are left for the next update.
	unreadable error
}

type source struct {
	name         string
	offset, size int64
}

func scanSource(rows *sql.Rows, s *source) error { return rows.Scan(&s.name, &s.offset) }

func (x *Index) newPlanner(ctx context.Context) (*planner, error) {
	files, err := x.archive.Files(ctx)
	if err != nil {
		return nil, err
	}
	offsets := map[string]int64{}
	for s, err := range database.Each(ctx, x.db, scanSource, "SELECT warc, offset FROM sources") {
		if err != nil {
			return nil, err
		}
		offsets[s.name] = s.offset
	}
	p := &planner{Index: x}
	for _, file := range files {
		if offset := offsets[file.Name]; offset < file.Size {
			p.behind, p.newBytes = append(p.behind, source{file.Name, offset, file.Size}), p.newBytes+file.Size-offset
		}
		if file.Imported {
			p.imported += file.Size
		}
	}
	return p, x.db.QueryRowContext(ctx, "SELECT imported != ? FROM state", p.imported).Scan(&p.retry)
}

func (p *planner) isIdle() bool { return len(p.behind) == 0 && !p.retry }

func (p *planner) plan(ctx context.Context, send func(*task) error) (err error) {
	if p.planned, err = simplelru.NewLRU[intake.Fingerprint, struct{}](2*(batchCaptures+inFlight), nil); err != nil {
		return err
	}
	if p.known, err = p.db.PrepareContext(ctx, "SELECT true FROM contents WHERE fingerprint = ?"); err != nil {
		return err
	}
	defer p.known.Close()
	if p.retry {
		if err := p.planWaiting(ctx, send); err != nil {
			return err
		}
	}
	for _, s := range p.behind {
		if err := p.planFile(ctx, s, send); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) planWaiting(ctx context.Context, send func(*task) error) error {
	for s, err := range database.Each(ctx, p.db, scanSource, "SELECT warc, offset FROM waiting") {
		var e *archive.Entry
		if err == nil {
			e, err = archivestore.Of(p.archive).Captures.EntryOrTextAt(ctx, s.name, s.offset)
		}
		if e != nil {
			t := &task{entry: *e, waited: true}
			if err = p.decide(ctx, t); err == nil && t.action != actionWait {
				err = send(t)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) planFile(ctx context.Context, s source, send func(*task) error) error {
	for offset := s.offset; ; {
		entries, err := archivestore.Of(p.archive).Captures.EntriesAndTextsIn(ctx, s.name, offset)
		if err != nil {
			return err
		} else if len(entries) == 0 || offset >= s.size {
			end := max(offset, s.size)
			return send(&task{entry: archive.Entry{WARC: s.name}, from: offset, to: end})
		}
		// A disk that is not mounted is no reason to give up its captures.
		if err := archivestore.Of(p.archive).Captures.CopyRecord(ctx, io.Discard, entries[0]); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			p.unreadable = errors.Join(p.unreadable, err)
			return nil
		}
		for _, e := range entries {
			t := &task{entry: e, from: offset, to: e.Offset + e.Length}
			if err := p.decide(ctx, t); err != nil {
				return err
			}
			if offset = t.to; send(t) != nil {
				return ctx.Err()
			}
		}
	}
}

func (p *planner) decide(ctx context.Context, t *task) error {
	e := t.entry
	if captures.IsRenderedText(e) {
		return p.decideOnText(ctx, t)
	}
	if !intake.Wants(e) {
		return nil
	}
	t.action, t.fingerprint = actionIndex, intake.FingerprintOf(e)
	known, err := p.knows(ctx, t.fingerprint)
	if err == nil && e.Kind == archive.KindRevisit && (!known || e.Status != http.StatusOK) {
		original, unresolved := p.archive.Original(ctx, e)
		if errors.Is(unresolved, archive.ErrNoOriginal) {
			t.action = actionWait
			return nil
		} else if unresolved != nil {
			t.action, t.problem = actionNone, unresolved.Error()
			return ctx.Err()
		}
		t.fingerprint = intake.FingerprintOf(original)
		known, err = p.knows(ctx, t.fingerprint)
	}
	if err == nil && !known {
		p.planned.Add(t.fingerprint, struct{}{})
		t.read = make(chan struct{})
	}
	return err
}

func (p *planner) knows(ctx context.Context, f intake.Fingerprint) (known bool, err error) {
	if p.planned.Contains(f) {
		return true, nil
	}
	// The look-up is short, and the driver makes it slower if it can be cancelled.
	err = p.known.QueryRowContext(context.WithoutCancel(ctx), f[:]).Scan(&known)
	return known, database.UnlessNoRows(err)
}
