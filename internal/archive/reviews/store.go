package reviews

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

const fileName = "reviews.sqlite"

//go:embed migrations
var migrations embed.FS

// ErrNone means that no page of the archive has been reviewed, or not the one that was asked for.
var ErrNone = errors.New("there is no such review")

// A Store is the reviews of one archive. It may be shared between goroutines and processes.
type Store struct {
	db   *sql.DB
	file string
}

// Create opens the store in an archive's folder for writing, and makes it if need be.
func Create(ctx context.Context, dir string) (*Store, error) {
	s, _, err := open(ctx, dir, database.ToWrite)
	if err != nil {
		return nil, err
	}
	if err := database.Migrate(ctx, s.db, migrations); err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

// OpenToRead fails with ErrNone if the archive has no store.
func OpenToRead(ctx context.Context, dir string) (*Store, error) {
	if _, err := os.Stat(filepath.Join(dir, fileName)); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNone
	}
	s, version, err := open(ctx, dir, database.ToRead)
	if err == nil && version == 0 {
		return nil, errors.Join(ErrNone, s.Close())
	}
	return s, err
}

func open(ctx context.Context, dir string, mode database.Mode) (_ *Store, version int, err error) {
	s := &Store{file: filepath.Join(dir, fileName)}
	s.db, version, err = database.Open(ctx, s.file, mode, nil)
	if err != nil {
		return nil, 0, s.explain(err)
	}
	if err := database.CheckVersion(version, migrations); err != nil {
		return nil, 0, errors.Join(s.explain(err), s.Close())
	}
	return s, version, nil
}

// Close ends any use of the store.
func (s *Store) Close() error { return s.db.Close() }

func (s *Store) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sql.ErrNoRows):
		return ErrNone
	case database.IsDamage(err):
		return fmt.Errorf("%s is damaged (%w); remove it, and run sheaf review again", s.file, err)
	case database.IsReadOnly(err):
		return fmt.Errorf("%s cannot be written (%w); run sheaf review as a user who may write to the archive", s.file, err)
	}
	return fmt.Errorf("%s: %w", s.file, err)
}

// A Pass goes once through a selection of pages.
type Pass int64

// BeginPass resumes the unfinished pass through a selection, or else begins one.
func (s *Store) BeginPass(ctx context.Context, selection string) (pass Pass, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT id FROM passes WHERE selection = ? AND NOT finished", selection).Scan(&pass)
	if errors.Is(err, sql.ErrNoRows) {
		err = s.db.QueryRowContext(ctx, "INSERT INTO passes (selection) VALUES (?) RETURNING id", selection).Scan(&pass)
	}
	return pass, s.explain(err)
}

// FinishPass has the next pass through its selection start from the beginning.
func (s *Store) FinishPass(ctx context.Context, pass Pass) error {
	_, err := s.db.ExecContext(ctx, "UPDATE passes SET finished = true WHERE id = ?", pass)
	return s.explain(err)
}

const (
	selectPages = "SELECT id, url, time, collection, findings FROM pages"
	isCapture   = "url = ? AND time = ? AND collection = ?"
)

// Put replaces any earlier review of the page.
func (s *Store) Put(ctx context.Context, pass Pass, p Page, evidence Evidence) error {
	findings, findingsErr := json.Marshal(p.Findings)
	shown, shownErr := json.Marshal(evidence.Shown)
	t := database.Begin(ctx, s.db)
	t.Fail(errors.Join(findingsErr, shownErr))
	t.Exec(ctx, "DELETE FROM evidence WHERE page IN (SELECT id FROM pages WHERE "+isCapture+")", p.URL, p.Time.UnixMicro(), p.Collection)
	t.Exec(ctx, "INSERT OR REPLACE INTO pages VALUES (NULL, ?, ?, ?, ?, ?)", p.URL, p.Time.UnixMicro(), p.Collection, pass, string(findings))
	t.Exec(ctx, "INSERT INTO evidence SELECT id, ?, ? FROM pages WHERE "+isCapture, string(shown), evidence.Screenshot, p.URL, p.Time.UnixMicro(), p.Collection)
	return s.explain(t.Commit())
}

func scanPage(rows *sql.Rows, p *Page) error {
	var micros int64
	var findings []byte
	*p = Page{}
	if err := rows.Scan(&p.ID, &p.URL, &micros, &p.Collection, &findings); err != nil {
		return err
	}
	p.Time = time.UnixMicro(micros).UTC()
	return json.Unmarshal(findings, &p.Findings)
}

func (s *Store) first(ctx context.Context, condition string, args ...any) (Page, error) {
	pages, err := database.All(ctx, s.db, scanPage, selectPages+" WHERE "+condition, args...)
	if err != nil {
		return Page{}, s.explain(err)
	}
	if len(pages) == 0 {
		return Page{}, ErrNone
	}
	return pages[0], nil
}

// Since returns the review of a page by a pass or a later one. The error may be ErrNone.
func (s *Store) Since(ctx context.Context, pass Pass, p Page) (Page, error) {
	return s.first(ctx, isCapture+" AND pass >= ?", p.URL, p.Time.UnixMicro(), p.Collection, pass)
}

// ByID may fail with ErrNone.
func (s *Store) ByID(ctx context.Context, id int64) (Page, error) {
	return s.first(ctx, "id = ?", id)
}

// All yields every review. An error is the last thing that it yields.
func (s *Store) All(ctx context.Context) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		for p, err := range database.Each(ctx, s.db, scanPage, selectPages) {
			if !yield(p, s.explain(err)) {
				return
			}
		}
	}
}

// Evidence returns that of the review with an ID. The error may be ErrNone.
func (s *Store) Evidence(ctx context.Context, id int64) (e Evidence, err error) {
	var shown []byte
	err = s.db.QueryRowContext(ctx, "SELECT shown, screenshot FROM evidence WHERE page = ?", id).Scan(&shown, &e.Screenshot)
	if err == nil {
		err = json.Unmarshal(shown, &e.Shown)
	}
	return e, s.explain(err)
}
