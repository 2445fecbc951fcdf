package fleet

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
)

// The first byte of a stored value says what follows.
const (
	plain  = 0
	sealed = 1 // AES-256-GCM, with the nonce in front
)

var errOtherKey = errors.New(`it was stored under another redaction key; give every replica, and "toolpipe approve", the same "redactionKey"`)

func newCipher(redactionKey func() ([]byte, error)) (cipher.AEAD, error) {
	secret, err := redactionKey()
	if err != nil {
		return nil, fmt.Errorf("the redaction key cannot be kept: %w", err)
	}
	key, err := hkdf.Key(sha256.New, secret, nil, "toolpipe: stored values", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// seal ties a value to its place, so that it opens in no other row.
func (d *Database) seal(value []byte, place string) ([]byte, error) {
	aead, err := d.cipher()
	if err != nil {
		return nil, err
	}
	return aead.Seal([]byte{sealed}, nil, value, []byte(place)), nil
}

// sealIfSecret spares a fleet that redacts nothing the need of a key.
func (d *Database) sealIfSecret(value []byte, place string) ([]byte, error) {
	if d.holdsSecrets.Load() {
		return d.seal(value, place)
	}
	return append([]byte{plain}, value...), nil
}

func (d *Database) unseal(stored []byte, place string) ([]byte, error) {
	if len(stored) == 0 {
		return nil, errors.New("a stored value is damaged")
	}
	if stored[0] == plain {
		return stored[1:], nil
	}
	aead, err := d.cipher()
	if err != nil {
		return nil, err
	}
	value, err := aead.Open(nil, nil, stored[1:], []byte(place))
	if err != nil {
		return nil, errOtherKey
	}
	return value, nil
}
