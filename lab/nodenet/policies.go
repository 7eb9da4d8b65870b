package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cloudnativelabs/kube-router/v2/pkg/controllers/netpol"
	"github.com/cloudnativelabs/kube-router/v2/pkg/healthcheck"
	"github.com/cloudnativelabs/kube-router/v2/pkg/options"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func policiesCommand(self *node) *cobra.Command {
	config := options.NewKubeRouterConfig()
	cmd := &cobra.Command{
		Use:   "policies",
		Short: "Enforce NetworkPolicies with iptables and ipset",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return self.enforcePolicies(cmd.Context(), config) },
	}
	cmd.Flags().StringSliceVar(&config.ClusterIPCIDRs, "service-ranges", nil, "the Services' IPv4 range, and then any IPv6 range")
	return cmd
}

func (n *node) enforcePolicies(ctx context.Context, config *options.KubeRouterConfig) error {
	config.EnableIPv4 = true
	config.EnableIPv6 = len(config.ClusterIPCIDRs) > 1
	restConfig, err := clientcmd.BuildConfigFromFlags("", n.kubeconfig)
	if err != nil {
		return fmt.Errorf("loading the kubeconfig: %w", err)
	}
	clients, err := kubernetes.NewForConfig(restConfig)
	if err != nil {
		return fmt.Errorf("making a client: %w", err)
	}
	if err := n.waitForAddresses(ctx, clients); err != nil {
		return fmt.Errorf("waiting for the node's addresses: %w", err)
	}
	controller, err := newPolicyController(ctx, clients, config)
	if err != nil {
		return err
	}

	// The controller blocks until each of its heartbeats is read.
	heartbeats := make(chan *healthcheck.ControllerHeartbeat)
	go func() {
		for {
			<-heartbeats
		}
	}()
	var running sync.WaitGroup
	running.Add(1)
	controller.Run(heartbeats, ctx.Done(), &running)
	return nil
}

// waitForAddresses waits for the kubelet's first report, as the controller knows its node's pods by their host's address.
func (n *node) waitForAddresses(ctx context.Context, clients kubernetes.Interface) error {
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		stored, err := clients.CoreV1().Nodes().Get(ctx, n.name, metav1.GetOptions{})
		return err == nil && len(stored.Status.Addresses) > 0, nil
	})
}

// newPolicyController returns a controller whose caches are filled.
func newPolicyController(
	ctx context.Context, clients kubernetes.Interface, config *options.KubeRouterConfig,
) (*netpol.NetworkPolicyController, error) {
	factory := informers.NewSharedInformerFactory(clients, 0)
	pods := factory.Core().V1().Pods().Informer()
	namespaces := factory.Core().V1().Namespaces().Informer()
	policies := factory.Networking().V1().NetworkPolicies().Informer()
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())

	tables, _, err := netpol.NewIPTablesHandlers(config)
	if err != nil {
		return nil, fmt.Errorf("finding iptables and ipset: %w", err)
	}
	sets, err := newIPSetHandlers(config.EnableIPv6)
	if err != nil {
		return nil, err
	}
	controller, err := netpol.NewNetworkPolicyController(clients, config, pods, policies, namespaces, &sync.Mutex{}, tables, sets)
	if err != nil {
		return nil, fmt.Errorf("making the policy controller: %w", err)
	}
	handlers := map[cache.SharedIndexInformer]cache.ResourceEventHandler{
		pods:       controller.PodEventHandler,
		namespaces: controller.NamespaceEventHandler,
		policies:   controller.NetworkPolicyEventHandler,
	}
	for informer, handler := range handlers {
		if _, err := informer.AddEventHandler(handler); err != nil {
			return nil, fmt.Errorf("watching for changes: %w", err)
		}
	}
	return controller, nil
}
