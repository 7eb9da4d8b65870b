package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/lab/internal/controlplane"
	"skerry.dev/skerry/lab/internal/realnode"
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// prepare adds the clusters that the lab does not have yet to its folder.
func (l *Lab) prepare(ctx context.Context, options upOptions) error {
	if _, err := findBinaries(); err != nil {
		return err
	}
	kubernetes, err := findKubernetes(options.Kubernetes)
	if err != nil {
		return err
	}
	options.Kubernetes = kubernetes

	known := len(l.Clusters)
	// Both run, so that the user hears of a wrong layout and of a wrong edge at once.
	layoutErr := l.setLayout(options)
	clustersErr := l.addClusters(ctx, options)
	if err := errors.Join(layoutErr, clustersErr); err != nil {
		return err
	}
	if l.Nodes == realNodes {
		if err := l.useNodeTools(); err != nil {
			return err
		}
		_, err := l.network()
		running := err == nil
		grows := len(l.Clusters) > known || len(options.load) > 0
		if running && grows {
			return errors.New(`real nodes get new edges and images only when they start: run "skerry-lab down" first`)
		}
	}

	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	if err := l.save(); err != nil {
		return err
	}
	return each(l.Clusters, (*Cluster).ensureCredentials)
}

// ensureCredentials gives the cluster its certificates, and the user a copy of its administrator's kubeconfig.
func (c *Cluster) ensureCredentials() error {
	if err := c.controlPlane().EnsurePKI(c.path(), c.Name); err != nil {
		return fmt.Errorf("making the certificates of %s: %w", c.Name, err)
	}
	admin, err := os.ReadFile(c.path(controlplane.AdminKubeconfig))
	if err != nil {
		return err
	}
	return writeFile(c.Kubeconfig, admin)
}

// findKubernetes returns the absolute path of a folder with a release's programs, or nothing if none is given.
func findKubernetes(folder string) (string, error) {
	if folder == "" {
		return "", nil
	}
	for _, program := range []string{controlplane.APIServer, controlplane.ControllerManager, controlplane.Scheduler} {
		if _, err := os.Stat(filepath.Join(folder, program)); err != nil {
			return "", fmt.Errorf("--kubernetes: %w", err)
		}
	}
	return filepath.Abs(folder)
}

// setLayout gives a new lab its layout, and refuses options that contradict an existing lab's.
func (l *Lab) setLayout(options upOptions) error {
	if err := options.Profile.Validate(); err != nil {
		return err
	}
	if len(l.Clusters) == 0 {
		l.Layout = options.newLayout()
		l.APIServerFlags = options.apiFlags
		l.Nodes = cmp.Or(options.Nodes, processNodes)
	}
	otherKubernetes := options.Kubernetes != "" && options.Kubernetes != l.Kubernetes
	otherFlags := len(options.apiFlags) > 0 && !slices.Equal(options.apiFlags, l.APIServerFlags)
	otherNodes := options.Nodes != "" && options.Nodes != l.Nodes
	otherNetwork := (options.DualStack && !l.DualStack) || (options.SameCIDRs && !l.SameCIDRs)
	otherProfile := options.Profile != "" && options.Profile != l.Profile
	otherHosts := (options.NetworkPolicies && !l.NetworkPolicies) || (options.KeepPorts && !l.KeepPorts)
	hasOwnHosts := l.Profile != "" || l.NetworkPolicies || l.KeepPorts
	needsRealNodes := l.DualStack || l.SameCIDRs || len(options.nodeCounts) > 0 || len(options.load) > 0

	const advice = "use another --dir, or delete that folder"
	switch {
	case otherKubernetes:
		return fmt.Errorf("the lab in %s was made with another --kubernetes: %s", l.dir, advice)
	case otherFlags:
		return fmt.Errorf("the lab in %s was made with another --api-server-flag: %s", l.dir, advice)
	case l.Nodes != processNodes && l.Nodes != realNodes:
		return fmt.Errorf("--nodes %s is not known: use process or real", l.Nodes)
	case otherProfile || otherHosts:
		return fmt.Errorf("the lab in %s was made with other --profile, --network-policies or --keep-ports: %s", l.dir, advice)
	case l.Nodes == processNodes && hasOwnHosts:
		return errors.New("--profile, --network-policies and --keep-ports need --nodes real")
	case otherNodes || otherNetwork:
		return fmt.Errorf("the lab in %s was made with other --nodes, --dual-stack or --same-cidrs: %s", l.dir, advice)
	case l.Nodes == processNodes && needsRealNodes:
		return errors.New("--dual-stack, --same-cidrs, --node-count and --load need --nodes real")
	}
	return nil
}

// newLayout adds what the profile brings, except where a flag has declined it.
func (o upOptions) newLayout() Layout {
	layout := o.Layout
	if layout.Profile == realnode.K3s {
		layout.SameCIDRs = !o.distinctCIDRs
		layout.NetworkPolicies = !o.noNetworkPolicies
	}
	return layout
}

func (l *Lab) addClusters(ctx context.Context, options upOptions) error {
	edges := options.edges
	if edges == nil && len(l.Clusters) == 0 {
		edges = []string{"edge-1", "edge-2"}
	}
	hubNodes := 0
	if l.Profile == realnode.Cloud {
		hubNodes = realnode.CloudNodes
	}
	l.ensureCluster(ctx, hubName, hubNodes)
	for _, name := range edges {
		if !validEdgeName(name) {
			return fmt.Errorf("%q cannot be an edge's name: use a DNS label (lower-case letters, digits and hyphens) other than %s and %s",
				name, hubName, realnode.Client)
		}
		l.ensureCluster(ctx, name, options.nodeCounts[name])
	}
	for name, count := range options.nodeCounts {
		if !l.validNodeCount(name, count) {
			return fmt.Errorf("--node-count %s=%d: it is for a new edge of the lab, with 1 to %d nodes", name, count, realnode.MaxNodes)
		}
	}
	if len(l.Clusters) > realnode.MaxSites {
		return fmt.Errorf("a lab has at most %d clusters", realnode.MaxSites)
	}
	return nil
}

// ensureCluster adds a cluster, unless the lab has one of that name.
func (l *Lab) ensureCluster(ctx context.Context, name string, nodeCount int) {
	if _, err := l.cluster(name); err == nil {
		return
	}
	router := netip.AddrPortFrom(loopback, uint16(minecraftv1.DefaultPort+len(l.Clusters)))
	c := &Cluster{
		Name:      name,
		APIServer: l.freeAddress(ctx),
		Router:    router.String(),
		NodeCount: nodeCount,
	}
	l.adopt(c)
	l.Clusters = append(l.Clusters, c)
}

func validEdgeName(name string) bool {
	reserved := name == hubName || name == realnode.Client
	return !reserved && len(validation.IsDNS1123Label(name)) == 0
}

// validNodeCount says whether the lab has an edge of that name with that many nodes, within the address plan.
func (l *Lab) validNodeCount(name string, count int) bool {
	c, err := l.cluster(name)
	if err != nil || name == hubName {
		return false
	}
	inRange := count >= 1 && count <= realnode.MaxNodes
	return inRange && count == max(c.NodeCount, 1)
}

// freeAddress picks a port below those that the kernel hands out, so that it is still free after a stop.
func (l *Lab) freeAddress(ctx context.Context) netip.AddrPort {
	const (
		firstPort = 10000
		portCount = 15000
		tries     = 100
	)
	var address netip.AddrPort
	for range tries {
		address = netip.AddrPortFrom(loopback, uint16(firstPort+rand.IntN(portCount)))
		assigned := slices.ContainsFunc(l.Clusters, func(c *Cluster) bool { return c.APIServer == address })
		if !assigned && canListen(ctx, address) {
			break
		}
	}
	return address
}

func canListen(ctx context.Context, address netip.AddrPort) bool {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address.String())
	if err != nil {
		return false
	}
	return listener.Close() == nil
}
