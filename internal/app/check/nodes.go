package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	subv1 "skerry.dev/skerry/api/submariner/v1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/tunnel/contract"
	"skerry.dev/skerry/internal/tunnel/engine"
	"skerry.dev/skerry/internal/tunnel/hostnet"
)

// namedNodes bounds the names in one message.
const namedNodes = 5

var checkOfObstacle = map[string]string{
	contract.InFirewall: Firewall,
	contract.InMarks:    Marks,
	contract.InServices: NetworkPlugin,
}

// ThisNode checks the machine that it runs on. mark is the default if it is unset.
func ThisNode(mark hostnet.Mark) []Result {
	return sorted(withFineNodes(resultsOf("", hostnet.Obstacles(mark)), "this machine"))
}

func resultsOf(node string, obstacles []contract.Obstacle) []Result {
	var results []Result
	for _, obstacle := range obstacles {
		// A later release's gateway may know more kinds.
		result := warning(cmp.Or(checkOfObstacle[obstacle.Kind], NetworkPlugin), obstacle.Cause, obstacle.Cure)
		result.Node = node
		if obstacle.Unreadable {
			result.Status = Unchecked
		}
		results = append(results, result)
	}
	return results
}

// withFineNodes adds a result for each check of the nodes that has none.
func withFineNodes(results []Result, where string) []Result {
	for _, fine := range []Result{
		ok(Firewall, "no firewall on %s ends in a refusal that the gateway cannot open", where),
		ok(Marks, "no other routing rule on %s uses the gateway's mark", where),
	} {
		if !slices.ContainsFunc(results, func(r Result) bool { return r.Check == fine.Check }) {
			results = append(results, fine)
		}
	}
	return results
}

// nodeReports gives what the running gateways have found. No other part of Skerry sees a node's rules.
func (r *run) nodeReports(ctx context.Context) []Result {
	results, silent, err := r.readReports(ctx)
	if err != nil {
		return []Result{failed(Firewall, err), failed(Marks, err)}
	}
	if len(silent) > 0 {
		const cure = `run "skerry check --this-node" there as root, or check again once this version's gateway runs`
		message := "no running gateway reports on " + abridge(silent)
		results = append(results, unchecked(Firewall, message, cure), unchecked(Marks, message, cure))
	}
	cilium, err := r.cilium()
	if err != nil {
		results = append(results, failed(Marks, err))
	}
	results = append(results, meshConflict(cilium, r.mark())...)
	return withFineNodes(results, "the nodes")
}

func (r *run) mark() hostnet.Mark {
	if r.Installed == nil {
		return hostnet.DefaultMark
	}
	return cmp.Or(hostnet.Mark(r.Installed.Spec.Tunnel.PacketMark), hostnet.DefaultMark)
}

// readReports also names the nodes that have no current report.
func (r *run) readReports(ctx context.Context) (results []Result, silent []string, err error) {
	nodes, err := r.nodes()
	if err != nil {
		return nil, nil, err
	}
	if len(nodes) == 0 {
		return nil, []string{"any node, as the cluster has none"}, nil
	}
	reports, images, err := r.readGateways(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, report := range reports {
		obstacles, _ := contract.ObstaclesOn(&report)
		results = append(results, resultsOf(report.Name, obstacles)...)
	}
	return results, silentNodes(nodes, reports, images), nil
}

// silentNodes takes the image of each node's gateway if that is ready.
func silentNodes(nodes []corev1.Node, reports []subv1.Gateway, images map[string]string) (silent []string) {
	current := map[string]bool{}
	// A gateway that can never be active has no report while it finds nothing. Another of its image shows that it has looked.
	inspects := map[string]bool{}
	for _, report := range reports {
		_, inspected := contract.ObstaclesOn(&report)
		current[report.Name] = inspected
		if inspected {
			inspects[images[report.Name]] = true
		}
	}
	for _, node := range nodes {
		image, running := images[node.Name]
		inspected, hasReport := current[node.Name]
		covered := inspected || !hasReport && inspects[image]
		runsLinux := cmp.Or(node.Labels[corev1.LabelOSStable], "linux") == "linux"
		if runsLinux && (!running || !covered) {
			silent = append(silent, node.Name)
		}
	}
	return silent
}

// readGateways returns their reports, and the image of each node's gateway if that is ready.
func (r *run) readGateways(ctx context.Context) (reports []subv1.Gateway, images map[string]string, err error) {
	resource, err := r.resource()
	if err != nil || resource.UID == "" {
		return nil, nil, err
	}
	var gateways subv1.GatewayList
	if err := r.List(ctx, &gateways, client.InNamespace(resource.Namespace)); status.IgnoreAbsent(err) != nil {
		return nil, nil, fmt.Errorf("listing the Gateways: %w", err)
	}
	pods, err := engine.GatewayPods(ctx, r, resource.Namespace)
	if err != nil {
		return nil, nil, fmt.Errorf("listing the gateways' pods: %w", err)
	}
	images = map[string]string{}
	for _, pod := range pods {
		if slices.ContainsFunc(pod.Status.Conditions, isPodReady) {
			images[pod.Spec.NodeName] = pod.Spec.Containers[0].Image
		}
	}
	return gateways.Items, images, nil
}

func isPodReady(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
}

func abridge(names []string) string {
	if len(names) <= namedNodes {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namedNodes], ", "), len(names)-namedNodes)
}
