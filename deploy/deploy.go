// Package deploy holds the generated CRDs and roles that "skerry install" and "skerry join" apply.
package deploy

import (
	"embed"
)

// Files holds Skerry's CRDs in crds, Open Cluster Management's in crds/ocm, the Multi-Cluster Services API's
// in crds/mcs, and the roles in rbac.
//
//go:embed crds rbac
var Files embed.FS
