// Package digest holds the plugins that give a resource's checksums.
package digest

import (
	"context"
	"crypto"
	_ "crypto/md5" // these register themselves with package crypto
	_ "crypto/sha1"
	_ "crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"time"

	"github.com/sheaf-archive/sheaf/plugins"
)

// Plugin gives one digest, in lower-case hexadecimal.
type Plugin struct{ Hash crypto.Hash }

// A pass is one read of a resource, for all the digests that are wanted.
type pass struct {
	hashes map[crypto.Hash]*timedHash
	// reader is the plugin in whose run it was made.
	reader crypto.Hash
}

type timedHash struct {
	hash hash.Hash
	took time.Duration
}

func (Plugin) Version() string { return "1" }

func (p Plugin) Describe(_ context.Context, r *plugins.Resource) (plugins.Output, error) {
	if p.Hash == crypto.SHA256 { // which was taken as the resource was read
		r.Charge(r.SHA256Time)
		return plugins.Output{Text: hex.EncodeToString(r.SHA256[:])}, nil
	}
	shared, err := plugins.Once(r, func() (*pass, error) { return p.readOnce(r) })
	if err != nil {
		return plugins.Output{}, err
	}
	// Once has charged for the read and for the reader's hash.
	own := shared.hashes[p.Hash]
	r.Charge(own.took - shared.hashes[shared.reader].took)
	return plugins.Output{Text: hex.EncodeToString(own.hash.Sum(nil))}, nil
}

func (p Plugin) readOnce(r *plugins.Resource) (*pass, error) {
	shared := &pass{hashes: map[crypto.Hash]*timedHash{p.Hash: {hash: p.Hash.New()}}, reader: p.Hash}
	for _, peer := range r.Peers() {
		if other, ok := peer.(Plugin); ok && other.Hash != crypto.SHA256 && shared.hashes[other.Hash] == nil {
			shared.hashes[other.Hash] = &timedHash{hash: other.Hash.New()}
		}
	}
	_, err := io.CopyBuffer(feeder{shared, r}, r.Open(), make([]byte, min(r.Size+1, 8<<10)))
	return shared, err
}

// A feeder gives bytes to every hash of a pass, and times each.
type feeder struct {
	pass     *pass
	resource *plugins.Resource
}

func (f feeder) Write(p []byte) (int, error) {
	for kind, h := range f.pass.hashes {
		began := time.Now()
		h.hash.Write(p)
		took := time.Since(began)
		h.took += took
		if kind != f.pass.reader {
			f.resource.Charge(-took)
		}
	}
	return len(p), nil
}
