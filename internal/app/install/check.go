package install

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/check"
	"skerry.dev/skerry/internal/fleet/registration"
)

// Checker returns the cluster as "skerry check" sees it.
func (c *Cluster) Checker(ctx context.Context, plan check.Plan) (check.Cluster, error) {
	installed, err := registration.ConnectionHub(ctx, c)
	if apierrors.IsForbidden(err) {
		return check.Cluster{}, fmt.Errorf("nothing was checked: use a kubeconfig with an administrator's rights: %w", err)
	}
	if err != nil {
		return check.Cluster{}, fmt.Errorf("nothing was checked: %w", err)
	}
	return c.checker(installed, plan), nil
}

// checker takes a nil ConnectionHub for a cluster without Skerry.
func (c *Cluster) checker(installed *fleetv1.ConnectionHub, plan check.Plan) check.Cluster {
	return check.Cluster{Client: c.Client, Dynamic: c.dynamic, Config: c.config, Installed: installed, Plan: plan}
}
