package oldtls

import (
	"crypto"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/hmac"
	"crypto/rc4"
	"crypto/tls"
	"slices"
)

type keyExchange int

const (
	exchangeECDHE keyExchange = iota
	exchangeRSA
)

type cipherKind int

const (
	aesGCM cipherKind = iota
	aesCBC
	tripleDES
	streamRC4
)

type suite struct {
	id       uint16
	exchange keyExchange
	cipher   cipherKind
	keySize  int
	// hash is that of the MAC or, with GCM, of the PRF.
	hash crypto.Hash
}

// suites are in the order of preference.
var suites = []suite{
	{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, exchangeECDHE, aesGCM, 16, crypto.SHA256},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, exchangeECDHE, aesGCM, 16, crypto.SHA256},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, exchangeECDHE, aesGCM, 32, crypto.SHA384},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, exchangeECDHE, aesGCM, 32, crypto.SHA384},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, exchangeECDHE, aesCBC, 16, crypto.SHA1},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, exchangeECDHE, aesCBC, 16, crypto.SHA1},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA, exchangeECDHE, aesCBC, 32, crypto.SHA1},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA, exchangeECDHE, aesCBC, 32, crypto.SHA1},
	{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, exchangeRSA, aesGCM, 16, crypto.SHA256},
	{tls.TLS_RSA_WITH_AES_256_GCM_SHA384, exchangeRSA, aesGCM, 32, crypto.SHA384},
	{tls.TLS_RSA_WITH_AES_128_CBC_SHA, exchangeRSA, aesCBC, 16, crypto.SHA1},
	{tls.TLS_RSA_WITH_AES_256_CBC_SHA, exchangeRSA, aesCBC, 32, crypto.SHA1},
	{tls.TLS_RSA_WITH_3DES_EDE_CBC_SHA, exchangeRSA, tripleDES, 24, crypto.SHA1},
	{tls.TLS_RSA_WITH_RC4_128_SHA, exchangeRSA, streamRC4, 16, crypto.SHA1},
}

func (s suite) macSize() int {
	if s.cipher == aesGCM {
		return 0
	}
	return s.hash.Size()
}

func (s suite) ivSize() int {
	return [...]int{aesGCM: 4, aesCBC: aes.BlockSize, tripleDES: des.BlockSize, streamRC4: 0}[s.cipher]
}

func (s suite) keyBlockSize() int { return 2 * (s.macSize() + s.keySize + s.ivSize()) }

// A side is the sender of records.
type side int

const (
	client side = iota
	server
)

// protect takes a side's keys from the key block (RFC 5246, section 6.3).
func (s suite) protect(sender side, keyBlock []byte) (protection, error) {
	take := func(size int) []byte {
		own := keyBlock[int(sender)*size:][:size]
		keyBlock = keyBlock[2*size:]
		return own
	}
	mac := hmac.New(s.hash.New, take(s.macSize()))
	key := take(s.keySize)
	iv := take(s.ivSize())

	if s.cipher == streamRC4 {
		stream, err := rc4.NewCipher(key)
		return streamProtection{stream, mac}, err
	}
	newBlock := aes.NewCipher
	if s.cipher == tripleDES {
		newBlock = des.NewTripleDESCipher
	}
	block, err := newBlock(key)
	switch {
	case err != nil:
		return nil, err
	case s.cipher == aesGCM:
		aead, err := cipher.NewGCM(block)
		return gcmProtection{aead, slices.Clone(iv)}, err
	case sender == client:
		return cbcProtection{cipher.NewCBCEncrypter(block, iv), mac}, nil
	}
	return cbcProtection{cipher.NewCBCDecrypter(block, iv), mac}, nil
}
