package sidecar

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"syscall"

	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
	"skerry.dev/skerry/internal/netutil/relay"
)

const (
	firstPort = 31000
	// untilPlayersLeave keeps the connections of a port that has been closed.
	untilPlayersLeave = math.MaxInt64
)

func addressOf(port int) string { return gamepod.Address(proxyconfig.SidecarHost, int32(port)) }

func (s *sidecar) openAll(ctx context.Context, names []string) error {
	for _, name := range names {
		if s.listeners[name] != nil {
			continue
		}
		listener, err := s.listen(ctx, name)
		if err != nil {
			return fmt.Errorf("opening a port for %s: %w", name, err)
		}
		s.listeners[name] = listener
		go relay.Forward(ctx, listener, untilPlayersLeave, func(ctx context.Context, proxy net.Conn) (relay.Conn, func()) {
			return s.connect(ctx, proxy, name)
		})
	}
	return nil
}

// listen gives a new name a port that no other has had.
func (s *sidecar) listen(ctx context.Context, name string) (net.Listener, error) {
	if port, known := s.Ports[name]; known {
		return relay.Listen(ctx, addressOf(port))
	}
	next := firstPort
	for _, port := range s.Ports {
		next = max(next, port+1)
	}
	for port := next; port <= math.MaxUint16; port++ {
		listener, err := relay.Listen(ctx, addressOf(port))
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			return nil, err
		}
		s.Ports[name] = port
		return listener, nil
	}
	return nil, errors.New("the pod has had as many names as there are ports, and has to be replaced")
}

func (s *sidecar) closeAllBut(names []string) {
	for name, listener := range s.listeners {
		if !slices.Contains(names, name) {
			listener.Close()
			delete(s.listeners, name)
		}
	}
}
