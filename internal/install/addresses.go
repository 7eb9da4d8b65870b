package install

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/internal/registration"
	"skerry.dev/skerry/internal/scheme"
)

// returnAddresses gives back what the cluster has borrowed, and frees its users' objects of the stopped agent's finalizers.
func (c *Cluster) returnAddresses(ctx context.Context, root *fleetv1.ConnectionHub) error {
	for stem, list := range map[string]client.ObjectList{
		"network": &netv1.NetworkList{}, "virtualip": &netv1.VirtualIPList{}, "loadbalancer": &netv1.LoadBalancerList{},
		"natgateway": &netv1.NATGatewayList{}, "networkinterface": &netv1.NetworkInterfaceList{},
	} {
		if err := c.each(ctx, list, func(obj client.Object) error {
			return errors.Join(c.dropFinalizer(ctx, obj, netv1.FinalizerPrefix+stem), c.clearStatus(ctx, obj))
		}); err != nil {
			return err
		}
	}
	if err := c.each(ctx, &corev1.ServiceList{}, func(obj client.Object) error {
		if !netv1.IsPublic(obj.(*corev1.Service)) {
			return nil
		}
		return c.clearStatus(ctx, obj)
	}); err != nil || root == nil || root.Spec.Hub == nil {
		return err
	}
	credential, err := c.storedCredential(ctx, root.Spec.Hub.CredentialsSecretRef.Name)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	config := credential.Config(root.Spec.Hub.Server)
	config.Timeout = registration.RequestTimeout
	kinds := scheme.Mapper(&apinetv1.Forwarding{}, &apinetv1.PublicIP{}, &apinetv1.Network{})
	hub, err := client.New(config, client.Options{Scheme: scheme.Scheme, Mapper: kinds})
	if err != nil {
		return err
	}
	// If that fails, so does the goodbye, which names the cure.
	_ = (&Cluster{Client: hub}).deleteMatching(ctx, twinKinds(), client.InNamespace(root.Spec.InstanceName))
	return nil
}

func twinKinds() []client.ObjectList {
	return []client.ObjectList{&apinetv1.ForwardingList{}, &apinetv1.PublicIPList{}, &apinetv1.NetworkList{}}
}

func (c *Cluster) clearStatus(ctx context.Context, obj client.Object) error {
	return client.IgnoreNotFound(c.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"status": null}`))))
}

// dissolveAddresses does what the stopped allocator would. Pools are the user's.
func (c *Cluster) dissolveAddresses(ctx context.Context, deleteData bool) error {
	err := errors.Join(
		c.each(ctx, &apinetv1.PublicIPList{}, func(obj client.Object) error { return c.dropFinalizer(ctx, obj, apinetv1.PublicIPFinalizer) }),
		c.each(ctx, &apinetv1.NetworkList{}, func(obj client.Object) error { return c.dropFinalizer(ctx, obj, apinetv1.NetworkFinalizer) }),
		c.deleteAll(ctx, append(twinKinds(), &apinetv1.AllocationList{})...),
	)
	if err != nil || !deleteData {
		return err
	}
	return c.deleteAll(ctx, &apinetv1.AddressPoolList{}, &netv1.NetworkInterfaceList{}, &netv1.VirtualIPList{}, &netv1.LoadBalancerList{}, &netv1.NATGatewayList{}, &netv1.NetworkList{})
}
