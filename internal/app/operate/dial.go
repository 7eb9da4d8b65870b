// Package operate is the user's side of the commands on a server: it opens their streams, and makes their edits.
package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/podport"
	"skerry.dev/skerry/internal/minecraft/stream"
)

// Dialer opens the stream of a command that is listening.
type Dialer struct {
	// Reader and Config reach the cluster that has the command, with the user's rights.
	Reader client.Reader
	Config *rest.Config
	// Key is the one whose public part is the command's spec.clientKey.
	Key stream.Key
	// Router, if set, is the only address to try. Without a port, it has the game's usual one.
	Router string
}

// Hello is what a command's stream asks a router for.
func Hello(listening *minecraftv1.MinecraftCommand) stream.Hello {
	return stream.Hello{
		Cluster:   listening.Status.Cluster,
		Namespace: listening.Namespace,
		ID:        cmp.Or(listening.Status.Copy, listening.Name),
	}
}

// Dial tries the routers in the command's status, and then a port-forward to the cluster's router, which lasts until ctx ends.
func (d Dialer) Dial(ctx context.Context, listening *minecraftv1.MinecraftCommand) (net.Conn, error) {
	if d.Router != "" {
		return d.dial(ctx, listening, withPort(d.Router))
	}
	conn, directErr := d.dial(ctx, listening, listening.Status.Routers...)
	if directErr == nil {
		return conn, nil
	}
	address, err := d.forwardToRouter(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w; give the router's address with --router, as a port-forward to it has failed too: %w", directErr, err)
	}
	return d.dial(ctx, listening, address)
}

func (d Dialer) dial(ctx context.Context, listening *minecraftv1.MinecraftCommand, addresses ...string) (net.Conn, error) {
	return stream.Dial(ctx, addresses, Hello(listening), d.Key, listening.Status.Key)
}

func withPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(address, fmt.Sprint(minecraftv1.DefaultPort))
}

func (d Dialer) forwardToRouter(ctx context.Context) (string, error) {
	var pods corev1.PodList
	routers := client.MatchingLabels(manifests.Labels("router"))
	if err := d.Reader.List(ctx, &pods, client.InNamespace(fleetv1.SystemNamespace), routers); err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		if status.PodReady(&pod) && pod.DeletionTimestamp == nil {
			return podport.Forward(ctx, d.Config, &pod, minecraftv1.DefaultPort)
		}
	}
	return "", errors.New("no pod of the router is ready")
}
