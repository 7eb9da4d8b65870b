package minecraft

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/children"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/bedrock"
)

// bedrockObjects are the Service and the EndpointSlices that Skerry has made for the workloads of one name.
type bedrockObjects []client.Object

func (objects bedrockObjects) controlledBy(owner client.Object) bedrockObjects {
	return slices.DeleteFunc(slices.Clone(objects), func(obj client.Object) bool { return !metav1.IsControlledBy(obj, owner) })
}

// service may be nil.
func (objects bedrockObjects) service() *corev1.Service {
	for _, obj := range objects {
		if service, isService := obj.(*corev1.Service); isService {
			return service
		}
	}
	return nil
}

// bedrockController returns the workload that a Service or an EndpointSlice was made for, or nil.
func bedrockController(obj client.Object) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(obj)
	if obj.GetLabels()[minecraftv1.RoleLabel] != bedrock.Role || owner == nil || owner.APIVersion != minecraftv1.GroupVersion.String() {
		return nil
	}
	return owner
}

func (r *BedrockReconciler) existingObjects(ctx context.Context, workload client.ObjectKey) (bedrockObjects, error) {
	name := bedrock.ServiceName(workload.Name)
	var objects bedrockObjects
	service := &corev1.Service{}
	err := r.Get(ctx, client.ObjectKey{Namespace: workload.Namespace, Name: name}, service)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the Service %s: %w", name, err)
	}
	if service.Labels[minecraftv1.RoleLabel] == bedrock.Role {
		objects = append(objects, service)
	}
	var endpointSlices discoveryv1.EndpointSliceList
	own := client.MatchingLabels{minecraftv1.RoleLabel: bedrock.Role, discoveryv1.LabelServiceName: name}
	if err := r.List(ctx, &endpointSlices, client.InNamespace(workload.Namespace), own); err != nil {
		return nil, fmt.Errorf("listing the EndpointSlices of %s: %w", name, err)
	}
	for i := range endpointSlices.Items {
		objects = append(objects, &endpointSlices.Items[i])
	}
	return objects, nil
}

// deleteAbandoned deletes what a workload has left. An admission policy keeps the garbage collector from that.
func (r *BedrockReconciler) deleteAbandoned(ctx context.Context, name string, workloads []bedrockWorkload, existing bedrockObjects) error {
	var abandoned bedrockObjects
	for _, obj := range existing {
		owner := bedrockController(obj)
		isOwner := func(workload bedrockWorkload) bool { return workload.object.GetUID() == owner.UID }
		if owner != nil && owner.Name == name && !slices.ContainsFunc(workloads, isOwner) {
			abandoned = append(abandoned, obj)
		}
	}
	return r.deleteObjects(ctx, abandoned)
}

func (r *BedrockReconciler) deleteObjects(ctx context.Context, objects bedrockObjects) error {
	var errs []error
	for _, obj := range objects {
		err := r.Delete(ctx, obj, ifUnchanged(obj))
		if status.IgnoreStale(err) != nil {
			errs = append(errs, fmt.Errorf("deleting %s: %w", obj.GetName(), err))
		}
	}
	return errors.Join(errs...)
}

// syncService gives the Service the wanted port, and each port that still has a game. It returns nil if there is no Service.
func (r *BedrockReconciler) syncService(
	ctx context.Context, workload bedrockWorkload, byPort map[int32]bedrock.Games, existing bedrockObjects,
) (*corev1.Service, error) {
	wanted := workload.wanted
	if wanted != nil {
		if err := r.adoptOrphans(ctx, workload, existing); err != nil {
			return nil, err
		}
	}
	own := existing.controlledBy(workload.object)
	stored := own.service()
	ports := bedrock.Ports(byPort, wanted)
	unused := wanted == nil && (stored == nil || len(ports) == 0)
	wrongType := wanted != nil && stored != nil && !bedrock.HasType(stored, wanted)
	if unused || wrongType {
		return nil, r.deleteObjects(ctx, own)
	}

	service := &corev1.Service{}
	service.Namespace = workload.object.GetNamespace()
	service.Name = bedrock.ServiceName(workload.Name)
	serviceErr := children.Ensure(ctx, r.Client, workload.object, service, func() {
		bedrock.SetPorts(service, ports)
		if wanted != nil {
			bedrock.SetAddress(service, wanted)
		}
		// A player comes back to the same world, as long as the same members are open.
		if workload.Label == minecraftv1.StatefulSetLabel {
			service.Spec.SessionAffinity = corev1.ServiceAffinityClientIP
		}
	})
	if serviceErr != nil && stored == nil {
		return nil, serviceErr
	}
	if serviceErr != nil {
		// The endpoints follow the games even while an edit of the Service is refused.
		service = stored
	}
	return service, errors.Join(serviceErr, r.syncSlices(ctx, workload, service, byPort, own))
}

func (r *BedrockReconciler) syncSlices(
	ctx context.Context, workload bedrockWorkload, service *corev1.Service, byPort map[int32]bedrock.Games, own bedrockObjects,
) error {
	var errs []error
	kept := map[string]bool{service.Name: true}
	for port, games := range byPort {
		slice := &discoveryv1.EndpointSlice{}
		slice.Namespace = service.Namespace
		slice.Name = bedrock.SliceName(service.Name, port)
		kept[slice.Name] = true
		errs = append(errs, children.Ensure(ctx, r.Client, workload.object, slice, func() { bedrock.FillSlice(slice, service, port, games) }))
	}
	unused := slices.DeleteFunc(slices.Clone(own), func(obj client.Object) bool { return kept[obj.GetName()] })
	errs = append(errs, r.deleteObjects(ctx, unused))
	return errors.Join(errs...)
}

// adoptOrphans takes over what an earlier workload of this name has left with --cascade=orphan, and so its address and its players.
func (r *BedrockReconciler) adoptOrphans(ctx context.Context, workload bedrockWorkload, existing bedrockObjects) error {
	for _, obj := range existing {
		if metav1.GetControllerOfNoCopy(obj) != nil {
			continue
		}
		if err := adopt(ctx, r.Client, r.apiReader, workload.object, obj); err != nil {
			return err
		}
	}
	return nil
}
