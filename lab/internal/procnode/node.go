// Package procnode is a Kubernetes node that runs pods of known images as local processes.
package procnode

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-base/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// Image is what stands in for a container image.
type Image struct {
	// Entrypoint is the program and its first arguments.
	Entrypoint []string
	// HostVariable names the variable that makes the program listen on the pod's address alone.
	HostVariable string
}

// Node is one node. Set its fields before Run.
type Node struct {
	Name string
	// Dir is the cluster's folder.
	Dir    string
	Config *rest.Config
	// Images are keyed by the last part of the repository's name.
	Images map[string]Image

	client kubernetes.Interface
	// network is a part of 127.0.0.0/8 that no other node on the machine has.
	network netip.Prefix

	mu      sync.Mutex
	pods    map[types.UID]*podRunner
	lastIP  netip.Addr
	runners sync.WaitGroup
}

// Run runs the node's pods until ctx ends, and then stops them. It calls started once it has taken them all up.
func (n *Node) Run(ctx context.Context, started func() error) (err error) {
	if n.client, err = kubernetes.NewForConfig(n.Config); err != nil {
		return err
	}
	claim, err := n.claimNetwork(ctx)
	if err != nil {
		return err
	}
	defer claim.Close()
	logs, err := n.serveLogs(ctx)
	if err != nil {
		return err
	}
	if err := n.register(ctx, logs); err != nil {
		return fmt.Errorf("registering the node: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer n.runners.Wait()
	n.pods = map[types.UID]*podRunner{}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(n.client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, fields.OneTermEqualSelector("spec.nodeName", n.Name)),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(obj any) { n.sync(ctx, obj, false) },
			UpdateFunc: func(_, obj any) { n.sync(ctx, obj, false) },
			DeleteFunc: func(obj any) { n.sync(ctx, obj, true) },
		},
	})
	n.runners.Go(func() { informer.RunWithContext(ctx) })
	defer stop()
	if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		if err := started(); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

// claimNetwork takes a /16 by listening on its first address, so the claim ends with the process.
// Doing that on the game's port also proves that pods will be able to.
func (n *Node) claimNetwork(ctx context.Context) (claim net.Listener, err error) {
	const first, count = 16, 224
	for _, i := range rand.Perm(count) {
		n.lastIP = netip.AddrFrom4([4]byte{127, byte(first + i), 0, 1})
		if claim, err = (&net.ListenConfig{}).Listen(ctx, "tcp", netip.AddrPortFrom(n.lastIP, minecraftv1.DefaultPort).String()); err == nil {
			n.network, err = n.lastIP.Prefix(16)
			return claim, err
		}
	}
	return nil, fmt.Errorf("pods need port %d on loopback addresses, and another program has it on all of them: stop that program (%w)", minecraftv1.DefaultPort, err)
}

func (n *Node) address() netip.Addr { return n.network.Addr().Next() }

// nextIP goes round the network, so that an address is used again as late as possible.
func (n *Node) nextIP() netip.Addr {
	for {
		if n.lastIP = n.lastIP.Next(); !n.network.Contains(n.lastIP) {
			n.lastIP = n.address().Next()
		}
		if !slices.ContainsFunc(slices.Collect(maps.Values(n.pods)), func(p *podRunner) bool { return p.ip == n.lastIP }) {
			return n.lastIP
		}
	}
}

func (n *Node) register(ctx context.Context, kubeletPort int32) error {
	nodes := n.client.CoreV1().Nodes()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: map[string]string{
		corev1.LabelHostname: n.Name, corev1.LabelOSStable: runtime.GOOS, corev1.LabelArchStable: runtime.GOARCH,
	}}}
	if _, err := nodes.Create(ctx, node, metav1.CreateOptions{}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	// Nothing enforces requests here, so there is room for any.
	room := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("1000"), corev1.ResourceMemory: resource.MustParse("1Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"), corev1.ResourcePods: resource.MustParse("5000"),
	}
	node.Status = corev1.NodeStatus{
		Capacity: room, Allocatable: room,
		Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "ProcessNodeReady", LastTransitionTime: metav1.Now()}},
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: n.address().String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
		NodeInfo:        corev1.NodeSystemInfo{KubeletVersion: version.Get().GitVersion, OperatingSystem: runtime.GOOS, Architecture: runtime.GOARCH},
	}
	_, err := nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}

func (n *Node) sync(ctx context.Context, obj any, gone bool) {
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = tombstone.Obj
	}
	pod, _ := obj.(*corev1.Pod)
	n.mu.Lock()
	defer n.mu.Unlock()
	runner := n.pods[pod.UID]
	if runner == nil && !gone {
		runner = newPodRunner(n, pod, n.nextIP())
		n.pods[pod.UID] = runner
		n.runners.Go(func() { runner.run(ctx) })
	}
	switch {
	case runner == nil:
	case gone:
		runner.terminate(0)
		delete(n.pods, pod.UID)
	case pod.DeletionTimestamp != nil:
		runner.terminate(time.Until(pod.DeletionTimestamp.Time))
	}
}

// ReadyPod returns the address of a ready pod with the given labels.
func (n *Node) ReadyPod(namespace string, selector labels.Selector) (netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, runner := range n.pods {
		if runner.pod.Namespace == namespace && selector.Matches(labels.Set(runner.pod.Labels)) && runner.serving() {
			return runner.ip, nil
		}
	}
	return netip.Addr{}, errors.New("no such pod is ready")
}
