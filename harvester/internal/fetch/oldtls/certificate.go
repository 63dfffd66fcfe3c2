package oldtls

import (
	"crypto/x509"
	"fmt"
	"math/big"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// crypto/tls refuses RSA keys outside these sizes.
const (
	minSoundKeyBits = 1024
	maxSoundKeyBits = 8192
)

type rsaKey struct{ modulus, exponent *big.Int }

// inspectChain notes the faults of a Certificate message. It returns the server's
// key if that is an RSA key, and otherwise nil.
func (h *handshake) inspectChain(message cryptobyte.String) (key *rsaKey, _ error) {
	var chain cryptobyte.String
	if !message.ReadUint24LengthPrefixed(&chain) {
		return nil, errMalformed
	}
	for isLeaf := true; !chain.Empty(); isLeaf = false {
		var certificate cryptobyte.String
		if !chain.ReadUint24LengthPrefixed(&certificate) {
			return nil, errMalformed
		}
		if isLeaf {
			key = findRSAKey(certificate)
		}
		if _, err := x509.ParseCertificate(certificate); err != nil {
			h.note(err.Error())
			break
		}
	}
	if key != nil {
		if bits := key.modulus.BitLen(); bits < minSoundKeyBits || bits > maxSoundKeyBits {
			h.note(fmt.Sprintf("a %d-bit key", bits))
		}
	}
	return key, nil
}

// findRSAKey steps to the key without reading the fields before it, which crypto/x509 may refuse.
func findRSAKey(certificate cryptobyte.String) *rsaKey {
	var outer, signed, skipped cryptobyte.String
	if !certificate.ReadASN1(&outer, asn1.SEQUENCE) || !outer.ReadASN1(&signed, asn1.SEQUENCE) ||
		!signed.SkipOptionalASN1(asn1.Tag(0).Constructed().ContextSpecific()) {
		return nil
	}
	const fieldsBeforeKey = 5 // serial number, signature algorithm, issuer, validity, subject
	for range fieldsBeforeKey {
		if !signed.ReadAnyASN1(&skipped, new(asn1.Tag)) {
			return nil
		}
	}
	var info, numbers, modulus, exponent cryptobyte.String
	var encoded []byte
	if !signed.ReadASN1(&info, asn1.SEQUENCE) || !info.SkipASN1(asn1.SEQUENCE) || !info.ReadASN1BitStringAsBytes(&encoded) {
		return nil
	}
	key := cryptobyte.String(encoded)
	if !key.ReadASN1(&numbers, asn1.SEQUENCE) || !numbers.ReadASN1(&modulus, asn1.INTEGER) || !numbers.ReadASN1(&exponent, asn1.INTEGER) {
		return nil
	}
	return &rsaKey{new(big.Int).SetBytes(modulus), new(big.Int).SetBytes(exponent)}
}
