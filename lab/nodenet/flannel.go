package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/flannel-io/flannel/pkg/backend"
	_ "github.com/flannel-io/flannel/pkg/backend/vxlan" // It registers itself.
	"github.com/flannel-io/flannel/pkg/ipmatch"
	"github.com/flannel-io/flannel/pkg/lease"
	"github.com/flannel-io/flannel/pkg/subnet"
	"github.com/flannel-io/flannel/pkg/subnet/kube"
	"github.com/flannel-io/flannel/pkg/trafficmngr/iptables"
	"github.com/spf13/cobra"
)

const (
	annotationPrefix = "flannel.alpha.coreos.com"
	// ruleCheckSeconds is how often flannel looks for its iptables rules.
	ruleCheckSeconds = 60
)

type flannelOptions struct {
	device     string
	configFile string
	subnetFile string
}

func flannelCommand(self *node) *cobra.Command {
	var options flannelOptions
	cmd := &cobra.Command{
		Use:   "flannel",
		Short: "Connect the nodes' pods over VXLAN",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return self.runFlannel(cmd.Context(), options) },
	}
	cmd.Flags().StringVar(&options.device, "device", "", "the device that leads to the other nodes")
	cmd.Flags().StringVar(&options.configFile, "config", "", "flannel's network configuration")
	cmd.Flags().StringVar(&options.subnetFile, "subnet-file", "", "a file to write once the network is up")
	return cmd
}

func (n *node) runFlannel(ctx context.Context, options flannelOptions) error {
	const setNodeCondition = false
	subnets, err := kube.NewSubnetManager(ctx, "", n.kubeconfig, annotationPrefix, options.configFile, setNodeCondition)
	if err != nil {
		return fmt.Errorf("watching the nodes: %w", err)
	}
	config, err := subnets.GetNetworkConfig(ctx)
	if err != nil {
		return fmt.Errorf("reading %s: %w", options.configFile, err)
	}
	network, err := registerNetwork(ctx, subnets, config, options.device)
	if err != nil {
		return err
	}
	own := network.Lease()
	if err := keepRules(ctx, config, own); err != nil {
		return fmt.Errorf("writing the iptables rules: %w", err)
	}
	const masquerades = true
	if err := subnets.HandleSubnetFile(options.subnetFile, config, masquerades, own.Subnet, own.IPv6Subnet, network.MTU()); err != nil {
		return fmt.Errorf("writing %s: %w", options.subnetFile, err)
	}
	network.Run(ctx)
	return nil
}

// registerNetwork makes the VXLAN devices, and announces them in the Node's annotations.
func registerNetwork(ctx context.Context, subnets subnet.Manager, config *subnet.Config, device string) (backend.Network, error) {
	families, err := ipmatch.GetIPFamily(config.EnableIPv4, config.EnableIPv6)
	if err != nil {
		return nil, fmt.Errorf("choosing the address families: %w", err)
	}
	uplink, err := ipmatch.LookupExtIface(device, "", "", families, ipmatch.PublicIPOpts{})
	if err != nil {
		return nil, fmt.Errorf("finding the addresses of %s: %w", device, err)
	}
	overlay, err := backend.NewManager(ctx, subnets, uplink).GetBackend(config.BackendType)
	if err != nil {
		return nil, fmt.Errorf("finding the backend %s: %w", config.BackendType, err)
	}
	network, err := overlay.RegisterNetwork(ctx, &sync.WaitGroup{}, config)
	if err != nil {
		return nil, fmt.Errorf("registering the network: %w", err)
	}
	return network, nil
}

// keepRules has the pods' traffic forwarded, and masqueraded where it leaves the cluster.
func keepRules(ctx context.Context, config *subnet.Config, own *lease.Lease) error {
	rules := &iptables.IPTablesManager{}
	if err := rules.Init(ctx); err != nil {
		return err
	}
	rules.SetupAndEnsureForwardRules(ctx, config.Network, config.IPv6Network, ruleCheckSeconds)

	// Flannel also asks for the ranges of its last run. A lab's never change.
	const keepPorts = false
	return rules.SetupAndEnsureMasqRules(ctx,
		config.Network, own.Subnet, config.Network,
		config.IPv6Network, own.IPv6Subnet, config.IPv6Network,
		own, ruleCheckSeconds, keepPorts)
}
