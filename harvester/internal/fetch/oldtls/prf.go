package oldtls

import (
	"crypto"
	"crypto/hmac"
	_ "crypto/md5" // these register the hashes that the suites name
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"crypto/subtle"
	"crypto/tls"
	"slices"
)

// A prf is the pseudorandom function that derives keys, as the hashes that it combines.
type prf []crypto.Hash

func prfFor(version uint16, s suite) prf {
	switch {
	case version < tls.VersionTLS12:
		return prf{crypto.MD5, crypto.SHA1}
	case s.hash == crypto.SHA384:
		return prf{crypto.SHA384}
	}
	return prf{crypto.SHA256}
}

// derive follows section 5 of RFC 5246 or, with two hashes, of RFC 2246.
func (p prf) derive(secret []byte, label string, seed []byte, size int) []byte {
	seed = slices.Concat([]byte(label), seed)
	if len(p) == 1 {
		return expand(p[0], secret, seed, size)
	}
	half := (len(secret) + 1) / 2
	out := expand(p[0], secret[:half], seed, size)
	subtle.XORBytes(out, out, expand(p[1], secret[len(secret)-half:], seed, size))
	return out
}

// digest hashes the handshake's messages for Finished.
func (p prf) digest(transcript []byte) (sum []byte) {
	for _, algorithm := range p {
		hash := algorithm.New()
		hash.Write(transcript)
		sum = hash.Sum(sum)
	}
	return sum
}

// expand is the standard's P_hash.
func expand(algorithm crypto.Hash, secret, seed []byte, size int) (out []byte) {
	mac := hmac.New(algorithm.New, secret)
	for chained := seed; len(out) < size; {
		mac.Reset()
		mac.Write(chained)
		chained = mac.Sum(nil)
		mac.Reset()
		mac.Write(chained)
		mac.Write(seed)
		out = mac.Sum(out)
	}
	return out[:size]
}
