package overview

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
)

type branch struct {
	text     string
	children []branch
}

func leaf(name string, state State, details ...string) branch {
	parts := []string{state.describe()}
	for _, detail := range details {
		if detail != "" {
			parts = append(parts, detail)
		}
	}
	return branch{text: name + "  " + strings.Join(parts, ", ")}
}

func players(count *int32) string {
	switch {
	case count == nil:
		return ""
	case *count == 1:
		return "1 player"
	}
	return fmt.Sprint(*count, " players")
}

// add leaves out a group that is empty.
func (b *branch) add(title string, children []branch) {
	if len(children) > 0 {
		b.children = append(b.children, branch{text: title, children: children})
	}
}

func (b branch) write(w io.Writer, indent string) {
	fmt.Fprintln(w, progress.OneLine(b.text))
	for i, child := range b.children {
		fork := "├─ "
		below := "│  "
		if i == len(b.children)-1 {
			fork = "└─ "
			below = "   "
		}
		fmt.Fprintf(w, "%s%s", indent, fork)
		child.write(w, indent+below)
	}
}

// Tree writes the whole overview as one tree. Whatever is not ready has its cause beside it.
func (o *Overview) Tree(w io.Writer) error {
	root := leaf(o.title(), o.State, players(&o.Players))
	for _, line := range o.forgottenLines() {
		root.children = append(root.children, branch{text: line})
	}
	var clusters, pools, packs []branch
	for _, c := range o.Clusters {
		cluster := leaf(c.Name, c.State, players(&c.Players))
		cluster.children = slices.Concat(o.linkBranches(c.Name), o.addressBranches(c.Name))
		clusters = append(clusters, cluster)
	}
	for _, pool := range o.Pools {
		pools = append(pools, leaf(pool.Name, pool.State, fmt.Sprint(pool.Used, " used"), fmt.Sprint(pool.Free, " free")))
	}
	for _, pack := range o.Packs {
		b := leaf(pack.Name+" ("+pack.Kind+")", pack.State)
		b.children = workloadBranches(pack.Instances)
		packs = append(packs, b)
	}
	root.add("clusters", clusters)
	if o.Role != fleetv1.RoleHub {
		root.add("links", o.linkBranches(""))
		root.add("addresses", o.addressBranches(""))
	}
	root.add("federated", workloadBranches(o.Federated))
	root.add("on this cluster", workloadBranches(o.Minecraft))
	root.add("pools", pools)
	root.add("packs", packs)
	var text strings.Builder
	root.write(&text, "")
	_, err := io.WriteString(w, text.String())
	return err
}

// linkBranches are those to one cluster, or to all.
func (o *Overview) linkBranches(to string) (branches []branch) {
	for _, link := range o.Links {
		if to == "" || link.Cluster == to {
			text := "tunnel to " + link.Cluster + "  " + describeLink(link)
			if link.Latency != "" {
				text += ", " + link.Latency
			}
			branches = append(branches, branch{text: text})
		}
	}
	return branches
}

func (o *Overview) addressBranches(cluster string) (branches []branch) {
	for _, a := range o.Addresses {
		if a.Cluster == cluster {
			branches = append(branches, leaf(a.Kind+" "+path.Join(a.Namespace, a.Name), a.State, a.joinedIPs()))
		}
	}
	return branches
}

func workloadBranches(workloads []Workload) (branches []branch) {
	for _, w := range workloads {
		if w.Reason == fleetv1.ReasonCheckClusters {
			w.State = State{} // The causes follow.
		}
		kind := strings.TrimPrefix(w.Kind, "Federated")
		name := strings.TrimSpace(kind + " " + path.Join(w.Namespace, w.Name))
		b := leaf(name, w.State, players(w.Players))
		if w.Rollout != nil && !w.Rollout.Ready && w.Rollout.Reason != w.Reason {
			b.children = append(b.children, leaf("rollout", *w.Rollout))
		}
		b.children = append(b.children, workloadBranches(w.Copies)...)
		for _, world := range w.Worlds {
			b.children = append(b.children, branch{text: "world " + world.Server + "  " + describeWorld(world)})
		}
		branches = append(branches, b)
	}
	return branches
}
