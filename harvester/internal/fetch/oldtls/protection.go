package oldtls

import (
	"bytes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"hash"
	"slices"
)

var errBadRecord = errors.New("tls: a record fails its integrity check")

// A protection encrypts the records of one direction (RFC 5246, section 6.2.3).
type protection interface {
	seal(record recordContext, plaintext []byte) []byte
	// open may overwrite the ciphertext.
	open(record recordContext, ciphertext []byte) ([]byte, error)
}

// recordContext is what a record's integrity check covers beside its content.
type recordContext struct {
	sequence uint64
	kind     recordType
	version  uint16
}

func (r recordContext) encode(length int) []byte {
	out := binary.BigEndian.AppendUint64(nil, r.sequence)
	out = append(out, byte(r.kind))
	out = binary.BigEndian.AppendUint16(out, r.version)
	return binary.BigEndian.AppendUint16(out, uint16(length))
}

func (r recordContext) sign(mac hash.Hash, content []byte) []byte {
	mac.Reset()
	mac.Write(r.encode(len(content)))
	mac.Write(content)
	return mac.Sum(nil)
}

// verify returns content without the MAC at its end.
func (r recordContext) verify(mac hash.Hash, signed []byte) ([]byte, error) {
	length := len(signed) - mac.Size()
	if length < 0 || !hmac.Equal(signed[length:], r.sign(mac, signed[:length])) {
		return nil, errBadRecord
	}
	return signed[:length], nil
}

type gcmProtection struct {
	aead cipher.AEAD
	salt []byte
}

const explicitNonceSize = 8

func (g gcmProtection) seal(record recordContext, plaintext []byte) []byte {
	explicit := binary.BigEndian.AppendUint64(nil, record.sequence)
	return g.aead.Seal(explicit, slices.Concat(g.salt, explicit), plaintext, record.encode(len(plaintext)))
}

func (g gcmProtection) open(record recordContext, ciphertext []byte) ([]byte, error) {
	length := len(ciphertext) - explicitNonceSize - g.aead.Overhead()
	if length < 0 {
		return nil, errBadRecord
	}
	explicit, sealed := ciphertext[:explicitNonceSize], ciphertext[explicitNonceSize:]
	plaintext, err := g.aead.Open(sealed[:0], slices.Concat(g.salt, explicit), sealed, record.encode(length))
	if err != nil {
		return nil, errBadRecord
	}
	return plaintext, nil
}

// cbcProtection chains all records. From TLS 1.1 on, a random first block makes each
// independent of the one before.
type cbcProtection struct {
	mode cipher.BlockMode
	mac  hash.Hash
}

func (c cbcProtection) randomPrefixSize(record recordContext) int {
	if record.version == tls.VersionTLS10 {
		return 0
	}
	return c.mode.BlockSize()
}

func (c cbcProtection) seal(record recordContext, plaintext []byte) []byte {
	out := slices.Concat(randomBytes(c.randomPrefixSize(record)), plaintext, record.sign(c.mac, plaintext))
	padding := c.mode.BlockSize() - len(out)%c.mode.BlockSize()
	out = append(out, bytes.Repeat([]byte{byte(padding - 1)}, padding)...)
	c.mode.CryptBlocks(out, out)
	return out
}

func (c cbcProtection) open(record recordContext, ciphertext []byte) ([]byte, error) {
	if len(ciphertext) == 0 || len(ciphertext)%c.mode.BlockSize() != 0 {
		return nil, errBadRecord
	}
	c.mode.CryptBlocks(ciphertext, ciphertext)
	start := c.randomPrefixSize(record)
	end := len(ciphertext) - 1 - int(ciphertext[len(ciphertext)-1])
	if end < start {
		return nil, errBadRecord
	}
	return record.verify(c.mac, ciphertext[start:end])
}

type streamProtection struct {
	stream cipher.Stream
	mac    hash.Hash
}

func (s streamProtection) seal(record recordContext, plaintext []byte) []byte {
	out := slices.Concat(plaintext, record.sign(s.mac, plaintext))
	s.stream.XORKeyStream(out, out)
	return out
}

func (s streamProtection) open(record recordContext, ciphertext []byte) ([]byte, error) {
	s.stream.XORKeyStream(ciphertext, ciphertext)
	return record.verify(s.mac, ciphertext)
}

func randomBytes(n int) []byte {
	out := make([]byte, n)
	_, _ = rand.Read(out) // it cannot fail
	return out
}
