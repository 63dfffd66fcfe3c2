package warc

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"strings"

	"github.com/nlnwa/gowarc/v3"
)

// Digest labels a SHA-256 for a digest field.
func Digest(sum [sha256.Size]byte) string { return "sha256:" + hex.EncodeToString(sum[:]) }

// Sum undoes Digest. For a digest of another kind it returns zeros.
func Sum(digest string) (sum [sha256.Size]byte) {
	if decoded, err := hex.DecodeString(strings.TrimPrefix(digest, "sha256:")); err == nil && len(decoded) == len(sum) {
		copy(sum[:], decoded)
	}
	return sum
}

// DigestOf reads r to its end.
func DigestOf(r io.Reader) (digest string, size int64, err error) {
	hash := sha256.New()
	size, err = io.Copy(hash, r)
	return spell("sha256", hash.Sum(nil)), size, err
}

// SHA1Of is for payloads that came with no digest, since revisits by other
// programs refer to them by that one. It hashes what can be read.
func SHA1Of(r io.Reader) string { return digestBy("sha1", r) }

// SHA1While is SHA1Of for a payload that read is given first, to read as much of as it likes.
func SHA1While(r io.Reader, read func(io.Reader)) string {
	hash := newHash("sha1")
	read(io.TeeReader(r, hash))
	_, _ = io.Copy(hash, r) // as in digestBy
	return spell("sha1", hash.Sum(nil))
}

func digestBy(algorithm string, r io.Reader) string {
	hash := newHash(algorithm)
	_, _ = io.Copy(hash, r) // a part has another digest, which is the answer wanted
	return spell(algorithm, hash.Sum(nil))
}

func newHash(algorithm string) hash.Hash {
	switch algorithm {
	case "md5":
		return md5.New()
	case "sha1":
		return sha1.New()
	case "sha256":
		return sha256.New()
	case "sha512":
		return sha512.New()
	}
	return nil
}

func spell(algorithm string, sum []byte) string {
	if algorithm == "sha1" {
		return "sha1:" + base32.StdEncoding.EncodeToString(sum)
	}
	return algorithm + ":" + hex.EncodeToString(sum)
}

// NormalDigest respells a field so that equal digests compare equal: SHA-1 in
// base 32, others in hexadecimal. It returns "" for one that it cannot read.
func NormalDigest(field string) string {
	label, value, _ := strings.Cut(field, ":")
	if label == "sha256" && len(value) == 2*sha256.Size {
		return strings.ToLower(field)
	}
	algorithm := strings.ReplaceAll(strings.ToLower(label), "-", "")
	hash := newHash(algorithm)
	if hash == nil {
		return ""
	}
	value = strings.TrimRight(value, "=")
	fromBase32 := func(text string) ([]byte, error) {
		return base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(text))
	}
	for _, decode := range []func(string) ([]byte, error){hex.DecodeString, fromBase32, base64.RawStdEncoding.DecodeString, base64.RawURLEncoding.DecodeString} {
		if sum, err := decode(value); err == nil && len(sum) == hash.Size() {
			return spell(algorithm, sum)
		}
	}
	return ""
}

// Algorithm returns the label of a digest.
func Algorithm(digest string) string {
	label, _, _ := strings.Cut(digest, ":")
	return label
}

// ErrDigest means that a record's bytes are not those that it says it has.
var ErrDigest = errors.New("the record does not have the digest that it states")

// CheckDigest goes by the block's digest or, with none, the payload's, which
// writers take with chunk framing or without. stated is false if there is none
// to go by, as for the payload of a protocol that is unknown here.
func (r Record) CheckDigest() (stated bool, err error) {
	block, payload := NormalDigest(r.Fields.Get(gowarc.WarcBlockDigest)), NormalDigest(r.Fields.Get(gowarc.WarcPayloadDigest))
	kind := r.Fields.Get(gowarc.WarcType)
	isWhole := (kind == gowarc.Response.String() || kind == gowarc.Resource.String()) && !IsPartial(r.Fields)
	var matches bool
	switch {
	case kind == gowarc.Revisit.String():
		return false, nil // wget gives these the digest of another block
	case block != "":
		matches = digestBy(Algorithm(block), r.Open()) == block
	case payload != "" && isWhole:
		matches = r.hasPayloadDigest(payload)
		if !matches && !r.knowsPayload() {
			return false, nil
		}
	default:
		return false, nil
	}
	if !matches {
		return true, ErrDigest
	}
	return true, nil
}

// IsPartial reports whether a record has only the beginning of its content.
func IsPartial(fields *gowarc.WarcFields) bool {
	return fields.Has(gowarc.WarcTruncated) || fields.Has(gowarc.WarcSegmentNumber)
}

// IsOfNothing reports whether a normal digest is that of no bytes.
func IsOfNothing(digest string) bool {
	return digest == digestBy(Algorithm(digest), strings.NewReader(""))
}
