package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/logging"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/scheme"
)

// hubLag is how long the hub's router and gateway may go on sending players after they were told not to.
const hubLag = 2 * time.Second

// closeTunnelToPlayers has the hub send no new players. Failing to reach it is no error, as it may be gone for good.
func (d *drain) closeTunnelToPlayers(ctx context.Context) error {
	public, err := d.publicPods(ctx)
	if err != nil {
		return err
	}
	d.progress.Step("Telling the hub to send no new players")
	if err := d.tellHub(ctx, public); err != nil {
		d.progress.Step("  That failed (%v), so new players may still come", err)
		return nil
	}
	if !d.hasTunnel {
		return nil
	}
	select {
	case <-ctx.Done():
	case <-time.After(hubLag):
	}
	return nil
}

// tellHub closes both the hub's router and its public addresses, and tries the second even if the first fails.
func (d *drain) tellHub(ctx context.Context, public publicPods) error {
	ctx, cancel := context.WithTimeout(ctx, registration.RequestTimeout)
	defer cancel()
	name := d.hub.Spec.InstanceName
	if onHub(d.hub) {
		return errors.Join(d.closeLinks(ctx), stopForwarding(ctx, d, name, public.addresses))
	}
	joined := d.hub.Spec.Hub
	credential, err := d.storedCredential(ctx, joined.CredentialsSecretRef.Name)
	if err != nil {
		return err
	}
	hubConfig := credential.Config(joined.Server)
	hubClient, err := logging.NewClient(hubConfig, client.Options{Scheme: scheme.Scheme, Mapper: scheme.Mapper(&apinetv1.Forwarding{})})
	if err != nil {
		return err
	}
	return errors.Join(reportNoWorkloads(ctx, hubConfig, name), stopForwarding(ctx, hubClient, name, public.addresses))
}

// reportNoWorkloads leaves the routers in the edge's report, as this very command may reach the edge's API through them.
func reportNoWorkloads(ctx context.Context, hubConfig *rest.Config, edge string) error {
	lease, err := registration.ReadLease(ctx, hubConfig, edge)
	if err != nil {
		return err
	}
	var report edgereport.Report
	_ = json.Unmarshal([]byte(lease.Annotations[fleetv1.EdgeReportAnnotation]), &report) // An edge may have made no report.
	report.Workloads = nil
	report.Backends = nil
	if err := registration.Annotate(ctx, hubConfig, edge, map[string]string{fleetv1.EdgeReportAnnotation: report.Encode()}); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Took the workloads out of the edge's report", "edge", edge)
	return nil
}

// stopForwarding takes the TCP ports that lead to these pods out of a member's Forwardings. Open connections stay.
func stopForwarding(ctx context.Context, hubClient client.Client, member string, pods sets.Set[apinetv1.IP]) error {
	if len(pods) == 0 {
		return nil
	}
	var forwardings apinetv1.ForwardingList
	if err := hubClient.List(ctx, &forwardings, client.InNamespace(member)); err != nil {
		return fmt.Errorf("listing the Forwardings: %w", err)
	}
	for _, forwarding := range forwardings.Items {
		var err error
		closed, leadsOn := withoutPods(forwarding.Spec, pods)
		if leadsOn {
			err = patch.Merge(ctx, hubClient, &forwarding, func() { forwarding.Spec = closed })
		} else {
			// The schema refuses one that leads nowhere. The address stays held, and so its TCP connections stay open.
			err = hubClient.Delete(ctx, &forwarding)
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("closing the Forwarding %s: %w", forwarding.Name, err)
		}
	}
	return nil
}

// withoutPods also says whether the spec still leads anywhere.
func withoutPods(original apinetv1.ForwardingSpec, pods sets.Set[apinetv1.IP]) (closed apinetv1.ForwardingSpec, leadsOn bool) {
	spec, sources := original.DeepCopy().Split()
	removePortsTo(&spec, pods)
	leadsOn = spec.Target != "" || len(spec.Ports) > 0 || len(spec.Blocks) > 0
	return spec.Restrict(sources), leadsOn
}

// removePortsTo keeps UDP ports, as their flows would end with them. Geyser's takes no new ones.
func removePortsTo(spec *apinetv1.ForwardingSpec, pods sets.Set[apinetv1.IP]) {
	toGeyser := func(backend apinetv1.Backend) bool {
		return pods.Has(backend.IP) && backend.Port == minecraftv1.DefaultBedrockPort
	}
	for i, port := range spec.Ports {
		if port.Protocol == corev1.ProtocolUDP && slices.ContainsFunc(port.Backends, toGeyser) {
			draining := slices.Concat(port.Backends, port.Draining)
			spec.Ports[i] = apinetv1.ForwardedPort{Port: port.Port, Draining: draining[:min(len(draining), apinetv1.MaxBackends)]}
		}
	}
	spec.Ports = slices.DeleteFunc(spec.Ports, func(port apinetv1.ForwardedPort) bool {
		toPlayers := slices.ContainsFunc(port.Backends, func(backend apinetv1.Backend) bool { return pods.Has(backend.IP) })
		return toPlayers && port.Protocol != corev1.ProtocolUDP
	})
	if pods.Has(spec.Target) {
		spec.Target = ""
	}
}

const closedLink = "closed to new players, as the tunnel is being removed"

// closeLinks has the hub's router send no new players to edges. The hub is stopped, and rewrites the status when it starts.
func (d *drain) closeLinks(ctx context.Context) error {
	var instances fleetv1.PhysicalInstanceList
	if err := d.listIfServed(ctx, &instances); err != nil {
		return err
	}
	for _, instance := range instances.Items {
		if instance.Status.Tunnel == nil || !instance.Status.Tunnel.Connected {
			continue
		}
		err := patch.Status(ctx, d, &instance, func() {
			instance.Status.Tunnel.Connected = false
			instance.Status.Tunnel.Message = closedLink
		})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("closing the link to %s: %w", instance.Name, err)
		}
		log.FromContext(ctx).Info("Closed a link to new players", "edge", instance.Name)
	}
	return nil
}
