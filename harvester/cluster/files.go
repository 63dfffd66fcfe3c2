package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
)

// The store's folder for what only unfinished harvests need.
const queuesFolder = "queues/"

// shareGeoIP puts a round's GeoIP database, if it has one, where the workers find it.
func (c *Cluster) shareGeoIP(source string) (name string, _ error) {
	if source == "" {
		return "", nil
	}
	file, err := os.Open(source)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", err
	}
	name = fmt.Sprintf("%s%.16x.mmdb", queuesFolder, sum.Sum(nil))
	return name, c.db.Attempt(func(ctx context.Context) error {
		if _, err := c.store.Size(ctx, name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return c.store.Put(ctx, name, source)
	})
}

// cached returns the path of a stored file that never changes.
func (s *session) cached(name string) (string, error) {
	s.caching.Lock()
	defer s.caching.Unlock()
	file := filepath.Join(s.dir, path.Base(name))
	if _, err := os.Stat(file); err == nil {
		return file, nil
	}
	return file, s.cluster.db.Attempt(func(ctx context.Context) error { return writeFile(file, readStored(ctx, s.cluster.store, name)) })
}

func readStored(ctx context.Context, store archive.Store, name string) io.Reader {
	return io.NewSectionReader(filestore.OpenStored(ctx, store, name), 0, math.MaxInt64)
}

// writeFile leaves the whole file or none.
func writeFile(name string, content io.Reader) error {
	file, err := os.Create(name + ".part")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, content)
	if err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

// newCompressor is for queues and messages, of which a worker compresses many at once.
func newCompressor(to io.Writer) (*zstd.Encoder, error) {
	return zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<18))
}

func newDecompressor(from io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(from, zstd.WithDecoderConcurrency(1))
}

func (c *Cluster) downloadQueue(name, file string) error {
	return c.db.Attempt(func(ctx context.Context) error {
		decompressed, err := newDecompressor(readStored(ctx, c.store, name))
		if err != nil {
			return err
		}
		defer decompressed.Close()
		return writeFile(file, decompressed)
	})
}

func compressQueue(file, compressedFile string) error {
	queue, err := os.Open(file)
	if err != nil {
		return err
	}
	defer queue.Close()
	compressed, err := os.Create(compressedFile)
	if err != nil {
		return err
	}
	compressor, err := newCompressor(compressed)
	if err == nil {
		_, err = io.Copy(compressor, queue)
		err = cmp.Or(err, compressor.Close())
	}
	return cmp.Or(err, compressed.Close())
}
