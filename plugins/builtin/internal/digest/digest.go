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

	"github.com/sheaf-archive/sheaf/plugins"
)

// Plugin gives one digest, in lower-case hexadecimal.
type Plugin struct{ Hash crypto.Hash }

type sums map[crypto.Hash]hash.Hash

func (Plugin) Version() string { return "1" }

func (p Plugin) Describe(_ context.Context, r *plugins.Resource) (plugins.Output, error) {
	if p.Hash == crypto.SHA256 { // which was taken as the resource was read
		return plugins.Output{Text: hex.EncodeToString(r.SHA256[:])}, nil
	}
	all, err := plugins.Once(r, func() (sums, error) { return readOnce(r, append([]plugins.Plugin{p}, r.Peers()...)) })
	if err != nil {
		return plugins.Output{}, err
	}
	return plugins.Output{Text: hex.EncodeToString(all[p.Hash].Sum(nil))}, nil
}

// readOnce takes the digests of all these plugins in one pass.
func readOnce(r *plugins.Resource, wanted []plugins.Plugin) (sums, error) {
	all := sums{}
	var writers []io.Writer
	for _, peer := range wanted {
		if p, ok := peer.(Plugin); ok && p.Hash != crypto.SHA256 && all[p.Hash] == nil {
			all[p.Hash] = p.Hash.New()
			writers = append(writers, all[p.Hash])
		}
	}
	_, err := io.CopyBuffer(io.MultiWriter(writers...), r.Open(), make([]byte, min(r.Size+1, 8<<10)))
	return all, err
}
