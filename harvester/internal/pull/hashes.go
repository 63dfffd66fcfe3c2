package pull

import (
	"bytes"
	"crypto"
	_ "crypto/md5" // these register themselves with package crypto
	_ "crypto/sha1"
	_ "crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
)

// hashIn returns nil unless the list has that algorithm, in hexadecimal.
func hashIn(hashes, algorithm string) []byte {
	for hash := range strings.FieldsSeq(strings.ToLower(hashes)) {
		if text, found := strings.CutPrefix(hash, algorithm+":"); found {
			if digest, err := hex.DecodeString(text); err == nil {
				return digest
			}
		}
	}
	return nil
}

// checkHashes checks the strongest of ResourceSync's hashes that is given.
func checkHashes(hashes string, body io.Reader) error {
	for _, algorithm := range []crypto.Hash{crypto.SHA256, crypto.SHA1, crypto.MD5} {
		want := hashIn(hashes, strings.ToLower(algorithm.String()))
		if len(want) != algorithm.Size() {
			continue
		}
		hash := algorithm.New()
		if _, err := io.Copy(hash, body); err != nil {
			return err
		}
		if got := hash.Sum(nil); !bytes.Equal(got, want) {
			return fmt.Errorf("the bytes have %s %x, but the list says %x", algorithm, got, want)
		}
		return nil
	}
	return nil
}
