package tracker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// The answer for a file of largeFile bytes is taken to be that file if it has its
// length, its date and its first sampleSize bytes. So a slow origin need not send it.
const (
	largeFile  = 16 << 20
	sampleSize = 256 << 10
)

// A fileRead asks the site for a file, and reads no more of the answer than it must.
type fileRead struct {
	f     *follower
	known inventory.Entry
	look  *look
	need  Need
	// isUntouched says that the known entry has the digest of the file as it is now.
	isUntouched bool
	// distrustsSample follows a sample that was not the file's.
	distrustsSample bool

	// At most one of these takes the body.
	body   *digester
	room   *boundedSpool
	sample *sample
}

// run fills in what the look says of the answer, if that is public.
func (r *fileRead) run(ctx context.Context) (public bool, err error) {
	l := r.look
	l.head, err = r.f.site.Ask(ctx, l.Path, nil, r.chooseBody)
	if l.head.Proxied {
		r.f.files.proxied.Store(true)
	}
	switch {
	case r.body != nil:
		err = r.body.errOr(err)
	case r.sample != nil && r.sample.isFull():
		err = nil
	}
	if public, err := isPublic(l.head, err); !public {
		return false, err
	}
	l.ContentType = contentTypeOf(l.head.Header)
	l.Validator, l.Describers = l.head.Validator(), r.f.Describers(l.ContentType)
	switch {
	case r.body != nil:
		return true, r.takeBody()
	case r.sample != nil:
		return r.takeSample(ctx)
	}
	l.isOnDisk = true
	return true, nil
}

func (r *fileRead) chooseBody(head probe.Head) io.Writer {
	if r.need != NeedBytes && r.isUntouched && r.known.Validator != 0 && r.known.Validator == head.Validator() {
		return nil
	}
	if r.need != NeedBytes && !r.distrustsSample && r.isHeadOfLargeFile(head) {
		r.sample = &sample{}
		return r.sample
	}
	var content io.Writer
	if r.need != NeedHead && r.known.Size <= MaxSpooled {
		r.look.content = r.f.tracker.spools.New()
		r.room = &boundedSpool{spool: r.look.content, room: r.known.Size + spoolSlack}
		content = r.room
	}
	r.body = newDigester(content, r.look.Signature.Size+maxGrowth)
	return r.body
}

func (r *fileRead) isHeadOfLargeFile(head probe.Head) bool {
	file := r.look.Signature
	modified, err := http.ParseTime(head.Header.Get("Last-Modified"))
	hasOtherDate := err == nil && modified.Unix() != time.Unix(0, file.Modified).Unix()
	return file.Size >= largeFile && !hasOtherDate && head.Header.Get("Content-Length") == strconv.FormatInt(file.Size, 10)
}

func (r *fileRead) takeBody() error {
	if !r.body.isWhole(r.look.head) {
		return errUnsteady
	}
	if r.room != nil && r.room.room < 0 {
		r.look.close()
	}
	r.look.Size, r.look.SHA256 = r.body.size, r.body.sum()
	r.look.hashing = r.body.hashing
	return nil
}

func (r *fileRead) takeSample(ctx context.Context) (public bool, err error) {
	l := r.look
	if !r.isStartOfFile(r.sample.bytes) {
		r.sample, r.distrustsSample = nil, true
		return r.run(ctx)
	}
	if !r.isUntouched {
		if l.FileSHA256, err = r.f.digestFile(l.Path, l.Signature); err != nil {
			return false, err
		}
	}
	l.Size, l.SHA256, l.isOnDisk = l.Signature.Size, l.FileSHA256, true
	return true, nil
}

func (r *fileRead) isStartOfFile(sample []byte) bool {
	file, err := r.f.Root.Open(r.look.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, sampleSize))
	return err == nil && bytes.Equal(start, sample)
}

// A sample takes the beginning of an answer, and then ends it.
type sample struct{ bytes []byte }

var errSampled = errors.New("no more of this answer is needed")

func (s *sample) isFull() bool { return len(s.bytes) == sampleSize }

func (s *sample) Write(p []byte) (int, error) {
	s.bytes = append(s.bytes, p[:min(len(p), sampleSize-len(s.bytes))]...)
	if s.isFull() {
		return 0, errSampled
	}
	return len(p), nil
}

// A reader has made room for the listed size, which an answer may pass by this much.
const spoolSlack = 8 << 20

// A boundedSpool drops what it has no room for, so that the look can go on to stamp the change.
type boundedSpool struct {
	spool *spool.Spool
	room  int64
}

func (s *boundedSpool) Write(p []byte) (int, error) {
	s.room -= int64(len(p))
	if s.room < 0 {
		return len(p), nil
	}
	return s.spool.Write(p)
}
