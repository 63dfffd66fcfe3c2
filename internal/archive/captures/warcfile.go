package captures

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// A warcFile is a file that is being written. It compresses small captures side by
// side, and keeps them in order. It is for one goroutine at a time.
type warcFile struct {
	row    fileRow
	path   string // once it is finished
	infoID string
	out    *output

	encoder     warc.Encoder
	buffers     sync.Pool
	compressing []*compression
	// rows are of the records that are in the file, but not yet in the index.
	rows []recordRow
}

func createWARC(path string, row fileRow) (*warcFile, error) {
	out, err := createOutput(path + filestore.OpenSuffix)
	if err != nil {
		return nil, err
	}
	return &warcFile{row: row, path: path, out: out}, nil
}

// begin writes the file's warcinfo record.
func (f *warcFile) begin(info warc.Record) error {
	f.infoID = info.ID()
	return f.writeDirectly([]warc.Record{info})
}

// add appends the records of one capture, and calls release when it has read them.
func (f *warcFile) add(records []warc.Record, release func()) error {
	job := &compression{records: records, done: make(chan struct{})}
	for _, r := range records {
		r.Set(gowarc.WarcWarcinfoID, f.infoID)
		job.size += r.Block.Size()
	}
	if job.size >= warc.Large {
		// The encoder compresses it in parallel blocks, straight into the file.
		defer release()
		if err := f.drainTo(0); err != nil {
			return err
		}
		return f.writeDirectly(records)
	}
	job.members, _ = f.buffers.Get().(*bytes.Buffer)
	if job.members == nil {
		job.members = new(bytes.Buffer)
	}
	f.compressing = append(f.compressing, job)
	go func() {
		defer close(job.done)
		defer release()
		job.err = job.run(&f.encoder)
	}()
	return f.drainTo(min(4*runtime.GOMAXPROCS(0), 16))
}

// drainTo appends compressed captures, in order, until only so many are left.
func (f *warcFile) drainTo(left int) (err error) {
	for len(f.compressing) > left {
		job := f.compressing[0]
		f.compressing = f.compressing[1:]
		<-job.done
		err = errors.Join(err, job.err)
		for i := 0; i < len(job.rows) && err == nil; i++ {
			_, err = f.out.Write(job.members.Next(job.lengths[i]))
			f.endRecord(job.rows[i])
		}
		job.members.Reset()
		f.buffers.Put(job.members)
	}
	return err
}

func (f *warcFile) writeDirectly(records []warc.Record) error {
	for _, r := range records {
		if err := f.encoder.Encode(f.out, r); err != nil {
			return err
		}
		f.endRecord(measuredRowOf(r.Fields, r.Open()))
	}
	return nil
}

func (f *warcFile) endRecord(row recordRow) {
	row.place = f.out.endRecord()
	f.row.size = row.place.End()
	f.rows = append(f.rows, row)
}

func (f *warcFile) takeRows() []recordRow {
	rows := f.rows
	f.rows = nil
	return rows
}

// stamp is for a file that is complete. Without one, a file is only checked more closely.
func (f *warcFile) stamp() []index.Change {
	info, err := f.out.file.Stat()
	if err != nil {
		return nil
	}
	return []index.Change{stampFile(f.row.name, info.Size(), info.ModTime().UnixNano())}
}

// sizeAtMost estimates the size after drainTo(0), without waiting.
func (f *warcFile) sizeAtMost() int64 {
	size := f.row.size
	for _, job := range f.compressing {
		size += job.size + 1024 // headers, and bytes that do not compress
	}
	return size
}

// A compression is one capture that a goroutine is compressing.
type compression struct {
	records []warc.Record
	size    int64
	done    chan struct{}

	// The results, which may be read once done is closed.
	members *bytes.Buffer
	lengths []int
	rows    []recordRow
	err     error
}

func (c *compression) run(encoder *warc.Encoder) error {
	c.members.Grow(int(c.size) + 4<<10) // what is large is seldom compressible
	for _, r := range c.records {
		before := c.members.Len()
		if err := encoder.Encode(c.members, r); err != nil {
			return err
		}
		c.lengths = append(c.lengths, c.members.Len()-before)
		c.rows = append(c.rows, measuredRowOf(r.Fields, r.Open()))
	}
	return nil
}

// finishWARC gives a synced and indexed file its final name.
func finishWARC(path string) error {
	if err := os.Rename(path+filestore.OpenSuffix, path); err != nil {
		return err
	}
	return filestore.SyncDir(filepath.Dir(path))
}
