package oldtls

import (
	"crypto/ecdh"
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"math/big"
	"slices"

	"golang.org/x/crypto/cryptobyte"
)

// These bound the work that a server can ask for.
const (
	maxModulusBits  = 16384
	maxExponentBits = 64
)

var errUnusableKey = errors.New("tls: the server's key cannot be used")

// An agreement is the premaster secret, and the ClientKeyExchange that conveys it.
type agreement struct{ premaster, message []byte }

func (h *handshake) agreeOnKey(certificates, parameters cryptobyte.String) (agreed agreement, _ error) {
	key, err := h.inspectChain(certificates)
	if err != nil {
		return agreed, err
	}
	if h.suite.exchange == exchangeRSA {
		return agreeByRSA(key)
	}
	agreed, err = agreeByECDHE(&parameters)
	// The signature follows the parameters. In TLS 1.2 it begins with its hash.
	const hashSHA1 = 2
	if err == nil && h.conn.version == tls.VersionTLS12 && len(parameters) > 0 && parameters[0] == hashSHA1 {
		h.note("a handshake signed with SHA-1")
	}
	return agreed, err
}

// agreeByRSA pads and encrypts as in PKCS #1 v1.5, since crypto/rsa refuses short keys.
func agreeByRSA(key *rsaKey) (agreement, error) {
	if key == nil || key.modulus.BitLen() > maxModulusBits || key.exponent.BitLen() > maxExponentBits {
		return agreement{}, errUnusableKey
	}
	const minPadding = 8
	size := (key.modulus.BitLen() + 7) / 8
	paddingSize := size - secretSize - 3
	if paddingSize < minPadding {
		return agreement{}, errUnusableKey
	}
	padding := randomBytes(paddingSize)
	for i := range padding {
		padding[i] = max(padding[i], 1)
	}
	premaster := randomBytes(secretSize)
	binary.BigEndian.PutUint16(premaster, tls.VersionTLS12)

	number := new(big.Int).SetBytes(slices.Concat([]byte{0, 2}, padding, []byte{0}, premaster))
	encrypted := number.Exp(number, key.exponent, key.modulus).FillBytes(make([]byte, size))
	return agreement{premaster, vector16(encrypted)}, nil
}

func agreeByECDHE(parameters *cryptobyte.String) (agreement, error) {
	const namedCurve = 3
	var form uint8
	var id uint16
	var point cryptobyte.String
	if !parameters.ReadUint8(&form) || form != namedCurve || !parameters.ReadUint16(&id) || !parameters.ReadUint8LengthPrefixed(&point) {
		return agreement{}, errMalformed
	}
	curves := map[tls.CurveID]ecdh.Curve{tls.X25519: ecdh.X25519(), tls.CurveP256: ecdh.P256(), tls.CurveP384: ecdh.P384(), tls.CurveP521: ecdh.P521()}
	curve, offered := curves[tls.CurveID(id)]
	if !offered {
		return agreement{}, errUnusableKey
	}
	theirs, err := curve.NewPublicKey(point)
	if err != nil {
		return agreement{}, err
	}
	ours, err := curve.GenerateKey(rand.Reader)
	if err != nil {
		return agreement{}, err
	}
	premaster, err := ours.ECDH(theirs)
	return agreement{premaster, vector8(ours.PublicKey().Bytes())}, err
}
