package hostnet

import (
	"errors"
	"maps"
	"net/netip"
	"reflect"
	"slices"

	"github.com/google/nftables"
	"k8s.io/apimachinery/pkg/util/sets"
)

var publicTable = &nftables.Table{Family: nftables.TableFamilyINet, Name: "skerry-public"}

// Public is the data path of the hub's public addresses. After an error it has to be loaded anew.
type Public struct {
	conn  *nftables.Conn
	mark  Mark
	sites map[netip.Addr]*Site
	// claims has the elements that want each slot, of which the first has it. Two addresses can name one source.
	claims map[slot][]claim
	// shapes are the maps that elements have been added to.
	shapes sets.Set[shape]
}

// claim is the value that an address wants a slot to have.
type claim struct {
	address netip.Addr
	value   string
}

// LoadPublic replaces all rules in one step. Connections that are open stay so. The mark is that of the node's Host.
func LoadPublic(sites map[netip.Addr]*Site, mark Mark) (*Public, error) {
	conn, err := connect(nftables.AsLasting())
	if err != nil {
		return nil, err
	}
	p := &Public{
		conn:   conn,
		mark:   mark,
		sites:  map[netip.Addr]*Site{},
		claims: map[slot][]claim{},
		shapes: sets.New[shape](),
	}
	if err := p.load(sites); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Public) load(sites map[netip.Addr]*Site) error {
	r := p.newRuleset()
	r.definePublic()
	before := map[slot][]claim{}
	for _, address := range slices.SortedFunc(maps.Keys(sites), netip.Addr.Compare) {
		p.record(address, sites[address], before)
	}
	if _, err := p.commit(r, before); err != nil {
		return err
	}
	// The new rules are in force, so stale flows go even if an address cannot be answered for.
	answerErr := answerForAll(sites)
	purgeErr := p.purgeFlows(nil)
	return errors.Join(answerErr, purgeErr)
}

func (p *Public) newRuleset() *ruleset {
	return &ruleset{Conn: p.conn, table: publicTable, mark: p.mark}
}

// Close leaves the rules as they are.
func (p *Public) Close() error { return p.conn.CloseLasting() }

// Intact is false if another program has flushed the rules.
func (p *Public) Intact() bool {
	_, err := p.conn.ListChain(publicTable, arrivalsChain)
	return err == nil
}

// Set changes what one address does, or with nil takes it away. It touches nothing else.
func (p *Public) Set(address netip.Addr, site *Site) error {
	old := p.sites[address]
	if reflect.DeepEqual(old, site) {
		return nil
	}
	before := map[slot][]claim{}
	p.record(address, site, before)
	removed, err := p.commit(p.newRuleset(), before)
	if err != nil {
		return err
	}
	if old.needsAnswering() != site.needsAnswering() {
		if err := answerFor(address, site.needsAnswering()); err != nil {
			return err
		}
	}
	// At the node's own address, a flow from before its rule is tracked as one to the node.
	if removed || old.drains() || site.hasRanges() || site == nil || site.Own {
		return p.purgeFlows(sets.New(address))
	}
	return nil
}

// record takes a site in, and keeps in before what each slot that it touches had at first.
func (p *Public) record(address netip.Addr, site *Site, before map[slot][]claim) {
	remember := func(s slot) {
		if _, known := before[s]; !known {
			before[s] = slices.Clone(p.claims[s])
		}
	}
	for _, e := range p.sites[address].elements(address) {
		remember(e.slot)
		p.claims[e.slot] = slices.DeleteFunc(p.claims[e.slot], func(c claim) bool { return c.address == address })
		if len(p.claims[e.slot]) == 0 {
			delete(p.claims, e.slot)
		}
	}
	for _, e := range site.elements(address) {
		remember(e.slot)
		p.claims[e.slot] = append(p.claims[e.slot], claim{address: address, value: e.value})
		slices.SortStableFunc(p.claims[e.slot], func(a, b claim) int { return a.address.Compare(b.address) })
	}
	if site == nil {
		delete(p.sites, address)
	} else {
		p.sites[address] = site
	}
}

// commit sends the slots that have changed in one transaction, and says whether any lost its value.
func (p *Public) commit(r *ruleset, before map[slot][]claim) (removed bool, err error) {
	deleted := map[shape][]nftables.SetElement{}
	added := map[shape][]nftables.SetElement{}
	for s, was := range before {
		is := p.claims[s]
		unchanged := len(was) > 0 && len(is) > 0 && was[0].value == is[0].value
		if unchanged {
			continue
		}
		if len(was) > 0 {
			deleted[s.shape] = append(deleted[s.shape], nftables.SetElement{Key: []byte(s.key)})
		}
		if len(is) > 0 {
			added[s.shape] = append(added[s.shape], nftables.SetElement{Key: []byte(s.key), Val: []byte(is[0].value)})
		}
	}
	for s, elements := range deleted {
		r.deleteElements(s.set(), elements)
	}
	for s, elements := range added {
		if !p.shapes.Has(s) {
			p.shapes.Insert(s)
			r.defineOnDemand(s)
		}
		r.addElements(s.set(), elements)
	}
	return len(deleted) > 0, r.commit()
}

// RemovePublic takes away all that a Public has ever made.
func RemovePublic() error {
	conn, err := connect()
	if err != nil {
		return err
	}
	// The node stops answering first, as without the rules its own ports would be open at the addresses.
	if err := answerForAll(nil); err != nil {
		return err
	}
	r := &ruleset{Conn: conn, table: publicTable}
	r.dropTable()
	return r.commit()
}
