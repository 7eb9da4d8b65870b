package federation

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	packsv1 "skerry.dev/skerry/api/packs/v1alpha1"
)

// DefaultTypesEdition is the value of fleetv1.DefaultTypesAnnotation on a hub that has been given laterTypes.
const DefaultTypesEdition = "2"

// maxListedTypes is the limit in the ConnectionHub's schema.
const maxListedTypes = 256

// firstTypes are the default types of the first release.
var firstTypes = []fleetv1.TargetType{
	clusterScoped("", "Namespace", "namespaces"),
	namespaced("", "ConfigMap", "configmaps"),
	namespaced("", "Secret", "secrets"),
	namespaced("", "Service", "services"),
	namespaced("", "ServiceAccount", "serviceaccounts"),
	namespaced("apps", "Deployment", "deployments"),
	namespaced(minecraftv1.GroupVersion.Group, "MinecraftServer", "minecraftservers"),
	namespaced(minecraftv1.GroupVersion.Group, "MinecraftServerSet", "minecraftserversets"),
	namespaced(minecraftv1.GroupVersion.Group, "MinecraftDeployment", "minecraftdeployments"),
	namespaced(minecraftv1.GroupVersion.Group, "MinecraftStatefulSet", "minecraftstatefulsets"),
	namespaced(minecraftv1.GroupVersion.Group, "MinecraftServerAutoscaler", "minecraftserverautoscalers"),
	namespaced(minecraftv1.GroupVersion.Group, "MinecraftServerClaim", "minecraftserverclaims"),
	namespaced(minecraftv1.GroupVersion.Group, "MinecraftBackup", "minecraftbackups"),
	clusterScoped(packsv1.GroupVersion.Group, "ResourcePack", "resourcepacks"),
}

// laterTypes are the other default types. Kubernetes 1.30 serves each of its own here, or the oldest hubs would not be Ready.
var laterTypes = []fleetv1.TargetType{
	clusterScoped(minecraftv1.GroupVersion.Group, "HostnameReservation", "hostnamereservations"),
	clusterScoped(packsv1.GroupVersion.Group, "ResourcePackPart", "resourcepackparts"),
	namespaced(netv1.GroupVersion.Group, "Network", "networks"),
	namespaced(netv1.GroupVersion.Group, "NetworkInterface", "networkinterfaces"),
	namespaced(netv1.GroupVersion.Group, "VirtualIP", "virtualips"),
	namespaced(netv1.GroupVersion.Group, "LoadBalancer", "loadbalancers"),
	namespaced(netv1.GroupVersion.Group, "NATGateway", "natgateways"),
	namespaced("", "Pod", "pods"),
	namespaced("", "Endpoints", "endpoints"),
	namespaced("", "PersistentVolumeClaim", "persistentvolumeclaims"),
	clusterScoped("", "PersistentVolume", "persistentvolumes"),
	namespaced("", "ResourceQuota", "resourcequotas"),
	namespaced("", "LimitRange", "limitranges"),
	namespaced("apps", "StatefulSet", "statefulsets"),
	namespaced("apps", "DaemonSet", "daemonsets"),
	namespaced("apps", "ReplicaSet", "replicasets"),
	namespaced("batch", "Job", "jobs"),
	namespaced("batch", "CronJob", "cronjobs"),
	namespaced("autoscaling", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
	namespaced("policy", "PodDisruptionBudget", "poddisruptionbudgets"),
	namespaced("networking.k8s.io", "Ingress", "ingresses"),
	clusterScoped("networking.k8s.io", "IngressClass", "ingressclasses"),
	namespaced("networking.k8s.io", "NetworkPolicy", "networkpolicies"),
	namespaced("discovery.k8s.io", "EndpointSlice", "endpointslices"),
	namespaced("rbac.authorization.k8s.io", "Role", "roles"),
	namespaced("rbac.authorization.k8s.io", "RoleBinding", "rolebindings"),
	clusterScoped("rbac.authorization.k8s.io", "ClusterRole", "clusterroles"),
	clusterScoped("rbac.authorization.k8s.io", "ClusterRoleBinding", "clusterrolebindings"),
	clusterScoped("apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions"),
	clusterScoped("apiregistration.k8s.io", "APIService", "apiservices"),
	clusterScoped("admissionregistration.k8s.io", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
	clusterScoped("admissionregistration.k8s.io", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
	clusterScoped("admissionregistration.k8s.io", "ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
	clusterScoped("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"),
	clusterScoped("storage.k8s.io", "StorageClass", "storageclasses"),
	clusterScoped("storage.k8s.io", "CSIDriver", "csidrivers"),
	clusterScoped("scheduling.k8s.io", "PriorityClass", "priorityclasses"),
	clusterScoped("node.k8s.io", "RuntimeClass", "runtimeclasses"),
	namespaced("coordination.k8s.io", "Lease", "leases"),
	clusterScoped("flowcontrol.apiserver.k8s.io", "FlowSchema", "flowschemas"),
	clusterScoped("flowcontrol.apiserver.k8s.io", "PriorityLevelConfiguration", "prioritylevelconfigurations"),
}

func namespaced(group, kind, plural string) fleetv1.TargetType {
	return fleetv1.TargetType{Group: group, Kind: kind, PluralName: plural, Namespaced: true}
}

func clusterScoped(group, kind, plural string) fleetv1.TargetType {
	return fleetv1.TargetType{Group: group, Kind: kind, PluralName: plural}
}

// DefaultTypes returns what a new hub can federate, by name and scope alone.
func DefaultTypes() []fleetv1.TargetType { return slices.Concat(firstTypes, laterTypes) }

// DefaultTypeNames returns a new hub's spec.federationSpec.federatedTypes.
func DefaultTypeNames() []string {
	var names []string
	for _, target := range DefaultTypes() {
		names = append(names, defaultName(target))
	}
	return names
}

// defaultName names a later type by its kind. The list refuses an entry that it has, and scripts
// that were written for the first release append those types by their plurals.
func defaultName(target fleetv1.TargetType) string {
	if slices.Contains(firstTypes, target) {
		return FullName(target)
	}
	return GroupKind(target).String()
}

// DefaultNamesInTheWayOf returns the default entries that would take the federated kind of target.
func DefaultNamesInTheWayOf(target fleetv1.TargetType) []string {
	var names []string
	for _, other := range DefaultTypes() {
		if SharesName(other, target) {
			names = append(names, defaultName(other))
		}
	}
	return names
}

// TypesToAdd returns the entries that an update appends to a hub's list. It leaves out each type that
// the hub's administrator has decided on, and an empty list stays empty.
func TypesToAdd(ctx context.Context, c client.Reader, hub *fleetv1.ConnectionHub) ([]string, error) {
	listed := hub.Spec.FederationSpec.FederatedTypes
	hasThem := hub.Annotations[fleetv1.DefaultTypesAnnotation] != ""
	if hasThem || len(listed) == 0 {
		return nil, nil
	}
	crds := &metav1.PartialObjectMetadataList{}
	crds.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	if err := c.List(ctx, crds); err != nil {
		return nil, fmt.Errorf("listing the CRDs: %w", err)
	}
	defined := sets.New[string]()
	for _, crd := range crds.Items {
		defined.Insert(crd.Name)
	}

	var added []string
	for _, target := range laterTypes {
		isListed := slices.ContainsFunc(listed, func(name string) bool { return len(matchTypes(name, []fleetv1.TargetType{target})) > 0 })
		// A CRD that is there was taken out of the list, or is KubeFed's, or stands for a kind of another group.
		wasServed := defined.Has(definitionName(target))
		hasRoom := len(listed)+len(added) < maxListedTypes
		if !isListed && !wasServed && hasRoom {
			added = append(added, defaultName(target))
		}
	}
	return added, nil
}
