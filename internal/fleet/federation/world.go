package federation

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/references"
	"skerry.dev/skerry/internal/kube/status"
)

// world is what a copy keeps its data on, and the names that lead to it. Both are sorted. With no claims, nothing lasts.
type world struct {
	claims    []string
	hostnames []string
	// deletedWithCopy is true if the claims are to go when the copy does.
	deletedWithCopy bool
}

// worldOf reads a copy. That has not been validated yet, so it is not decoded into its type.
func worldOf(manifest *unstructured.Unstructured) world {
	spec := fields(manifest.Object).object("spec")
	whenDeleted := spec.object("persistentVolumeClaimRetentionPolicy").text("whenDeleted")
	found := world{deletedWithCopy: whenDeleted == string(minecraftv1.RetentionDelete)}
	if manifest.GroupVersionKind().Group != minecraftv1.GroupVersion.Group {
		found.claims = bounded(claimsOfAnyKind(manifest))
		return found
	}

	var claims []string
	hostnames, _, _ := unstructured.NestedStringSlice(spec, "hostnames")
	serverSpec := spec.object("template").object("spec")
	switch manifest.GetKind() {
	case serverKind:
		claims = storageOf(spec, manifest.GetName()).lastingClaims()
	case statefulSetKind:
		firstServer := manifest.GetName() + "-1"
		storage := storageOf(serverSpec, firstServer)
		for _, template := range spec.objects("volumeClaimTemplates") {
			volume := template.object("metadata").text("name")
			storage.volumes[volume] = volume + "-" + firstServer
		}
		claims = storage.lastingClaims()
		if domain := spec.text("domain"); domain != "" {
			hostnames = append(hostnames, firstServer+"."+domain)
		}
	case "MinecraftDeployment", "MinecraftServerSet":
		claims = storageOf(serverSpec, "").claimsOnFolder()
	}
	for i, name := range hostnames {
		hostnames[i] = minecraftv1.Hostname(name).Canonical()
	}
	found.claims = bounded(claims)
	found.hostnames = bounded(hostnames)
	return found
}

func claimsOfAnyKind(manifest *unstructured.Unstructured) []string {
	var claims []string
	for _, reference := range references.Of(manifest) {
		if reference.Kind == references.PersistentVolumeClaim {
			claims = append(claims, reference.Name)
		}
	}
	spec := fields(manifest.Object).object("spec")
	for _, template := range spec.objects("volumeClaimTemplates") {
		volume := template.object("metadata").text("name")
		claims = append(claims, volume+"-"+manifest.GetName()+"-0")
	}
	return claims
}

// bounded sorts names, and keeps them small enough to store. A member refuses more, and longer ones.
func bounded(names []string) []string {
	const most = 65
	unique := sets.New[string]()
	for _, name := range names {
		unique.Insert(status.Clip(name, validation.DNS1123SubdomainMaxLength+1))
	}
	sorted := sets.List(unique.Delete(""))
	if len(sorted) == 0 {
		return nil
	}
	return sorted[:min(len(sorted), most)]
}

// gameStorage is the part of a server's spec that decides where its world is. It follows package gamepod.
type gameStorage struct {
	folder string
	// volumes has the claim of each volume, which is empty for a volume of another type.
	volumes map[string]string
	// mounts has the volume of each path that the game can write to.
	mounts map[string]string
	// ownClaim is what Skerry mounts on the folder if nothing else is there, or is empty.
	ownClaim string
	// mountsData is true if Skerry would mount a volume named "data" there.
	mountsData bool
}

func storageOf(spec fields, server string) gameStorage {
	proxy := isProxy(spec)
	usualFolder := "/data"
	if proxy {
		usualFolder = "/server"
	}
	isShortForm := spec["version"] != nil
	hasStorage := spec["storage"] != nil
	pod := spec.object("template").object("spec")
	storage := gameStorage{
		folder:     path.Clean(cmp.Or(spec.text("configDir"), usualFolder)),
		volumes:    writableClaims(pod),
		mounts:     writableMounts(pod, spec.text("container")),
		mountsData: isShortForm || hasStorage || spec["configurationMode"] != nil,
	}
	storesByDefault := isShortForm && !proxy
	if hasStorage || storesByDefault {
		storage.ownClaim = "data-" + server
	}
	return storage
}

func isProxy(spec fields) bool {
	return spec.text("serverType") == string(minecraftv1.ServerTypeProxy) ||
		slices.Contains([]string{"VELOCITY", "BUNGEECORD", "WATERFALL"}, strings.ToUpper(spec.text("type"))) ||
		slices.Contains([]string{"VELOCITY", "BUNGEECORD"}, spec.text("configurationMode"))
}

// writableClaims has an entry for each of a pod's volumes, which is empty unless that is a claim and can be written.
func writableClaims(pod fields) map[string]string {
	claims := map[string]string{}
	for _, volume := range pod.objects("volumes") {
		name := volume.text("name")
		claims[name] = ""
		if claim := volume.object("persistentVolumeClaim"); claim["readOnly"] != true {
			claims[name] = claim.text("claimName")
		}
	}
	return claims
}

// writableMounts returns the volume of each path that a container can write to. With no name, any container counts.
func writableMounts(pod fields, containerName string) map[string]string {
	mounts := map[string]string{}
	for _, container := range pod.objects("containers") {
		if containerName != "" && containerName != container.text("name") {
			continue
		}
		for _, mount := range container.objects("volumeMounts") {
			if mount["readOnly"] != true {
				mounts[path.Clean(mount.text("mountPath"))] = mount.text("name")
			}
		}
	}
	return mounts
}

// mountOverFolder returns the path of the mount that the game's folder is in, or nothing.
func (g gameStorage) mountOverFolder() (over string) {
	for mountPath := range g.mounts {
		if isWithin(g.folder, mountPath) && len(mountPath) > len(over) {
			over = mountPath
		}
	}
	return over
}

func isWithin(inner, outer string) bool { return strings.HasPrefix(inner+"/", outer+"/") }

// claimsOnFolder returns the claims that hold the game's folder, or a part of it.
func (g gameStorage) claimsOnFolder() (claims []string) {
	over := g.mountOverFolder()
	for mountPath, volume := range g.mounts {
		if mountPath == over || isWithin(mountPath, g.folder) {
			claims = append(claims, g.volumes[volume])
		}
	}
	if over == "" && g.mountsData {
		claims = append(claims, g.volumes["data"])
	}
	return bounded(claims)
}

// lastingClaims is for a server that may keep its world. If its folder is on no volume, the image may use another folder.
func (g gameStorage) lastingClaims() []string {
	claims := g.claimsOnFolder()
	if g.mountOverFolder() != "" {
		return claims
	}
	if _, hasData := g.volumes["data"]; !hasData && g.ownClaim != "" {
		return append(claims, g.ownClaim)
	}
	if len(claims) == 0 {
		for _, claim := range g.volumes {
			claims = append(claims, claim)
		}
	}
	return claims
}

// fields reads an object of a manifest. A field that is missing, or has another type, reads as empty.
type fields map[string]any

func (f fields) text(name string) string {
	text, _ := f[name].(string)
	return text
}

func (f fields) object(name string) fields {
	object, _ := f[name].(map[string]any)
	return object
}

func (f fields) objects(name string) (objects []fields) {
	items, _ := f[name].([]any)
	for _, item := range items {
		object, _ := item.(map[string]any)
		objects = append(objects, object)
	}
	return objects
}
