package overview

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/fleet/kubefed"
)

// table aligns its cells, and makes them safe to print.
type table struct{ *tabwriter.Writer }

func (t table) row(cells ...string) {
	for i := range cells {
		cells[i] = progress.OneLine(cells[i])
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// header begins a section, unless that has no rows.
func (t table) header(rows int, titles ...string) {
	if rows > 0 {
		t.row()
		t.row(titles...)
	}
}

// Print writes the overview as tables. Whatever is not ready has its cause beside it.
func (o *Overview) Print(w io.Writer) error {
	t := table{tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)}
	t.row(o.title() + ": " + o.Message)
	t.row(fmt.Sprintf("Players: %d", o.Players))
	for _, line := range o.forgottenLines() {
		t.row(line)
	}
	t.clusters(o.Clusters)
	t.links(o.Links)
	t.pools(o.Pools)
	t.addresses(o.Addresses)
	t.workloads("FEDERATED", o.Federated)
	t.workloads("ON THIS CLUSTER", o.Minecraft)
	t.packs(o.Packs)
	return t.Flush()
}

func (o *Overview) title() string {
	return fmt.Sprintf("%s (%s)", cmp.Or(o.Name, "This cluster"), o.Role)
}

func (t table) clusters(clusters []Cluster) {
	t.header(len(clusters), "CLUSTER", "ROLE", "KUBERNETES", "PLAYERS", "STATE")
	for _, c := range clusters {
		t.row(c.Name, c.Role, cmp.Or(c.KubernetesVersion, "-"), count(&c.Players), c.describe())
	}
}

func (t table) links(links []fleetv1.Link) {
	t.header(len(links), "TUNNEL TO", "SUBNETS", "LATENCY", "STATE")
	for _, link := range links {
		subnets := strings.Join(link.Subnets, ",")
		t.row(link.Cluster, cmp.Or(subnets, "-"), cmp.Or(link.Latency, "-"), describeLink(link))
	}
}

func (t table) pools(pools []Pool) {
	t.header(len(pools), "POOL", "RANGES", "USED", "FREE", "STATE")
	for _, pool := range pools {
		t.row(pool.Name, strings.Join(pool.CIDRs, ","), fmt.Sprint(pool.Used), fmt.Sprint(pool.Free), pool.describe())
	}
}

func (t table) addresses(addresses []Address) {
	t.header(len(addresses), "PUBLIC ADDRESS", "FOR", "KIND", "STATE")
	for _, address := range addresses {
		holder := path.Join(address.Namespace, address.Name)
		if address.Cluster != "" {
			holder += " on " + address.Cluster
		}
		t.row(cmp.Or(address.joinedIPs(), "-"), holder, address.Kind, address.describe())
	}
}

func (t table) workloads(title string, workloads []Workload) {
	t.header(len(workloads), title, "KIND", "PLAYERS", "STATE")
	for _, workload := range workloads {
		state := workload.describe()
		if workload.Reason == fleetv1.ReasonCheckClusters {
			state = "Not ready" // The causes follow.
		}
		kind := strings.TrimPrefix(workload.Kind, "Federated")
		t.row(path.Join(workload.Namespace, workload.Name), kind, count(workload.Players), state)
		for _, placed := range workload.Copies {
			t.row("  on "+placed.Name, "", count(placed.Players), placed.describe())
		}
		for _, world := range workload.Worlds {
			t.row("  world "+world.Server, "", "", describeWorld(world))
		}
	}
}

func (t table) packs(packs []Pack) {
	t.header(len(packs), "PACK", "KIND", "INSTANCES", "STATE")
	for _, pack := range packs {
		t.row(pack.Name, pack.Kind, strconv.Itoa(len(pack.Instances)), pack.describe())
		for _, instance := range pack.Instances {
			if !instance.Ready {
				t.row("  "+path.Join(instance.Namespace, instance.Name), "", "", instance.describe())
			}
		}
	}
}

func (e Eviction) describe() string {
	return fmt.Sprintf("The hub no longer places %s here. Unless it does again, or this agent is updated, its objects are deleted after %s",
		e.Work, e.NotBefore.Local().Format(time.DateTime))
}

// describeWorld leaves the cause of a wait to the clusters' states.
func describeWorld(world kubefed.WorldStatus) string {
	text := "On " + world.Cluster
	if world.LostTime != nil {
		text += ", last heard from at " + world.LostTime.Local().Format(time.DateTime)
	}
	if move := world.Move; move != nil {
		text += fmt.Sprintf(", moving from %s to %s: %s", move.From, move.To, move.Phase)
		if move.Copied < move.Total {
			text += fmt.Sprintf(", %.0f%%", 100*float64(move.Copied)/float64(move.Total))
		}
	}
	for _, left := range world.LeftBehind {
		text += "; left behind on " + left.Cluster
		if left.PlayedUntil != nil {
			text += ", and played on there until " + left.PlayedUntil.Local().Format(time.DateTime)
		}
	}
	return text
}

func describeLink(link fleetv1.Link) string {
	if link.Connected {
		return strings.TrimSuffix("Connected, "+link.Message, ", ")
	}
	return "Not connected: " + link.Message
}

func (s State) describe() string {
	switch {
	case s.Reason == skerrymeta.ReasonClockSkew, s.Reason == fleetv1.ReasonCredentialShared:
		return "Ready, but " + s.Message
	case s.Ready && s.Reason == minecraftv1.ReasonAsleep:
		return s.Reason
	case s.Ready:
		return "Ready"
	}
	return strings.TrimSuffix(cmp.Or(s.Reason, "Not ready")+": "+s.Message, ": ")
}

func count(players *int32) string {
	if players == nil {
		return "-"
	}
	return strconv.Itoa(int(*players))
}
