// Package backends is what a proxy's sidecar, the agent, the hub and the routers share about the servers behind a proxy:
// which ones a proxy lists, and how it asks a router for one.
package backends

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// iterations makes each guess at a weak secret cost tens of milliseconds, as a status shows the token's ID to whoever reads it.
const iterations = 100_000

// Token proves to a router that its sender has a namespace's forwarding secret. It is as secret as that.
type Token string

// NewToken is slow, so keep its result. An empty secret gives an empty token, which leads nowhere.
func NewToken(secret []byte, namespace string) (Token, error) {
	if len(secret) == 0 {
		return "", nil
	}
	key, err := pbkdf2.Key(sha256.New, string(secret), []byte("skerry backends of "+namespace), iterations, sha256.Size)
	if err != nil {
		return "", fmt.Errorf("deriving a token from the forwarding secret: %w", err)
	}
	return Token(hex.EncodeToString(key)), nil
}

// ID is what a forwardingID holds. The token cannot be had from it. That of an empty token is empty.
func (t Token) ID() string {
	if t == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(t))
	return hex.EncodeToString(sum[:sha256.Size/2])
}

// String keeps the token out of messages.
func (Token) String() string { return "(hidden)" }

// MarshalText keeps the token out of logs.
func (t Token) MarshalText() ([]byte, error) { return []byte(t.String()), nil }
