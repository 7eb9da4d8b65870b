package lab

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/lab/internal/realnode"
)

// skerry runs the skerry beside this program on the cluster, and returns its standard output.
func (c *Cluster) skerry(ctx context.Context, stdin string, args ...string) (string, error) {
	bin, err := findBinaries()
	if err != nil {
		return "", err
	}
	command := append([]string{bin.skerry, "--kubeconfig", c.Kubeconfig}, args...)
	if c.lab.Nodes == realNodes {
		network, err := c.lab.network()
		if err != nil {
			return "", err
		}
		command = network.Command(c.Name, command...)
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("skerry %s on %s: %w\n%s", args[0], c.Name, err, &stderr)
	}
	return stdout.String(), nil
}

func (l *Lab) installArgs() []string {
	args := []string{"install", "--public-address", l.hub().publicAddress().String()}
	if l.Nodes == realNodes {
		return append(args, "--image", realnode.SkerryImage)
	}
	return append(args, "--tunnel=false")
}

// setUpSkerry installs the hub and joins the edges. It returns once each cluster has been heard from since the given time.
func (l *Lab) setUpSkerry(ctx context.Context, reporter *progress.Reporter, since time.Time) error {
	hub := l.hub()
	args := l.installArgs()
	reporter.Step("%s: skerry %s", hub.Name, strings.Join(args, " "))
	if _, err := hub.skerry(ctx, "", args...); err != nil {
		return err
	}
	hubClient, err := hub.client()
	if err != nil {
		return err
	}
	return each(l.Clusters, func(c *Cluster) error {
		if c != hub {
			if err := c.join(ctx, reporter, hub, hubClient); err != nil {
				return err
			}
		}
		if err := c.declarePodRanges(ctx, reporter, hubClient); err != nil {
			return err
		}
		if err := c.annotateRouter(ctx); err != nil {
			return err
		}
		return reporter.Wait(ctx, c.Name+": checking its agent and its router", func() (status.Condition, error) {
			return c.readyCondition(ctx, hubClient, since)
		})
	})
}

// annotateRouter lets commands on this machine reach the router of real nodes, whose own addresses exist only inside the lab.
func (c *Cluster) annotateRouter(ctx context.Context) error {
	if c.lab.Nodes != realNodes {
		return nil
	}
	clusterClient, err := c.client()
	if err != nil {
		return err
	}
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: fleetv1.SystemNamespace, Name: edgereport.RouterService}}
	annotate := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, fleetv1.RouterAddressesAnnotation, c.Router)
	err = clusterClient.Patch(ctx, service, client.RawPatch(types.MergePatchType, annotate))
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("annotating the router's Service of %s: %w", c.Name, err)
	}
	return nil
}

func (c *Cluster) join(ctx context.Context, reporter *progress.Reporter, hub *Cluster, hubClient client.Client) error {
	joined, err := c.hasJoined(ctx, hubClient)
	if err != nil {
		return err
	}
	if joined {
		return c.updateEdge(ctx, reporter, hubClient)
	}
	reporter.Step("%s: skerry invite %s", hub.Name, c.Name)
	token, err := hub.skerry(ctx, "", "invite", c.Name)
	if err != nil {
		return err
	}
	reporter.Step("%s: skerry join TOKEN", c.Name)
	_, err = c.skerry(ctx, token, "join", "-")
	return err
}

// updateEdge gives a joined edge the CRDs and roles of this build, as "skerry install" does for the hub.
// In a lab a new build has the old one's image name, so the hub sees nothing to update.
func (c *Cluster) updateEdge(ctx context.Context, reporter *progress.Reporter, hubClient client.Client) error {
	edgeClient, err := c.client()
	if err != nil {
		return err
	}
	onEdge, err := registration.ConnectionHub(ctx, edgeClient)
	if err != nil {
		return fmt.Errorf("reading the ConnectionHub of %s: %w", c.Name, err)
	}
	onHub, err := registration.ConnectionHub(ctx, hubClient)
	if err != nil {
		return fmt.Errorf("reading the hub's ConnectionHub: %w", err)
	}
	// An edge with another image is the hub's to update, or is meant to keep that.
	sameImage := onEdge != nil && onHub != nil && onEdge.Spec.Image == onHub.Spec.Image
	if !sameImage {
		return nil
	}
	reporter.Step("%s: updating Skerry to this build", c.Name)
	_, err = c.skerry(ctx, "", "upgrade-edge", "--image", onHub.Spec.Image)
	return err
}

// hasJoined says whether both the edge and the hub know of the join.
func (c *Cluster) hasJoined(ctx context.Context, hubClient client.Client) (bool, error) {
	edgeClient, err := c.client()
	if err != nil {
		return false, err
	}
	connectionHub, err := registration.ConnectionHub(ctx, edgeClient)
	if err != nil {
		return false, fmt.Errorf("reading the ConnectionHub of %s: %w", c.Name, err)
	}
	instance := &fleetv1.PhysicalInstance{}
	err = hubClient.Get(ctx, client.ObjectKey{Name: c.Name}, instance)
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the PhysicalInstance %s: %w", c.Name, err)
	}
	return connectionHub != nil && instance.Status.Credential != nil, nil
}

// readyCondition wants signs from this run. After a resume, every status still says what it said before the stop.
func (c *Cluster) readyCondition(ctx context.Context, hubClient client.Client, since time.Time) (status.Condition, error) {
	noHeartbeat := status.False("NoHeartbeat", "waiting for a heartbeat from %s", c.Name)
	lease := &coordinationv1.Lease{}
	if err := hubClient.Get(ctx, client.ObjectKey{Namespace: c.Name, Name: registration.LeaseName}, lease); err != nil {
		return noHeartbeat, client.IgnoreNotFound(err)
	}
	renewed := lease.Spec.RenewTime
	if renewed == nil || renewed.Time.Before(since) {
		return noHeartbeat, nil
	}
	if _, err := c.ping(ctx); err != nil {
		return status.False("NoRouter", "waiting for the router of %s", c.Name), nil //nolint:nilerr // It is still starting.
	}
	member := &fleetv1.FederationMember{}
	err := hubClient.Get(ctx, client.ObjectKey{Name: c.Name}, member)
	return status.ReadyOf(member), client.IgnoreNotFound(err)
}

func (c *Cluster) ping(ctx context.Context) (mcproto.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	answer, _, err := mcproto.Pinger{}.Ping(ctx, c.Router)
	return answer, err
}
