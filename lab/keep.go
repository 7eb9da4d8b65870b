//go:build keep

// These imports keep two staging modules of Kubernetes in go.mod. Without them
// "go mod tidy" lets both fall back to v0.0.0, which does not exist.
package main

import (
	_ "k8s.io/cri-streaming/pkg/streaming"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
