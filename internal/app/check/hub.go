package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/overview"
	"skerry.dev/skerry/internal/fleet/registration"
)

// askHub is for an edge. It sends no credential, so a token stays unused.
func (c Cluster) askHub(ctx context.Context) (answer, error) {
	if c.Token != nil {
		return ask(ctx, rest.AnonymousClientConfig(c.Token.Config())), nil
	}
	hub := c.Installed.Spec.Hub
	secret := &corev1.Secret{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: fleetv1.SystemNamespace, Name: hub.CredentialsSecretRef.Name}, secret); err != nil {
		return answer{}, fmt.Errorf("reading the hub's CA: %w", err)
	}
	credential, err := registration.CredentialIn(secret)
	if err != nil {
		return answer{}, err
	}
	return ask(ctx, rest.AnonymousClientConfig(credential.Config(hub.Server))), nil
}

func (r *run) hubTCP(ctx context.Context) []Result {
	if !r.isEdge() {
		return []Result{r.publicAddress(ctx)}
	}
	hub, err := r.hub()
	if err != nil {
		return []Result{failed(HubTCP, err)}
	}
	if isRancherProxy(hub.server) {
		return []Result{rancherProxy("the hub's address")}
	}
	return []Result{judgeAnswer(hub)}
}

func judgeAnswer(hub answer) Result {
	if hub.err != nil {
		return warning(HubTCP, registration.Explain(hub.server, hub.err).Message,
			`open that TCP port to the edges, or give the hub's "skerry install" another --public-address and invite again`)
	}
	return ok(HubTCP, "%s answers this machine, with the hub's certificate", hub.server)
}

// publicAddress is for a hub.
func (r *run) publicAddress(ctx context.Context) Result {
	address := r.PublicAddress
	if r.Installed != nil {
		address = cmp.Or(address, r.Installed.Spec.PublicAddress)
	}
	if isRancherProxy(r.Config.Host) {
		return rancherProxy("your kubeconfig's address")
	}
	if isRancherProxy(address) {
		return rancherProxy("the public address")
	}
	if address == "" && isLocal(r.Config.Host) {
		return unchecked(HubTCP, "the hub has no public address, which it needs only for edges",
			`give "skerry check" and "skerry install" a --public-address`)
	}
	server, ca, err := registration.PublicEndpoint(ctx, r, r.Config, address)
	if fault, found := errors.AsType[registration.NotCoveredError](err); found {
		return warning(HubTCP, fault.Cause, fault.Cure)
	}
	if err != nil {
		return failed(HubTCP, err)
	}
	// A hub often cannot reach its own public address, and finding that out takes seconds.
	const cure = `run "skerry check" on an edge, with a token of "skerry invite"`
	if r.beforeInstalling {
		return unchecked(HubTCP, server+" was not dialled", cure)
	}
	hub := ask(ctx, rest.AnonymousClientConfig(registration.Token{Server: server, CA: ca}.Config()))
	if hub.err != nil {
		message := fmt.Sprintf("%s does not answer this machine, which may be behind the same NAT: %v", server, registration.StableError(hub.err))
		return unchecked(HubTCP, message, cure)
	}
	return judgeAnswer(hub)
}

func isLocal(server string) bool {
	address, err := url.Parse(server)
	return err == nil && registration.IsLocal(address.Hostname())
}

func isRancherProxy(server string) bool { return strings.Contains(server, "/k8s/clusters/") }

func rancherProxy(what string) Result {
	return warning(HubTCP, what+" is that of Rancher's proxy, which has its own certificate, and by default refuses the tokens that edges use",
		`run "skerry install --public-address" and "skerry invite" with a kubeconfig that names the API server itself, `+
			"such as the context of the cluster's authorized endpoint")
}

// noLinkYet is all that can be said before an edge has joined: WireGuard answers nobody but its peers.
var noLinkYet = unchecked(HubUDP, "the hub's UDP port answers only the gateways of joined edges, and none has reported yet",
	"open UDP 4500 to the hub's gateway node, and check again once an edge has joined")

// hubUDP goes by the tunnel's own probes.
func (r *run) hubUDP(ctx context.Context) []Result {
	if r.Installed == nil || r.beforeInstalling || r.joinsAnotherHub() {
		return []Result{noLinkYet}
	}
	// Of the workloads, none is needed.
	o, err := overview.Gather(ctx, r, fleetv1.SystemNamespace)
	if err != nil {
		return []Result{failed(HubUDP, err)}
	}
	if hub := r.Installed.Spec.Hub; hub != nil {
		o.Links = slices.DeleteFunc(o.Links, func(link fleetv1.Link) bool { return link.Cluster != hub.Name })
	}
	return judgeLinks(o)
}

// judgeLinks takes the links that have the hub at one end.
func judgeLinks(o *overview.Overview) []Result {
	if !o.Ready {
		return []Result{unchecked(HubUDP, "the links' reports may be old, as this cluster is not ready: "+o.Message, `run "skerry doctor"`)}
	}
	var results []Result
	for i, link := range o.Links {
		if fault := o.LinkFault(i); fault.Cause != "" {
			results = append(results, warning(HubUDP, "on the tunnel to "+link.Cluster+", "+fault.Cause, fault.Cure))
		}
	}
	at := slices.IndexFunc(o.Links, func(link fleetv1.Link) bool { return link.Connected })
	if at < 0 {
		return orElse(results, noLinkYet)
	}
	return orElse(results, ok(HubUDP, "probes through the tunnel to %s are answered", o.Links[at].Cluster))
}

func (r *run) joinsAnotherHub() bool {
	joined := r.Installed.Spec.Hub
	return r.Token != nil && (joined == nil || joined.ID != r.Token.HubID)
}
