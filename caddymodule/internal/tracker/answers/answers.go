// Package answers keeps the last answer for each page, so that a harvest can
// send the page without asking the backend again.
//
// Nothing here is synced. Whoever reads a body checks it against its digest, and
// an answer that is lost or damaged only costs a request.
package answers

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/varying"
)

// Answer is all of a kept answer but its body.
type Answer struct {
	Header   http.Header `json:"header"`
	Received time.Time   `json:"received"`
	// Digest is the body's SHA-256, in hexadecimal.
	Digest  string         `json:"sha256"`
	Varying []varying.Part `json:"varying,omitempty"`
	// AnyName says that a made-up name beside the page also got 200.
	AnyName bool `json:"any_name,omitempty"`
}

// Store is a folder with a file for each page: an Answer in JSON, and then the body.
type Store struct{ Dir string }

func (s Store) fileOf(path string) string {
	sum := sha256.Sum256([]byte(path))
	name := hex.EncodeToString(sum[:16])
	return filepath.Join(s.Dir, name[:2], name[2:])
}

// Put replaces a page's answer in one step.
func (s Store) Put(path string, answer Answer, body io.Reader) error {
	name := s.fileOf(path)
	head, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(name), "new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, io.MultiReader(bytes.NewReader(head), body))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

// Kept is an open answer. Its Body must be read before Close.
type Kept struct {
	Answer
	Body *io.SectionReader

	file *os.File
}

// Close releases the file.
func (k *Kept) Close() { _ = k.file.Close() } // it was only read

// Open returns the answer for a page if its body has the given digest, and else nil.
func (s Store) Open(path string, digest [sha256.Size]byte) *Kept {
	file, err := os.Open(s.fileOf(path))
	if err != nil {
		return nil
	}
	kept, decoder := &Kept{file: file}, json.NewDecoder(file)
	info, err := file.Stat()
	if err != nil || decoder.Decode(&kept.Answer) != nil || kept.Digest != hex.EncodeToString(digest[:]) {
		kept.Close()
		return nil
	}
	kept.Body = io.NewSectionReader(file, decoder.InputOffset(), info.Size()-decoder.InputOffset())
	return kept
}

// Remove drops a page's answer, if there is one.
func (s Store) Remove(path string) error {
	if err := os.Remove(s.fileOf(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
