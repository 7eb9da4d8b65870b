package minecraft_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

// Process nodes make the pods of these specs, and never run them.
const (
	paperBackendSpec = `version: "1.21.4", type: PAPER, eula: true, configurationMode: SPIGOT_BUNGEECORD`
	bungeeProxySpec  = `version: latest, type: BUNGEECORD`
)

// policiesAdmit reads a namespace's NetworkPolicies as a network plugin would. The lab has none that does.
func policiesAdmit(
	t *testing.T, policies []networkingv1.NetworkPolicy, from, to *corev1.Pod, protocol corev1.Protocol, port int32,
) bool {
	matches := func(selector *metav1.LabelSelector, set labels.Set) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		Must(t, err)
		return parsed.Matches(set)
	}
	isSender := func(peer networkingv1.NetworkPolicyPeer) bool {
		inNamespace := from.Namespace == to.Namespace
		if peer.NamespaceSelector != nil {
			inNamespace = matches(peer.NamespaceSelector, labels.Set{corev1.LabelMetadataName: from.Namespace})
		}
		return inNamespace && (peer.PodSelector == nil || matches(peer.PodSelector, from.Labels))
	}
	isPort := func(p networkingv1.NetworkPolicyPort) bool {
		if *p.Protocol != protocol {
			return false
		}
		if p.Port == nil {
			return true
		}
		return p.Port.IntVal <= port && port <= ptr.Deref(p.EndPort, p.Port.IntVal)
	}
	isolated := false
	for _, policy := range policies {
		if !matches(&policy.Spec.PodSelector, to.Labels) {
			continue
		}
		isolated = true
		for _, rule := range policy.Spec.Ingress {
			admitsSender := len(rule.From) == 0 || slices.ContainsFunc(rule.From, isSender)
			admitsPort := len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, isPort)
			if admitsSender && admitsPort {
				return true
			}
		}
	}
	return !isolated
}

func TestRCONAndBackendsAdmitOnlyThoseWhoNeedThem(t *testing.T) {
	f := start(t)
	servers := []client.Object{
		f.putServer("plain", "{"+lobbyPod+"}"),
		f.putServer("proxy", "{"+bungeeProxySpec+"}"),
	}
	fleet := f.putFleet("{replicas: 3, template: {spec: {" + paperBackendSpec + "}}}")
	Eventually(t, func() error { return Equal(len(f.Pods(f.ns, nil)), 5) })
	plain := f.pod("plain")
	proxy := f.pod("proxy")
	Must(t, f.Read(plain))
	Must(t, f.Read(proxy))
	backend := &f.Pods(f.ns, client.MatchingLabels{minecraftv1.DeploymentLabel: "lobby"})[0]
	podIn := func(namespace string, own labels.Set) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: own}}
	}
	trustedLabels := labels.Set{minecraftv1.RoleLabel: "backup", "minecraft.skerry.dev/proxy": "true"}
	senders := map[string]*corev1.Pod{
		"agent":     f.SkerryPod("agent"),
		"router":    f.SkerryPod("router"),
		"proxy":     proxy,
		"neighbour": plain,
		"backup":    podIn(f.ns, labels.Set{minecraftv1.RoleLabel: "backup"}),
		"ownProxy":  podIn(f.ns, labels.Set{"minecraft.skerry.dev/proxy": "true"}),
		"impostor":  podIn("elsewhere", labels.Merge(proxy.Labels, trustedLabels)),
	}
	var policies networkingv1.NetworkPolicyList
	admitted := func(to *corev1.Pod, protocol corev1.Protocol, port int32, want string) error {
		Must(t, f.List(t.Context(), &policies, client.InNamespace(f.ns)))
		var got []string
		for name, from := range senders {
			if policiesAdmit(t, policies.Items, from, to, protocol, port) {
				got = append(got, name)
			}
		}
		slices.Sort(got)
		return Equal(fmt.Sprint(to.Name, port, got), fmt.Sprint(to.Name, port, []string{want}))
	}
	const (
		tcp    = corev1.ProtocolTCP
		udp    = corev1.ProtocolUDP
		anyone = "agent backup impostor neighbour ownProxy proxy router"
	)
	Eventually(t, func() error {
		return errors.Join(
			admitted(plain, tcp, 25575, "agent backup"),
			admitted(backend, tcp, 25575, "agent backup"),
			admitted(backend, tcp, 25565, "agent ownProxy proxy"),
			admitted(plain, tcp, 25565, anyone),
			admitted(proxy, tcp, 25565, anyone),
			admitted(backend, tcp, 8123, anyone),
			admitted(backend, udp, 24454, anyone),
			Equal(len(policies.Items), 2),
		)
	})

	t.Log("a user's own policy is opened only to what Skerry itself needs")
	f.ApplyYAML(`
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: own, namespace: %s}
spec: {podSelector: {matchLabels: {%s: lobby}}}`, f.ns, minecraftv1.DeploymentLabel)
	Eventually(t, func() error {
		return errors.Join(
			admitted(backend, tcp, 8123, ""),
			admitted(backend, udp, 24454, ""),
			admitted(backend, tcp, 25565, "agent"),
			admitted(backend, tcp, 25575, "agent backup"),
			admitted(plain, tcp, 8123, anyone),
			admitted(plain, tcp, 25575, "agent backup"),
		)
	})

	t.Log("Skerry's policies go with the games")
	f.Remove(servers...)
	f.Merge(fleet, `{"spec": {"replicas": 0}}`)
	Eventually(t, func() error {
		if err := f.List(t.Context(), &policies, client.InNamespace(f.ns)); err != nil {
			return err
		}
		return Equal(len(policies.Items), 1)
	})
}

func TestAPolicyThatIsEditedOrDeletedIsPutRight(t *testing.T) {
	f := start(t)
	f.putServer("backend", "{"+paperBackendSpec+"}")
	var policies networkingv1.NetworkPolicyList
	Eventually(t, func() error {
		Must(t, f.List(t.Context(), &policies, client.InNamespace(f.ns)))
		return Equal(len(policies.Items), 1)
	})
	policy := &policies.Items[0]
	closed := *policy.Spec.DeepCopy()
	isClosed := func() error { return Equal(policy.Spec, closed) }

	f.Merge(policy, `{"spec": {"ingress": [{}]}}`)
	f.Await(policy, isClosed)
	f.Remove(policy)
	f.Await(policy, isClosed)
}

func TestADefaultDenyPolicyLetsSkerryReachAMovesPod(t *testing.T) {
	f := start(t)
	// As on a move's target, there is no game's pod.
	f.putServer("plain", "{stopped: true, "+lobbyPod+"}")
	f.ApplyYAML(`
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny, namespace: %s}
spec: {podSelector: {}}`, f.ns)
	move := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: f.ns, Labels: labels.Set{minecraftv1.RoleLabel: "move"}}}
	Eventually(t, func() error {
		var policies networkingv1.NetworkPolicyList
		Must(t, f.List(t.Context(), &policies, client.InNamespace(f.ns)))
		admits := func(from *corev1.Pod, port int32) bool {
			return policiesAdmit(t, policies.Items, from, move, corev1.ProtocolTCP, port)
		}
		return errors.Join(
			Equal(admits(f.SkerryPod("agent"), 9586), true),
			Equal(admits(f.SkerryPod("router"), 9586), true),
			Equal(admits(f.SkerryPod("router"), 9587), false),
			Equal(admits(move, 9586), false),
		)
	})
}
