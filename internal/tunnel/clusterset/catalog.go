package clusterset

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	mcsv1 "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	subv1 "skerry.dev/skerry/api/submariner/v1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/globalnet"
)

// Member is a cluster, as another one sees it.
type Member struct {
	// Subnets are all that its records may name.
	Subnets   []netip.Prefix
	Connected bool
}

// host is a pod of a headless Service, or the one address of any other.
type host struct {
	name    string
	address netip.Addr
	ready   bool
	// terminating is true for one that still serves.
	terminating bool
}

// serviceCopy is one cluster's copy of a Service.
type serviceCopy struct {
	cluster string
	// since is when it was exported, in seconds.
	since    int64
	headless bool
	// local is set for the reader's own copy, and connected for one that the reader reaches.
	local     bool
	connected bool
	ports     []mcsv1.ServicePort
	hosts     []host
}

// Service is all the copies of one Service, the oldest export first.
type Service []*serviceCopy

// Catalog holds the Services of a set.
type Catalog map[types.NamespacedName]Service

// NewCatalog reads the records as the cluster self does, which reaches its own Services at their own addresses.
func NewCatalog(records []discoveryv1.EndpointSlice, members map[string]Member, self string, mapping globalnet.Mapping) Catalog {
	catalog := Catalog{}
	for _, record := range records {
		cluster := record.Labels[mcsv1.LabelSourceCluster]
		local := cluster == self
		member, known := members[cluster]
		if local {
			member = Member{Subnets: mapping.Subnets(), Connected: true}
			known = true
		}
		key := types.NamespacedName{Namespace: record.Labels[subv1.SourceNamespaceLabel], Name: record.Labels[mcsv1.LabelServiceName]}
		if !known || !isDNSLabel(key.Namespace) || !isDNSLabel(key.Name) {
			continue
		}
		// A copy can have several records.
		own := catalog[key].copyOn(cluster)
		if own == nil {
			own = newServiceCopy(&record, local, member.Connected)
			catalog[key] = append(catalog[key], own)
		}
		own.addHosts(record.Endpoints, member.Subnets, mapping)
	}
	for _, service := range catalog {
		slices.SortFunc(service, func(a, b *serviceCopy) int {
			return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.cluster, b.cluster))
		})
	}
	return catalog
}

func isDNSLabel(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// copyOn returns a cluster's copy, or nil.
func (s Service) copyOn(cluster string) *serviceCopy {
	for _, c := range s {
		if c.cluster == cluster {
			return c
		}
	}
	return nil
}

func newServiceCopy(record *discoveryv1.EndpointSlice, local, connected bool) *serviceCopy {
	since, _ := strconv.ParseInt(record.Labels[fleetv1.ExportedLabel], 10, 64) // It only orders the copies.
	c := &serviceCopy{
		cluster:   record.Labels[mcsv1.LabelSourceCluster],
		since:     since,
		headless:  record.Labels[subv1.HeadlessLabel] == "true",
		local:     local,
		connected: connected,
	}
	for _, port := range record.Ports {
		c.ports = append(c.ports, mcsv1.ServicePort{
			Name:        ptr.Deref(port.Name, ""),
			Protocol:    ptr.Deref(port.Protocol, corev1.ProtocolTCP),
			AppProtocol: port.AppProtocol,
			Port:        ptr.Deref(port.Port, 0),
		})
	}
	return c
}

// dashes makes an address into a DNS label.
var dashes = strings.NewReplacer(".", "-", ":", "-")

// addHosts leaves out what is not in the subnets of the copy's cluster.
func (c *serviceCopy) addHosts(endpoints []discoveryv1.Endpoint, subnets []netip.Prefix, mapping globalnet.Mapping) {
	for _, endpoint := range endpoints {
		for _, text := range endpoint.Addresses {
			address, err := netip.ParseAddr(text)
			if err != nil || !cidr.Holds(subnets, address) {
				continue
			}
			h := host{
				name:        ptr.Deref(endpoint.Hostname, dashes.Replace(address.StringExpanded())),
				address:     address,
				ready:       isReady(endpoint.Conditions),
				terminating: servesWhileTerminating(endpoint.Conditions),
			}
			if c.local {
				h.address = mapping.ToOwn(address)
			}
			c.hosts = append(c.hosts, h)
		}
	}
}

// Exported returns the addresses of the cluster's own Services that the others may reach.
func (c Catalog) Exported() []netip.Addr {
	var addresses []netip.Addr
	for _, service := range c {
		for _, exported := range service {
			if !exported.local || exported.headless {
				continue
			}
			for _, h := range exported.hosts {
				addresses = append(addresses, h.address)
			}
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses
}

// Import merges the copies. The oldest decides the type, and each port's name.
func (s Service) Import() (mcsv1.ServiceImportSpec, []mcsv1.ClusterStatus) {
	spec := mcsv1.ServiceImportSpec{Type: mcsv1.ClusterSetIP, Ports: []mcsv1.ServicePort{}}
	if s[0].headless {
		spec.Type = mcsv1.Headless
	}
	var clusters []mcsv1.ClusterStatus
	for _, c := range s {
		clusters = append(clusters, mcsv1.ClusterStatus{Cluster: c.cluster})
		for _, port := range c.ports {
			nameTaken := slices.ContainsFunc(spec.Ports, func(p mcsv1.ServicePort) bool { return p.Name == port.Name })
			if !nameTaken {
				spec.Ports = append(spec.Ports, port)
			}
		}
	}
	return spec, clusters
}

// Conflict is true if the copies differ.
func (s Service) Conflict() status.Condition {
	for _, c := range s {
		oldest := s[0]
		if c.headless != oldest.headless {
			return status.True(string(mcsv1.ServiceExportReasonTypeConflict),
				"only one of %s and %s has a headless Service: a cluster without a copy goes by the older export, on %[1]s",
				oldest.cluster, c.cluster)
		}
		if !equality.Semantic.DeepEqual(c.ports, oldest.ports) {
			return status.True(string(mcsv1.ServiceExportReasonPortConflict),
				"%s and %s have different ports: a client may get either", oldest.cluster, c.cluster)
		}
	}
	return status.False(string(mcsv1.ServiceExportReasonNoConflicts), "all copies agree")
}
