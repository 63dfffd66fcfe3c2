package journal

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// Folder is under warcs, and has a folder for each archive's journal. No collection's
// folder has a dot in its name.
const Folder = "sheaf.journal"

// IsFile reports whether a WARC file belongs to a journal, be it this archive's or not.
func IsFile(name string) bool { return strings.HasPrefix(name, Folder+"/") }

// ArchiveOf returns the archive in whose journal a file lies, or "".
func ArchiveOf(name string) string {
	parts := strings.Split(name, "/")
	if len(parts) != 3 || parts[0] != Folder {
		return ""
	}
	return parts[1]
}

// A Place says whose a record is, and orders it among the others.
type Place struct {
	Archive string
	// Sequence is shared by the files of one run, and otherwise belongs to one file.
	Sequence int64
}

// FileName returns a name that sorts in the journal's order. lock is the one that its writer holds.
func (p Place) FileName(serial int, lock string) string {
	date := time.Now().UTC().Format("20060102150405")
	return path.Join(Folder, p.Archive, fmt.Sprintf("journal-%010d-%05d-%s-%s%s", p.Sequence, serial, date, lock, filestore.WARCSuffix))
}

// Holding returns a record as it is in a file at p. One that is written again keeps its Sequence.
func (p Place) Holding(r Record) Record {
	r.Archive = p.Archive
	if r.Sequence == 0 {
		r.Sequence = p.Sequence
	}
	return r
}

// Reserve returns a Place that comes after all others.
func (j *Journal) Reserve(ctx context.Context) (place Place, err error) {
	err = j.index.Attempt(ctx, func(ctx context.Context) error {
		name, _, err := j.newName(ctx)
		if err != nil {
			return err
		}
		_, err = index.First(ctx, j.index, index.Into(&place.Archive, &place.Sequence), `INSERT INTO journal_head VALUES (1, $1, 1)
			ON CONFLICT (one) DO UPDATE SET sequence = journal_head.sequence + 1 RETURNING archive, sequence`, name)
		return err
	})
	return place, err
}

// newName is for a journal that has none yet. It is derived from the first run if there
// is one, so that a backup of an earlier release's index finds its own journal again.
func (j *Journal) newName(ctx context.Context) (name string, isDerived bool, err error) {
	var started int64
	isDerived, err = index.First(ctx, j.index, index.Into(&started), "SELECT started FROM runs ORDER BY id LIMIT 1")
	source := rand.Text()
	if isDerived {
		source = fmt.Sprint(started)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(source))), isDerived, err
}

// IsEmpty reports whether no record has taken effect in the index.
func (j *Journal) IsEmpty(ctx context.Context) (bool, error) {
	some, err := query(ctx, j, index.Column[string], "SELECT id FROM journal LIMIT 1")
	return len(some) == 0, err
}

// Adopt returns the name of the journal to obey, given all of a local archive's files.
// An index that knows of none takes the only one there is. It is "" if there is none at all.
func (j *Journal) Adopt(ctx context.Context, files []string) (string, error) {
	var name string
	isKnown, err := index.First(ctx, j.index, index.Into(&name), "SELECT archive FROM journal_head")
	if isKnown || err != nil {
		return name, err
	}
	name, isDerived, err := j.newName(ctx)
	if err != nil {
		return "", err
	}
	if !isDerived {
		if name, err = onlyArchive(files); name == "" {
			return "", err
		}
	}
	return name, index.Apply(ctx, j.index, index.Exec("INSERT INTO journal_head VALUES (1, $1, 0) ON CONFLICT DO NOTHING", name))
}

func onlyArchive(files []string) (string, error) {
	var names []string
	for _, file := range files {
		if name := ArchiveOf(file); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > 1 {
		return "", fmt.Errorf("%s has the journals of several archives (%s), and only one can say what is closed or blocked; "+
			"leave this archive's own there, move the others away, and add their files with sheaf import",
			filestore.StoredName(Folder), strings.Join(names, ", "))
	}
	return strings.Join(names, ""), nil
}

// isLost is the condition for a record that has taken effect, but is in no file that is indexed.
const isLost = "id NOT IN (SELECT id FROM records WHERE warc IN (SELECT id FROM warcs WHERE name LIKE '" + Folder + "/%'))"

// RewriteLost is for a rebuild that has met damaged or missing files. It writes their
// records again from the index. A log that lacks one no longer counts as recorded.
// The caller must hold the Lock.
func (j *Journal) RewriteLost(ctx context.Context) error {
	const isLog = "kind = '" + KindLog + "'"
	forget := index.Exec("UPDATE journal SET subject = 0 WHERE " + isLog + " AND subject IN (SELECT subject FROM journal WHERE " + isLog + " AND " + isLost + ")")
	if err := index.Apply(ctx, j.index, forget); err != nil {
		return err
	}
	lost, err := query(ctx, j, scanRecord, selectRecords+"NOT "+isLog+" AND "+isLost+" ORDER BY sequence")
	if len(lost) == 0 {
		return err
	}
	return j.Write(ctx, func(yield func(Record, error) bool) {
		for _, record := range lost {
			if !yield(record, nil) {
				return
			}
		}
	})
}
