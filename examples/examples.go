// Package examples holds the manifests that the manual refers to.
package examples

import _ "embed"

// Lobby is the fleet that the lab starts with.
//
//go:embed lobby.yaml
var Lobby []byte

// Pool and PublicRouter put a lab's edges on its internet.
var (
	//go:embed pool.yaml
	Pool []byte
	//go:embed public-router.yaml
	PublicRouter []byte
)
