package clusterset

import (
	"fmt"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/miekg/dns"
	"k8s.io/apimachinery/pkg/types"
)

// Zone holds the names of a set's Services.
const Zone = "clusterset.local."

// ttl is short, as an answer depends on health.
const ttl = 5

// Resolver answers for Zone. It fails every query until it has a catalog.
type Resolver struct {
	catalog atomic.Pointer[Catalog]
}

// Serve replaces the catalog.
func (r *Resolver) Serve(catalog Catalog) { r.catalog.Store(&catalog) }

// ServeDNS implements dns.Handler.
func (r *Resolver) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	reply := r.Answer(query)
	limit := dns.MinMsgSize
	if _, isTCP := w.LocalAddr().(*net.TCPAddr); isTCP {
		limit = dns.MaxMsgSize
	} else if edns := query.IsEdns0(); edns != nil {
		limit = int(edns.UDPSize())
		reply.SetEdns0(edns.UDPSize(), false)
	}
	reply.Truncate(limit)
	_ = w.WriteMsg(reply) // The client asks again.
}

func header(name string, kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: kind, Class: dns.ClassINET, Ttl: ttl}
}

// Answer replies to one query.
func (r *Resolver) Answer(query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	if len(query.Question) != 1 || !dns.IsSubDomain(Zone, query.Question[0].Name) {
		return reply.SetRcode(query, dns.RcodeRefused)
	}
	catalog := r.catalog.Load()
	if catalog == nil {
		return reply.SetRcode(query, dns.RcodeServerFailure)
	}
	answers, exists := catalog.lookUp(query.Question[0])
	reply.Authoritative = true
	reply.Answer = answers
	if !exists {
		reply.Rcode = dns.RcodeNameError
	}
	if len(answers) == 0 {
		reply.Ns = []dns.RR{&dns.SOA{Hdr: header(Zone, dns.TypeSOA), Ns: Zone, Mbox: Zone, Serial: 1, Minttl: ttl}}
	}
	return reply
}

// question is [_PORT._PROTOCOL. or [HOST.]CLUSTER.]SERVICE.NAMESPACE.svc.clusterset.local.
type question struct {
	service                       types.NamespacedName
	cluster, host, port, protocol string
}

func parseQuestion(name string) (question, bool) {
	rest, isService := strings.CutSuffix(strings.ToLower(name), ".svc."+Zone)
	parts := strings.Split(rest, ".")
	if !isService || len(parts) < 2 || len(parts) > 4 {
		return question{}, false
	}
	slices.Reverse(parts)
	parts = append(parts, "", "")

	q := question{service: types.NamespacedName{Namespace: parts[0], Name: parts[1]}}
	if protocol, namesPort := strings.CutPrefix(parts[2], "_"); namesPort {
		q.protocol = protocol
		q.port = strings.TrimPrefix(parts[3], "_")
	} else {
		q.cluster = parts[2]
		q.host = parts[3]
	}
	return q, true
}

func (c Catalog) lookUp(asked dns.Question) (answers []dns.RR, exists bool) {
	if strings.EqualFold(asked.Name, "dns-version."+Zone) && asked.Qtype == dns.TypeTXT {
		return []dns.RR{&dns.TXT{Hdr: header(asked.Name, dns.TypeTXT), Txt: []string{"1.0.0"}}}, true
	}
	q, ok := parseQuestion(asked.Name)
	if !ok {
		return nil, false
	}
	copies := slices.DeleteFunc(slices.Clone(c[q.service]), func(c *serviceCopy) bool { return !q.names(c) })
	if len(copies) == 0 {
		return nil, false
	}
	for _, chosen := range q.choose(copies, asked.Qtype) {
		for _, h := range chosen.hosts {
			answers = append(answers, q.records(asked, chosen, h)...)
		}
	}
	answers = dns.Dedup(answers, nil)
	rand.Shuffle(len(answers), reflect.Swapper(answers))
	return answers, true
}

// names says whether a copy has the cluster and the host that the question names, if it names any.
func (q question) names(c *serviceCopy) bool {
	if q.cluster != "" && c.cluster != q.cluster {
		return false
	}
	if q.host == "" {
		return true
	}
	return c.headless && slices.ContainsFunc(c.hosts, func(h host) bool { return h.name == q.host })
}

// choose returns the copies to answer with, each with just its fitting hosts.
func (q question) choose(copies []*serviceCopy, kind uint16) []serviceCopy {
	// A cluster's own copy decides the type there, so that no other cluster can put it out of use.
	headless := copies[0].headless
	if own := slices.IndexFunc(copies, func(c *serviceCopy) bool { return c.local }); own >= 0 {
		headless = copies[own].headless
	}

	chosen := q.fitting(copies, kind, headless, func(h host) bool { return h.ready })
	if len(chosen) == 0 {
		chosen = q.fitting(copies, kind, headless, func(h host) bool { return h.terminating })
	}
	if headless || len(chosen) == 0 {
		return chosen
	}
	pick := slices.IndexFunc(chosen, func(c serviceCopy) bool { return c.local })
	if pick < 0 {
		pick = rand.IntN(len(chosen))
	}
	return chosen[pick : pick+1]
}

func (q question) fitting(copies []*serviceCopy, kind uint16, headless bool, serves func(host) bool) []serviceCopy {
	var found []serviceCopy
	for _, c := range copies {
		narrowed := *c
		narrowed.hosts = slices.DeleteFunc(slices.Clone(c.hosts), func(h host) bool { return !q.fits(h, kind, serves(h) && c.connected) })
		if len(narrowed.hosts) > 0 && c.headless == headless {
			found = append(found, narrowed)
		}
	}
	return found
}

// fits says whether a host belongs in the answer. A name with a cluster gets that one's, healthy or not.
func (q question) fits(h host, kind uint16, healthy bool) bool {
	otherFamily := (kind == dns.TypeA && !h.address.Is4()) || (kind == dns.TypeAAAA && h.address.Is4())
	otherHost := q.host != "" && h.name != q.host
	if otherFamily || otherHost {
		return false
	}
	return healthy || q.cluster != ""
}

func (q question) records(asked dns.Question, c serviceCopy, h host) []dns.RR {
	head := header(asked.Name, asked.Qtype)
	switch {
	case asked.Qtype == dns.TypeA && q.protocol == "":
		return []dns.RR{&dns.A{Hdr: head, A: h.address.AsSlice()}}
	case asked.Qtype == dns.TypeAAAA && q.protocol == "":
		return []dns.RR{&dns.AAAA{Hdr: head, AAAA: h.address.AsSlice()}}
	case asked.Qtype == dns.TypeSRV:
		return q.srvRecords(head, c, h)
	default:
		return nil
	}
}

func (q question) srvRecords(head dns.RR_Header, c serviceCopy, h host) []dns.RR {
	target := fmt.Sprintf("%s.%s.%s.svc.%s", c.cluster, q.service.Name, q.service.Namespace, Zone)
	if c.headless {
		target = h.name + "." + target
	}
	var records []dns.RR
	for _, port := range c.ports {
		isNamed := port.Name == q.port && strings.EqualFold(string(port.Protocol), q.protocol)
		if q.protocol == "" || isNamed {
			records = append(records, &dns.SRV{Hdr: head, Weight: 1, Port: uint16(port.Port), Target: target})
		}
	}
	return records
}
