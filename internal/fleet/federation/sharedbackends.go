package federation

import (
	"context"
	"fmt"
	"slices"
	"strings"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=minecraft.skerry.dev,resources=sharedbackends,verbs=list;watch

// maxUnreachable is how many backends one condition has room for.
const maxUnreachable = 2

// watchSharedBackends has a proxy looked at again when it loses or regains the way to a backend.
func (p *Propagator) watchSharedBackends(mgr ctrl.Manager, b *builder.TypedBuilder[key]) {
	if !setup.Serves(mgr, &minecraftv1.SharedBackend{}) {
		return
	}
	p.sharedBackends = mgr.GetCache()
	b.Watches(&minecraftv1.SharedBackend{}, handler.TypedEnqueueRequestsFromMapFunc(cutOffProxies))
}

func cutOffProxies(_ context.Context, obj client.Object) []key {
	var proxies []key
	for _, proxy := range obj.(*minecraftv1.SharedBackend).Status.CutOff {
		proxies = append(proxies, key{Kind: proxy.Kind, Namespace: obj.GetNamespace(), Name: proxy.Name})
	}
	return proxies
}

// reportUnreachableBackends makes a proxy unready that has no way to a backend on another cluster. No member can know that.
func (s *scope) reportUnreachableBackends(ctx context.Context, next *kubefed.Object) {
	if s.sharedBackends == nil || !s.key.isGame() || next.DeletionTimestamp != nil {
		return
	}
	var backends minecraftv1.SharedBackendList
	// A synced cache does not fail.
	_ = s.sharedBackends.List(ctx, &backends, client.InNamespace(s.key.Namespace), client.UnsafeDisableDeepCopy)
	var faults []string
	for _, backend := range backends.Items {
		for _, proxy := range backend.Status.CutOff {
			if proxy.Kind == s.key.Kind && proxy.Name == s.key.Name {
				faults = append(faults, proxy.Message)
			}
		}
	}
	if len(faults) == 0 {
		return
	}
	slices.Sort(faults)
	if more := len(faults) - maxUnreachable; more > 0 {
		faults = append(faults[:maxUnreachable], fmt.Sprintf(`and %d more, which "kubectl get sharedbackends" lists`, more))
	}
	s.makeUnready(next, status.False(minecraftv1.ReasonBackendUnreachable, "%s", strings.Join(faults, "; ")))
}
