package router

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/mcproto"
)

// +kubebuilder:rbac:roleName=skerry-router,groups=minecraft.skerry.dev,resources=minecraftservers;minecraftdeployments,verbs=list;watch

// Table holds the servers that take players, by canonical host name. A known name may have none.
type Table map[string][]Backend

// Backend is a server that takes players.
type Backend struct {
	Address string
	Players int32
	// MaxPlayers is zero if the limit is not known.
	MaxPlayers int32
	// Outdated marks a server of an older revision.
	Outdated bool
}

// ParseRoutes builds a table from HOST=ADDRESS pairs. A host may be given several times.
func ParseRoutes(routes []string) (Table, error) {
	table := Table{}
	for _, route := range routes {
		host, address, _ := strings.Cut(route, "=")
		address, err := mcproto.WithPort(address)
		if host = minecraftv1.Hostname(strings.TrimSpace(host)).Canonical(); host == "" || err != nil {
			return nil, fmt.Errorf("the route %q is not HOST=ADDRESS, as in play.example.com=10.0.0.5:25565", route)
		}
		table[host] = append(table[host], Backend{Address: address})
	}
	return table, nil
}

// Follow keeps the routes in step with a cluster's Minecraft workloads. It calls loaded after each update.
func (r *Router) Follow(mgr ctrl.Manager, loaded func()) error {
	rebuild := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} })
	// A cluster with no workloads sends no event, and its empty table counts as loaded too.
	first := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		queue.Add(ctrl.Request{})
		return nil
	})
	return ctrl.NewControllerManagedBy(mgr).Named("routes").WatchesRawSource(first).
		Watches(&minecraftv1.MinecraftServer{}, rebuild).
		Watches(&minecraftv1.MinecraftDeployment{}, rebuild).
		Complete(reconcile.Func(func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
			var servers minecraftv1.MinecraftServerList
			var deployments minecraftv1.MinecraftDeploymentList
			for _, list := range []client.ObjectList{&servers, &deployments} {
				if err := mgr.GetClient().List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
					return ctrl.Result{}, err
				}
			}
			r.SetTable(tableFor(deployments.Items, servers.Items))
			loaded()
			return ctrl.Result{}, nil
		}))
}

// claim is a workload's wish for some host names.
type claim struct {
	workload metav1.Object
	// owner is the same for all servers of one set, which share the names in its template.
	owner     types.UID
	hostnames []minecraftv1.Hostname
	backends  []Backend
}

// tableFor gives a host name to the oldest workload that asks for it, so that nobody takes
// another's players by naming the same host.
func tableFor(deployments []minecraftv1.MinecraftDeployment, servers []minecraftv1.MinecraftServer) Table {
	var claims []claim
	fleets := map[types.NamespacedName][]*minecraftv1.MinecraftServer{}
	for i := range servers {
		server := &servers[i]
		fleet := types.NamespacedName{Namespace: server.Namespace, Name: server.Labels[minecraftv1.DeploymentLabel]}
		fleets[fleet] = append(fleets[fleet], server)
		if owner := server.UID; len(server.Spec.Hostnames) > 0 {
			if set := metav1.GetControllerOf(server); set != nil {
				owner = set.UID
			}
			claims = append(claims, claim{server, types.UID(server.Namespace) + owner, server.Spec.Hostnames, backendsOf("", server)})
		}
	}
	for i := range deployments {
		d := &deployments[i]
		claims = append(claims, claim{d, d.UID, d.Spec.Hostnames, backendsOf(d.Status.TemplateHash, fleets[client.ObjectKeyFromObject(d)]...)})
	}
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Or(a.workload.GetCreationTimestamp().Compare(b.workload.GetCreationTimestamp().Time), cmp.Compare(a.owner, b.owner))
	})
	table, owners := Table{}, map[string]types.UID{}
	for _, c := range claims {
		for _, hostname := range c.hostnames {
			if host := hostname.Canonical(); cmp.Or(owners[host], c.owner) == c.owner {
				owners[host], table[host] = c.owner, append(table[host], c.backends...)
			}
		}
	}
	return table
}

func backendsOf(templateHash string, servers ...*minecraftv1.MinecraftServer) (backends []Backend) {
	for _, s := range servers {
		if s.Status.Ready && !s.Retiring() && !meta.IsStatusConditionTrue(s.Status.Conditions, minecraftv1.ConditionDraining) {
			backends = append(backends, Backend{
				Address: net.JoinHostPort(s.Status.PodIP, strconv.Itoa(int(s.Status.Port))),
				Players: s.Status.PlayerCount, MaxPlayers: s.Status.MaxPlayers,
				Outdated: templateHash != "" && s.Labels[minecraftv1.TemplateHashLabel] != templateHash,
			})
		}
	}
	return backends
}
