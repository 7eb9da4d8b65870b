package federation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

const (
	serverKind      = "MinecraftServer"
	statefulSetKind = "MinecraftStatefulSet"
	// maxMembers is as many as a member takes in a stateful set.
	maxMembers = 10000
	// moveFeedback begins the name of the feedback that has a server's status.move.
	moveFeedback = "move/"
)

// gameCopy is the copy of a server or a stateful set. It has not been validated, so it is not decoded into its type.
// The zero value has no servers.
type gameCopy struct{ *unstructured.Unstructured }

func gameCopyOf(manifest *renderedManifest) gameCopy { return gameCopy{manifest.object()} }

func (g gameCopy) isSet() bool { return g.Unstructured != nil && g.GetKind() == statefulSetKind }

// spec and serverSpec are the object's own maps, or nil.
func (g gameCopy) spec() fields {
	if g.Unstructured == nil {
		return nil
	}
	return fields(g.Object).object("spec")
}

func (g gameCopy) serverSpec() fields {
	if g.isSet() {
		return g.spec().object("template").object("spec")
	}
	return g.spec()
}

func (g gameCopy) servers() []string {
	switch {
	case g.spec() == nil:
		return nil
	case !g.isSet():
		return []string{g.GetName()}
	}
	replicas, found := g.spec()["replicas"].(int64)
	if !found {
		replicas = 1
	}
	var servers []string
	for i := range int(min(replicas, maxMembers)) {
		server, _ := minecraftv1.StatefulSetMember(g.GetName(), i+1, "")
		servers = append(servers, server)
	}
	return servers
}

func (g gameCopy) ordinalOf(server string) int32 {
	ordinal, _ := strconv.ParseInt(strings.TrimPrefix(server, g.GetName()+"-"), 10, 32) // The hub has made the name.
	return int32(ordinal)
}

func (g gameCopy) claimsOf(server string) []string {
	claims := worldOf(g.Unstructured).claims
	for i, claim := range claims {
		prefix, ofFirstMember := strings.CutSuffix(claim, g.GetName()+"-1")
		if g.isSet() && ofFirstMember {
			claims[i] = prefix + server
		}
	}
	return claims
}

// version is the short form's, or else that of the variable which the usual images read. It may be empty.
func (g gameCopy) version() string {
	version := g.serverSpec().text("version")
	for _, container := range g.serverSpec().object("template").object("spec").objects("containers") {
		for _, variable := range container.objects("env") {
			if variable.text("name") == "VERSION" {
				version = cmp.Or(variable.text("value"), version)
			}
		}
	}
	return version
}

func (g gameCopy) deletesScaled() bool {
	return g.spec().object("persistentVolumeClaimRetentionPolicy").text("whenScaled") == string(minecraftv1.RetentionDelete)
}

// places returns the role and the epoch that the hub has given each of the copy's servers. It is nil if the hub has told it nothing.
func (g gameCopy) places() map[string]minecraftv1.WorldPlace {
	placeIn := func(holder fields) minecraftv1.WorldPlace {
		home := holder.object("home")
		epoch, _ := home["epoch"].(int64)
		return minecraftv1.WorldPlace{Role: minecraftv1.WorldRole(home.text("role")), Epoch: epoch, Recovered: recoveredIn(home)}
	}
	if g.spec().object("home") != nil {
		return map[string]minecraftv1.WorldPlace{g.GetName(): placeIn(g.spec())}
	}
	share := g.spec().object("share")
	if share == nil {
		return nil
	}
	places := map[string]minecraftv1.WorldPlace{}
	for _, member := range share.objects("members") {
		ordinal, _ := member["ordinal"].(int64)
		server, _ := minecraftv1.StatefulSetMember(g.GetName(), int(ordinal), "")
		places[server] = placeIn(member)
	}
	return places
}

func recoveredIn(home fields) *minecraftv1.Recovered {
	recovered := &minecraftv1.Recovered{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(home.object("recovered"), recovered)
	if err != nil || recovered.Epoch == 0 {
		return nil
	}
	return recovered
}

// serversHere returns the servers that the copy has on its cluster.
func (g gameCopy) serversHere() []string {
	if places := g.places(); places != nil {
		return slices.Sorted(maps.Keys(places))
	}
	return g.servers()
}

// holdsNoWorld is true for a copy that the hub has told of no world that is its own.
func (g gameCopy) holdsNoWorld() bool {
	places := g.places()
	for _, place := range places {
		if place.HasWorld() {
			return false
		}
	}
	return places != nil
}

// takeDowntime gives a copy that is on its way out the fields of a newer one that say when it stops. None of them restarts it.
func (g gameCopy) takeDowntime(from gameCopy) {
	if g.serverSpec() == nil || from.serverSpec() == nil {
		return
	}
	take := func(to, from fields, name string) {
		delete(to, name)
		if value, found := from[name]; found {
			to[name] = value
		}
	}
	for _, name := range []string{"drainTimeout", "drainSettle", "drainMessage", "stopped"} {
		take(g.serverSpec(), from.serverSpec(), name)
	}
	take(g.spec(), from.spec(), "stoppedMembers")
}

// stopAtOnce ends the wait for the copy's players.
func (g gameCopy) stopAtOnce() {
	if spec := g.serverSpec(); spec != nil {
		spec["drainTimeout"] = "0s"
	}
}

// setPlaces writes what the hub tells the cluster. With nil, the copy runs all its servers as if no world had ever moved.
func (g gameCopy) setPlaces(places map[string]minecraftv1.WorldPlace) {
	spec := g.spec()
	delete(spec, "home")
	delete(spec, "share")
	if places == nil || spec == nil {
		return
	}
	if !g.isSet() {
		if place, found := places[g.GetName()]; found {
			spec["home"] = place
		}
		return
	}
	var share minecraftv1.Share
	for server, place := range places {
		share.Members = append(share.Members, minecraftv1.SharedMember{Ordinal: g.ordinalOf(server), Home: &place})
	}
	slices.SortFunc(share.Members, func(a, b minecraftv1.SharedMember) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	spec["share"] = share
}

// reportPaths asks for the status.move of each server that has a part in a move.
func (g gameCopy) reportPaths(places map[string]minecraftv1.WorldPlace) (paths []workv1.JsonPath) {
	for _, server := range slices.Sorted(maps.Keys(places)) {
		if places[server].Move == nil {
			continue
		}
		path := ".status.move"
		if g.isSet() {
			path = fmt.Sprintf(".status.moves.%d", g.ordinalOf(server))
		}
		paths = append(paths, workv1.JsonPath{Name: moveFeedback + server, Path: path})
	}
	return paths
}

// asManifest returns the same revision as base, with the copy's present fields.
func (g gameCopy) asManifest(base *renderedManifest) (*renderedManifest, error) {
	raw, err := json.Marshal(g.Object)
	if err != nil {
		return nil, fmt.Errorf("encoding the copy: %w", err)
	}
	manifest := *base
	manifest.raw = raw
	return &manifest, nil
}
