package router

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/pires/go-proxyproto"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

const (
	// maxOpening bounds the connections that have yet to reach a server, and so the memory that strangers can take.
	maxOpening = 4096
	// maxAddresses is how many addresses have a rate of their own. The one that has been quiet longest is forgotten.
	maxAddresses = 1 << 16
)

var errRateLimited = errors.New("too many connections from this address")

// endpoints are the two ends of a player's connection, before any proxy.
type endpoints struct{ source, destination net.Addr }

func addressOf(addr net.Addr) netip.Addr {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap().WithZone("")
	}
	return netip.Addr{}
}

// admit finds out who the client is, and charges them for the connection. A trusted proxy must
// say so in a header, and anybody else's header is junk: guessing would let addresses be forged.
func (r *Router) admit(client net.Conn, in *bufio.Reader) (endpoints, error) {
	ends := endpoints{client.RemoteAddr(), client.LocalAddr()}
	if peer := addressOf(ends.source); slices.ContainsFunc(r.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(peer) }) {
		if _, err := in.Peek(1); err != nil {
			return ends, err
		}
		header, err := proxyproto.Read(in)
		if err != nil {
			return ends, fmt.Errorf("a trusted proxy has to send a PROXY header: %w", err)
		}
		source, destination, isTCP := header.TCPAddrs()
		if !isTCP || !header.Command.IsProxy() {
			return ends, nil // The proxy's own health check.
		}
		ends = endpoints{source, destination}
	}
	if r.Rate > 0 && !r.rates.allow(addressOf(ends.source), rate.Limit(r.Rate), max(r.Burst, 1), r.now()) {
		return ends, errRateLimited
	}
	return ends, nil
}

type rates struct {
	mu       sync.Mutex
	limiters *lru.Cache
}

func (r *rates) allow(address netip.Addr, limit rate.Limit, burst int, now time.Time) bool {
	// One subscriber has a whole /64.
	if prefix, err := address.Prefix(64); err == nil {
		address = prefix.Addr()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limiters == nil {
		r.limiters = lru.New(maxAddresses)
	}
	limiter, known := r.limiters.Get(address)
	if !known {
		limiter = rate.NewLimiter(limit, burst)
		r.limiters.Add(address, limiter)
	}
	return limiter.(*rate.Limiter).AllowN(now, 1)
}
