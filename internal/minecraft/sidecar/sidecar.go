package sidecar

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
	"skerry.dev/skerry/internal/netutil/relay"
)

const stateFile = "state.json"

// state is what a sidecar needs to go on after its own restart, of which the proxy knows nothing.
type state struct {
	Orders Orders `json:"orders"`
	// Ports has every name that the pod has had. A proxy moves players off a server whose address changes,
	// and BungeeCord takes two servers with one address for the same.
	Ports map[string]int `json:"ports"`
}

type sidecar struct {
	job gamepod.BackendsJob

	mu sync.Mutex
	state
	listeners map[string]net.Listener
	// connections counts the open ones of each name.
	connections map[string]int
}

// Run serves the last orders and follows new ones, until ctx ends.
func Run(ctx context.Context, job gamepod.BackendsJob, in io.Reader, out io.Writer) error {
	s := &sidecar{job: job, state: state{Ports: map[string]int{}}, listeners: map[string]net.Listener{}, connections: map[string]int{}}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.closeAllBut(nil)
	}()
	if err := s.resume(ctx); err != nil {
		return err
	}
	go s.readOrders(ctx, in, out)
	<-ctx.Done()
	return nil
}

func (s *sidecar) resume(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	content, err := os.ReadFile(filepath.Join(s.job.StateDir, stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, &s.state); err != nil {
		return fmt.Errorf("decoding the last orders: %w", err)
	}
	return s.openAll(ctx, s.Orders.Names)
}

func (s *sidecar) readOrders(ctx context.Context, in io.Reader, out io.Writer) {
	lines := bufio.NewReader(in)
	answers := json.NewEncoder(out)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if err := answers.Encode(s.answer(ctx, line)); err != nil {
			slog.Error("The agent gets no answer", "cause", err)
		}
	}
}

func (s *sidecar) answer(ctx context.Context, line []byte) answer {
	var orders Orders
	// The decoder's error could quote the token.
	if err := json.Unmarshal(line, &orders); err != nil || orders.ID == "" {
		return answer{Error: "this line is no list of backends"}
	}
	receipt, err := s.follow(ctx, orders)
	if err != nil {
		return answer{ID: orders.ID, Error: err.Error()}
	}
	return answer{ID: orders.ID, Receipt: receipt}
}

// follow opens and stores the ports before the file names them.
func (s *sidecar) follow(ctx context.Context, orders Orders) (Receipt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	orders.Token = cmp.Or(orders.Token, s.Orders.Token)
	if orders.Token == "" {
		return Receipt{}, errors.New("the forwarding secret has changed since the pod started")
	}
	if err := s.openAll(ctx, orders.Names); err != nil {
		return Receipt{}, err
	}
	s.Orders = orders
	if err := s.save(); err != nil {
		return Receipt{}, err
	}

	kept := s.namesInUse()
	names := slices.Concat(orders.Names, kept)
	list := proxyconfig.ServerList{Addresses: map[string]string{}, Fallback: orders.Fallback, ForcedHosts: orders.ForcedHosts}
	for _, name := range names {
		list.Addresses[name] = addressOf(s.Ports[name])
	}
	shadowed, err := proxyconfig.WriteServers(s.job.Dir, s.job.Mode, list)
	if err != nil {
		return Receipt{}, err
	}
	s.closeAllBut(names)
	return Receipt{Kept: kept, Shadowed: shadowed}, nil
}

func (s *sidecar) save() error {
	content, err := json.Marshal(s.state)
	if err != nil {
		return fmt.Errorf("encoding the orders: %w", err)
	}
	path := filepath.Join(s.job.StateDir, stateFile)
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// namesInUse returns the names with open connections that the orders lack. A proxy would move those players off.
func (s *sidecar) namesInUse() []string {
	isSpare := func(name string) bool { return s.connections[name] == 0 || slices.Contains(s.Orders.Names, name) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.listeners)), isSpare)
}

// connect leads a connection of the proxy's to the router, which answers in the game's own protocol.
func (s *sidecar) connect(ctx context.Context, proxy net.Conn, name string) (server relay.Conn, ended func()) {
	s.mu.Lock()
	orders := s.Orders
	s.connections[name]++
	s.mu.Unlock()
	ended = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.connections[name]--
	}
	token := backends.Token(orders.Token)
	hello := backends.Hello{Namespace: orders.Namespace, Proxy: orders.Proxy, Backend: name, Token: token, Run: orders.Run}
	router, err := backends.Dial(ctx, orders.Routers, hello)
	if err != nil {
		slog.Warn("A backend cannot be reached", "backend", name, "cause", err)
		_ = backends.Refuse(proxy, bufio.NewReader(proxy), "This server cannot be reached. Try again in a moment.") // It is hung up on anyway.
		ended()
		return nil, nil
	}
	return router, ended
}
