package networkhub

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/streamroute"
	"skerry.dev/skerry/internal/kube/status"
)

// maxObstacle bounds what a cluster's own report can add to a message.
const maxObstacle = 400

// obstacles says for each cluster of the network why no player gets from it or to it. One that has none is left out.
func (s *scope) obstacles(ctx context.Context) map[string]string {
	obstacles := map[string]string{}
	for cluster := range s.clusters() {
		if err := streamroute.ThroughHub(ctx, s, cluster); err != nil {
			obstacles[cluster] = status.Clip(err.Error(), maxObstacle)
			continue
		}
		if why := cmp.Or(s.secret.fault, s.secret.whyNotFederatedTo(cluster), s.refusals[cluster], s.whyNotDelivered(cluster)); why != "" {
			obstacles[cluster] = status.Clip(why, maxObstacle)
		}
	}
	return obstacles
}

// whyNotDelivered takes a report of any generation, so that an edit does not make a working network look broken.
func (s *scope) whyNotDelivered(cluster string) string {
	if s.members[cluster].Spec.IsHost {
		return ""
	}
	names := []string{s.backendsWorkName()}
	if s.deliversSecret() {
		names = append(names, s.secretWorkName())
	}
	for _, name := range names {
		work := cmp.Or(s.ownWorks[client.ObjectKey{Namespace: cluster, Name: name}], &workv1.ManifestWork{})
		applied := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
		switch {
		case applied == nil || work.DeletionTimestamp != nil:
			return fmt.Sprintf("waiting for %s to apply the ManifestWork %s", cluster, name)
		case applied.Status != metav1.ConditionTrue:
			return fmt.Sprintf("%s could not apply the ManifestWork %s: %s", cluster, name, applied.Message)
		}
	}
	return ""
}

// judge returns the Ready condition, and the proxies that have no way to any copy. What is being deleted is not asked to work.
func (s *share) judge(obstacles map[string]string) (status.Condition, []minecraftv1.CutOffProxy) {
	var faults []string
	var cutOff []minecraftv1.CutOffProxy
	report := func(proxy *gameCopy, message string) {
		faults = append(faults, message)
		isListed := slices.ContainsFunc(cutOff, func(listed minecraftv1.CutOffProxy) bool {
			return listed.Kind == proxy.kind && listed.Name == proxy.name
		})
		if !isListed {
			cutOff = append(cutOff, minecraftv1.CutOffProxy{Kind: proxy.kind, Name: proxy.name, Message: message})
		}
	}
	for _, proxy := range staying(s.proxies) {
		blocked, hasWay := s.waysFrom(proxy, obstacles)
		if len(blocked) > 0 && !hasWay {
			report(proxy, blocked[0])
		}
		faults = append(faults, blocked...)
		if len(s.omitted) > 0 {
			report(proxy, fmt.Sprintf("%s and later names are not shared, as a namespace can have %d backends on other clusters: select fewer",
				s.omitted[0], maxShared))
		}
	}
	for _, unlike := range s.unlike {
		for _, proxy := range staying(unlike.proxies) {
			if proxy.cluster != unlike.backend.cluster && !unlike.backend.deleting {
				report(proxy, s.cannotReach(proxy, unlike.backend, "give its copies the same labels on all clusters, or different names"))
			}
		}
	}
	if len(faults) > 0 {
		return status.False(minecraftv1.ReasonBackendUnreachable, "%s", faults[0]), cutOff
	}
	return status.True(minecraftv1.ReasonReachable, "its proxies have a way to it"), nil
}

// waysFrom says why a proxy cannot reach some copies, and whether it can reach another.
func (s *share) waysFrom(proxy *gameCopy, obstacles map[string]string) (blocked []string, hasWay bool) {
	for _, backend := range staying(s.backends) {
		obstacle := cmp.Or(obstacles[backend.cluster], obstacles[proxy.cluster])
		if backend.cluster == proxy.cluster || obstacle == "" {
			hasWay = true
			continue
		}
		blocked = append(blocked, s.cannotReach(proxy, backend, obstacle))
	}
	return blocked, hasWay
}

func (s *share) cannotReach(proxy, backend *gameCopy, why string) string {
	return fmt.Sprintf("the proxy %s on %s cannot reach %s on %s: %s", proxy.name, proxy.cluster, s.name, backend.cluster, why)
}

func staying(copies []*gameCopy) []*gameCopy {
	return slices.DeleteFunc(slices.Clone(copies), func(c *gameCopy) bool { return c.deleting })
}
