package router

import (
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/pires/go-proxyproto"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"skerry.dev/skerry/internal/netutil/cidr"
)

const (
	// maxAllowances is how many rates are kept. The one that has been quiet longest is forgotten.
	maxAllowances = 1 << 16
	// subscriberBits is the IPv6 prefix of one subscriber.
	subscriberBits = 64
)

var (
	errRateLimited = errors.New("too many connections from this address")
	// carrierNAT is private in effect, and some clusters number their nodes and pods from it.
	carrierNAT = netip.MustParsePrefix("100.64.0.0/10")
)

// endpoints are the two ends of a player's connection, before any proxy.
type endpoints struct{ source, destination net.Addr }

func addressOf(addr net.Addr) netip.Addr {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap().WithZone("")
	}
	return netip.Addr{}
}

// masked cuts an IPv6 address down to its prefix, and leaves an IPv4 address whole.
func masked(address netip.Addr, bits int) netip.Addr {
	if prefix, err := address.Prefix(bits); err == nil {
		return prefix.Addr()
	}
	return address
}

// admit finds out who the client is, and charges them for the connection. A trusted proxy must
// say so in a header, and anybody else's header is junk: guessing would let addresses be forged.
func (c *incoming) admit() error {
	peer := addressOf(c.source)
	if !cidr.Holds(c.TrustedProxies, peer) {
		c.shared = c.SharedAddresses
		if c.shared {
			return nil
		}
		return c.charge(allowance{})
	}
	if _, err := c.in.Peek(1); err != nil {
		return err
	}
	header, err := proxyproto.Read(c.in)
	if err != nil {
		return fmt.Errorf("a trusted proxy has to send a PROXY header: %w", err)
	}
	source, destination, isTCP := header.TCPAddrs()
	if !isTCP || !header.Command.IsProxy() {
		return nil // The proxy's own health check.
	}
	c.identify(endpoints{source, destination})
	return c.charge(allowance{})
}

func (c *incoming) identify(client endpoints) {
	c.endpoints = client
	c.pendingConns.attribute(c.pending, addressOf(client.source))
}

// admitLogin charges a login from an address that may stand for many clients. A private one is likely to be a node's or a
// load balancer's, so there only the player's name tells clients apart.
func (c *incoming) admitLogin() error {
	if !c.shared {
		return nil
	}
	playersOwn := allowance{purpose: forPlayer, player: crc32.ChecksumIEEE([]byte(c.player))}
	if err := c.charge(playersOwn); err != nil {
		return err
	}
	source := addressOf(c.source)
	isPrivate := source.IsPrivate() || !source.IsGlobalUnicast() || carrierNAT.Contains(source)
	if isPrivate {
		return nil
	}
	return c.charge(allowance{purpose: forLogins})
}

// allowance names one rate. Its zero purpose is all of an address's connections.
type allowance struct {
	address netip.Addr
	purpose purpose
	// player is a checksum of the name, which is the client's text and can be long.
	player uint32
}

type purpose byte

const (
	forPings purpose = iota + 1
	forLogins
	forPlayer
	forStreams
)

// charge takes one connection out of an allowance of the client's address.
func (c *incoming) charge(from allowance) error {
	limited := c.Rate > 0
	if !limited {
		return nil
	}
	from.address = masked(addressOf(c.source), subscriberBits)
	allowed := c.rates.allow(from, rate.Limit(c.Rate), max(c.Burst, 1), c.now())
	if !allowed {
		return errRateLimited
	}
	return nil
}

type rates struct {
	mu       sync.Mutex
	limiters *lru.Cache
}

func (r *rates) allow(key allowance, limit rate.Limit, burst int, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limiters == nil {
		r.limiters = lru.New(maxAllowances)
	}
	limiter, known := r.limiters.Get(key)
	if !known {
		limiter = rate.NewLimiter(limit, burst)
		r.limiters.Add(key, limiter)
	}
	return limiter.(*rate.Limiter).AllowN(now, 1)
}
