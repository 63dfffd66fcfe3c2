package inventory

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"net/http"

	"github.com/sheaf-archive/sheaf/internal/bytesize"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// public interprets an answer, or the error that came instead. The error that
// it returns means "ask again later".
func (h Head) public(askErr error) (bool, error) {
	switch {
	case askErr != nil:
		return false, askErr
	case wait.Transient(h.Status):
		return false, fmt.Errorf("the site answered %d", h.Status)
	}
	return h.Status == http.StatusOK, nil
}

func (h Head) refusal() error {
	if h.Status == 0 {
		return errors.New("the site gives no answer for it")
	}
	return fmt.Errorf("the site answers %d %s", h.Status, http.StatusText(h.Status))
}

func (h Head) validator() uint64 {
	if h.Header.Get("Etag") == "" && h.Header.Get("Last-Modified") == "" {
		return 0
	}
	sum := fnv.New64a()
	for _, name := range []string{"Etag", "Last-Modified", "Content-Length", "Content-Encoding"} {
		_, _ = io.WriteString(sum, h.Header.Get(name)+"\n") // a hash cannot fail
	}
	return sum.Sum64()
}

// digester measures what passes through it. It keeps its error, because
// handlers often drop those of writing.
type digester struct {
	hash        hash.Hash
	also        io.Writer
	size, limit int64
	err         error
}

func newDigester(also io.Writer, limit int64) *digester {
	return &digester{hash: sha256.New(), also: also, limit: limit}
}

func (d *digester) Write(p []byte) (int, error) {
	if d.size += int64(len(p)); d.size > d.limit {
		d.err = fmt.Errorf("the answer does not end within %s", bytesize.Format(d.limit))
	}
	if d.err == nil && d.also != nil {
		_, d.err = d.also.Write(p)
	}
	if d.err != nil {
		return 0, d.err
	}
	return d.hash.Write(p)
}

func (d *digester) sum() [sha256.Size]byte { return [sha256.Size]byte(d.hash.Sum(nil)) }
