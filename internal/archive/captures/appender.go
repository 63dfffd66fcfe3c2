package captures

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/commit"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// DefaultMaxWARCSize is the MaxWARCSize of a harvest that names none.
const DefaultMaxWARCSize = 1_000_000_000

// AppenderOptions describe the WARC files of a run.
type AppenderOptions struct {
	Run int64
	// Token ends the name of each file. It names the lock that the run holds.
	Token      string
	Collection string
	UserAgent  string
	// MaxSize is the size at which a file is full.
	MaxSize int64
}

// An Appender writes the WARC files of one run. It implements commit.Files, and
// may be shared between goroutines.
type Appender struct {
	warcs   filestore.LocalWARCs
	options AppenderOptions
	failure *commit.Failure

	// mu guards the rest.
	mu     sync.Mutex
	file   *warcFile // nil until the next capture
	opened int
	recent recentPayloads
}

// NewAppender creates no file before the first capture.
func NewAppender(warcs filestore.LocalWARCs, failure *commit.Failure, options AppenderOptions) *Appender {
	return &Appender{warcs: warcs, options: options, failure: failure}
}

// append writes c, as a revisit if original is not nil or a recent capture had the
// same payload. It returns the original that it used, and sees to c.Release.
func (a *Appender) append(c Capture, original *Entry) (*Entry, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if original == nil && c.mayRepeatAnyURL() {
		original = a.recent.find(c.Payload.SHA256)
	}
	err := c.checkPayload(original)
	if err == nil {
		err = a.failure.Record(a.openFile())
	}
	if err != nil {
		c.Release()
		return nil, err
	}
	records := c.records(original)
	if original == nil && c.mayBeRevisit() && c.Payload.Fetch != nil {
		response := records[1]
		a.recent.add(c.Payload.SHA256, &Entry{ID: response.ID(), URL: c.URL, Time: c.Time})
	}
	return original, a.failure.Record(a.file.add(records, c.Release))
}

func (a *Appender) openFile() (err error) {
	if err := a.failure.Err(); err != nil || a.file != nil {
		return err
	}
	now := time.Now().UTC()
	filename := fmt.Sprintf("sheaf-%s%03d-%05d-%s%s", now.Format("20060102150405"), now.Nanosecond()/1e6, a.opened, a.options.Token, filestore.WARCSuffix)
	row := fileRow{name: path.Join(folderOf(a.options.Collection), filename), collection: a.options.Collection}
	a.file, err = createWARC(a.warcs.Locate(row.name), row)
	if err != nil {
		return err
	}
	a.file.encoder.Spools = spool.NewPool(a.warcs.Folder.Locate(filestore.TempDir))
	a.opened++
	return a.file.begin(warcinfo(filename, a.options))
}

// IsFull implements commit.Files.
func (a *Appender) IsFull() (bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.file == nil || a.file.sizeAtMost() < a.options.MaxSize {
		return false, a.failure.Err()
	}
	if err := a.failure.Record(a.file.drainTo(0)); err != nil {
		return false, err
	}
	return a.file.row.size >= a.options.MaxSize, nil
}

// Seal implements commit.Files.
func (a *Appender) Seal(finish bool) (commit.Records, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent.rotate()
	if a.file == nil {
		return sealed{}, a.failure.Err()
	}
	s := sealed{file: a.file, finish: finish}
	err := a.failure.Record(a.file.drainTo(0))
	rows := a.file.takeRows()
	if err == nil && len(rows) > 0 {
		joinRequests(rows)
		s.changes = []index.Change{indexRecords(a.file.row, rows, a.options.Run)}
		err = a.failure.Record(a.file.out.flush())
	}
	if finish {
		a.file = nil
	}
	if finish && err == nil {
		// The next file may refer to this one's records, so they must be durable first.
		err = a.failure.Record(s.file.out.sync())
		s.changes = append(s.changes, s.file.stamp()...)
	}
	return s, err
}

// sealed implements commit.Records.
type sealed struct {
	file    *warcFile
	changes []index.Change
	finish  bool
}

func (s sealed) Sync() error {
	if len(s.changes) == 0 {
		return nil
	}
	return s.file.out.sync()
}

func (s sealed) Changes() []index.Change { return s.changes }

func (s sealed) Close(committed bool) error {
	if !s.finish {
		return nil
	}
	err := s.file.out.close()
	if err != nil || !committed {
		return err // recovery saves what it can of the file
	}
	return finishWARC(s.file.path)
}

// recentPayloads has the responses that a lookup in the index may have missed:
// those since the last commit began, and since the one before.
type recentPayloads struct {
	current, previous map[[sha256.Size]byte]*Entry
}

func (r *recentPayloads) find(sum [sha256.Size]byte) *Entry {
	return cmp.Or(r.current[sum], r.previous[sum])
}

func (r *recentPayloads) add(sum [sha256.Size]byte, e *Entry) {
	if r.current == nil {
		r.current = map[[sha256.Size]byte]*Entry{}
	}
	r.current[sum] = e
}

func (r *recentPayloads) rotate() {
	r.previous = r.current
	r.current = nil
}
