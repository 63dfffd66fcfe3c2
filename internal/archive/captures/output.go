package captures

import (
	"bufio"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// After so many bytes a file is synced in the background, so that a commit has little to wait for.
const syncAhead = 8 << 20

// An output is the open file under a warcFile. It measures each record as it is written.
type output struct {
	file     *os.File
	buffer   *bufio.Writer
	record   warc.Place // the one being written
	unsynced int

	// syncing guards syncErr, which is kept because the system reports a fault only once.
	syncing sync.Mutex
	syncErr error
}

func createOutput(path string) (*output, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	// The index will point to the file's name as well as to its bytes.
	if err := errors.Join(filestore.SyncDir(dir), filestore.SyncDir(filepath.Dir(dir))); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &output{file: file, buffer: bufio.NewWriterSize(file, 256<<10)}, nil
}

// Write adds to the current record.
func (o *output) Write(p []byte) (int, error) {
	n, err := o.buffer.Write(p)
	o.record.Length += int64(n)
	o.record.CRC = crc32.Update(o.record.CRC, crc32.IEEETable, p[:n])
	o.unsynced += n
	if o.unsynced >= syncAhead && o.syncing.TryLock() {
		o.unsynced = 0
		go o.syncAndUnlock() //nolint:errcheck // the next sync returns it
	}
	return n, err
}

// endRecord returns the place of what was written since its last call.
func (o *output) endRecord() warc.Place {
	place := o.record
	o.record = warc.Place{Offset: place.End()}
	return place
}

func (o *output) flush() error { return o.buffer.Flush() }

// sync makes what was flushed durable. It may be called beside Write.
func (o *output) sync() error {
	o.syncing.Lock()
	return o.syncAndUnlock()
}

func (o *output) syncAndUnlock() error {
	defer o.syncing.Unlock()
	if o.syncErr == nil {
		o.syncErr = o.file.Sync()
	}
	return o.syncErr
}

func (o *output) close() error { return o.file.Close() }
