//go:build keep

// This import keeps a staging module of Kubernetes in go.mod. Without it
// "go mod tidy" lets it fall back to v0.0.0, which does not exist.
package main

import (
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
