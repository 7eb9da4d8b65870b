package stream

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	errWrongKey = errors.New("the other end does not have the expected key")
	errNoKey    = errors.New("this end has no key for the stream")
)

// Key is the private key of one end of a stream. The zero Key is none.
type Key struct{ private ed25519.PrivateKey }

// NewKey makes a random key.
func NewKey() Key {
	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed) // It never fails.
	return Key{private: ed25519.NewKeyFromSeed(seed)}
}

// ParseKey reads what Private wrote.
func ParseKey(text string) (Key, error) {
	seed, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(seed) != ed25519.SeedSize {
		return Key{}, fmt.Errorf("a stream's key has to be %d bytes in base64", ed25519.SeedSize)
	}
	return Key{private: ed25519.NewKeyFromSeed(seed)}, nil
}

// Private returns the key as text, for a Secret.
func (k Key) Private() string {
	if k.private == nil {
		return ""
	}
	return base64.StdEncoding.EncodeToString(k.private.Seed())
}

// Public returns what the other end knows this one by, for a spec or a status.
func (k Key) Public() string {
	if k.private == nil {
		return ""
	}
	return base64.StdEncoding.EncodeToString(k.private.Public().(ed25519.PublicKey))
}

// String keeps the private key out of logs.
func (k Key) String() string { return k.Public() }

// tlsConfig suits either end. It takes the peers' keys and no other, whatever else their certificates say.
func (k Key) tlsConfig(peers ...string) (*tls.Config, error) {
	if k.private == nil {
		return nil, errNoKey
	}
	blank := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, blank, blank, k.private.Public(), k.private)
	if err != nil {
		return nil, fmt.Errorf("making a certificate: %w", err)
	}
	checkKey := func(state tls.ConnectionState) error {
		peer := peerOf(state)
		if peer == "" || !slices.Contains(peers, peer) {
			return errWrongKey
		}
		return nil
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: k.private}},
		ClientAuth:   tls.RequireAnyClientCert,
		// TLS still proves that the peer holds its certificate's key, and checkKey takes the place of an authority.
		InsecureSkipVerify:     true,
		VerifyConnection:       checkKey,
		SessionTicketsDisabled: true,
	}, nil
}

// peerOf returns the other end's public key, or nothing if that is of another kind.
func peerOf(state tls.ConnectionState) string {
	if len(state.PeerCertificates) == 0 {
		return ""
	}
	public, _ := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
	return base64.StdEncoding.EncodeToString(public)
}
