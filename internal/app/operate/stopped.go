package operate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/minecraft/command"
)

// CheckStoppable fails unless SetStopped can stop and start the target for good.
func CheckStoppable(t command.Target) error {
	name := t.Object.GetName()
	switch {
	case t.Kind != command.KindServer && t.Kind != command.KindStatefulSet:
		return fmt.Errorf("%s is a %s, whose servers come and go: set its spec.replicas instead", name, t.Kind)
	case t.Delivered() && t.Object.GetLabels()[fleetv1.KubeFedManagedLabel] == "true":
		return fmt.Errorf("a hub delivers %s, and keeps it as its federated object has it: run this on the hub", name)
	case t.Delivered():
		return fmt.Errorf("a pack or a ManifestWork keeps %s as its manifest has it: edit that", name)
	}
	return nil
}

// SetStopped edits the user's own object. If cluster is set, only the copy there changes.
func SetStopped(ctx context.Context, c client.Client, t command.Target, stopped bool, cluster string) error {
	edit := stopEdit{isSet: t.Kind == command.KindStatefulSet, member: t.Member, stopped: stopped}
	switch obj := t.Object.(type) {
	case *minecraftv1.MinecraftServer:
		return patch.Merge(ctx, c, obj, func() { obj.Spec.Stopped = stopped })
	case *minecraftv1.MinecraftStatefulSet:
		return setMembersStopped(ctx, c, t, obj, edit)
	}
	edited := t.Federated.DeepCopy()
	if err := edit.applyToFederated(edited, cluster); err != nil {
		return err
	}
	data, err := patch.LockedFrom(t.Federated).Data(edited)
	if err != nil {
		return fmt.Errorf("encoding the edit: %w", err)
	}
	return c.Patch(ctx, t.Object, client.RawPatch(types.MergePatchType, data))
}

func setMembersStopped(ctx context.Context, c client.Client, t command.Target, set *minecraftv1.MinecraftStatefulSet, edit stopEdit) error {
	wanted := edit.next(stopState{Replicas: set.Spec.Replicas, StoppedMembers: set.Spec.StoppedMembers})
	if err := patch.Locked(ctx, c, set, func() { set.Spec.StoppedMembers = wanted.StoppedMembers }); err != nil || edit.stopped {
		return err
	}
	// A member may also have been stopped by an edit of its own spec.
	members, err := t.Servers(ctx, c)
	if err != nil {
		return err
	}
	for _, member := range members {
		if err := patch.Merge(ctx, c, &member, func() { member.Spec.Stopped = false }); err != nil {
			return err
		}
	}
	return nil
}

// stopState is what the spec of a server or a stateful set says about being stopped.
type stopState struct {
	Stopped        bool    `json:"stopped"`
	Replicas       *int32  `json:"replicas"`
	StoppedMembers []int32 `json:"stoppedMembers"`
}

// stopEdit stops or starts a server, one member of a stateful set, or all of them.
type stopEdit struct {
	isSet   bool
	member  int32
	stopped bool
}

func (e stopEdit) next(state stopState) stopState {
	members := sets.New(state.StoppedMembers...)
	switch {
	case !e.isSet:
		state.Stopped = e.stopped
	case e.member > 0 && e.stopped:
		members.Insert(e.member)
	case e.member > 0:
		members.Delete(e.member)
	case e.stopped:
		for number := range ptr.Deref(state.Replicas, 1) {
			members.Insert(number + 1)
		}
	default:
		members.Clear()
	}
	state.StoppedMembers = sets.List(members)
	return state
}

// field returns the name of the field that the edit changes, and its value in a state, as JSON.
func (e stopEdit) field(state stopState) (name string, value json.RawMessage) {
	if !e.isSet {
		return "stopped", fmt.Append(nil, state.Stopped)
	}
	members := sets.List(sets.New(state.StoppedMembers...))
	encoded, _ := json.Marshal(members) // It has only numbers.
	return "stoppedMembers", encoded
}

// applyToFederated edits the template, unless only one cluster is meant. It then mends each override that would give another result.
func (e stopEdit) applyToFederated(obj *kubefed.Object, only string) error {
	wanted := map[string]stopState{}
	clusters := sets.New(only)
	for _, override := range obj.Spec.Overrides {
		if only == "" {
			clusters.Insert(override.ClusterName)
		}
	}
	for cluster := range clusters {
		state, err := stateOn(obj, cluster)
		if err != nil {
			return err
		}
		wanted[cluster] = e.next(state)
	}
	// The empty name has no overrides, and so stands for the template. It sorts first.
	for _, cluster := range slices.Sorted(maps.Keys(wanted)) {
		edit := e.editOverride
		if cluster == "" {
			edit = e.editTemplate
		}
		if err := edit(obj, cluster, wanted[cluster]); err != nil {
			return err
		}
	}
	return nil
}

func (e stopEdit) editTemplate(obj *kubefed.Object, _ string, wanted stopState) error {
	var template map[string]json.RawMessage
	if err := json.Unmarshal(obj.Spec.Template.Raw, &template); err != nil {
		return fmt.Errorf("reading spec.template: %w", err)
	}
	var spec map[string]json.RawMessage
	if err := json.Unmarshal(template["spec"], &spec); err != nil || spec == nil {
		return fmt.Errorf("the template of %s has no spec", obj.Name)
	}
	name, value := e.field(wanted)
	spec[name] = value
	if _, unset := e.field(stopState{}); slices.Equal(value, unset) {
		delete(spec, name)
	}
	template["spec"], _ = json.Marshal(spec) // It has just been decoded.
	obj.Spec.Template.Raw, _ = json.Marshal(template)
	return nil
}

// editOverride drops a cluster's changes of the field, and adds one if its copy would not be as wanted without.
func (e stopEdit) editOverride(obj *kubefed.Object, cluster string, wanted stopState) error {
	name, value := e.field(wanted)
	path := "/spec/" + name
	changesField := func(change kubefed.Patch) bool {
		return change.Path == path || strings.HasPrefix(change.Path, path+"/")
	}
	for i, override := range obj.Spec.Overrides {
		if override.ClusterName == cluster {
			obj.Spec.Overrides[i].ClusterOverrides = slices.DeleteFunc(override.ClusterOverrides, changesField)
		}
	}
	obj.Spec.Overrides = slices.DeleteFunc(obj.Spec.Overrides, func(override kubefed.Override) bool {
		return override.ClusterName == cluster && len(override.ClusterOverrides) == 0
	})
	state, err := stateOn(obj, cluster)
	if err != nil {
		return err
	}
	if _, present := e.field(state); slices.Equal(present, value) {
		return nil
	}

	change := kubefed.Patch{Op: "add", Path: path, Value: &apiextensionsv1.JSON{Raw: value}}
	for i, override := range slices.Backward(obj.Spec.Overrides) {
		if override.ClusterName == cluster {
			obj.Spec.Overrides[i].ClusterOverrides = append(obj.Spec.Overrides[i].ClusterOverrides, change)
			return nil
		}
	}
	obj.Spec.Overrides = append(obj.Spec.Overrides, kubefed.Override{ClusterName: cluster, ClusterOverrides: []kubefed.Patch{change}})
	return nil
}

func stateOn(obj *kubefed.Object, cluster string) (stopState, error) {
	var delivered struct {
		Spec stopState `json:"spec"`
	}
	err := DecodeCopy(obj, cluster, &delivered)
	return delivered.Spec, err
}

// DecodeCopy decodes the copy that a cluster gets of a federated object.
func DecodeCopy[T any](obj *kubefed.Object, cluster string, into *T) error {
	rendered, err := federation.CopyFor(obj, fleetv1.TargetType{Namespaced: true}, cluster)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(rendered.Object, into)
	}
	if err != nil {
		return fmt.Errorf("reading the template of %s: %w", obj.Name, err)
	}
	return nil
}
