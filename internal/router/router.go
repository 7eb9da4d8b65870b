// Package router sends Minecraft connections to servers by the host name in their handshake.
package router

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/mcproto"
	"skerry.dev/skerry/internal/relay"
	"skerry.dev/skerry/internal/status"
)

const (
	handshakeTimeout = 5 * time.Second
	dialTimeout      = 2 * time.Second
	maxDials         = 3
	// maxShownHost bounds how much of a client's text comes back in a message or goes to the log.
	maxShownHost = 255
)

// VersionName stands in the version of a status in which the router gives its reason for having no server.
const VersionName = "Skerry router"

// Router routes connections. The zero value has no routes.
type Router struct {
	table atomic.Pointer[Table]
	seats seats
}

// refusalLog keeps a port scan from flooding the log.
var refusalLog = rate.NewLimiter(1, 20)

// SetTable replaces the routes. Players who are connected stay so.
func (r *Router) SetTable(table Table) { r.table.Store(&table) }

// Serve routes the connections of listener until ctx ends, and then waits up to drain for the players to leave.
func (r *Router) Serve(ctx context.Context, listener net.Listener, drain time.Duration) {
	relay.Serve(ctx, listener, drain, func(ctx context.Context, client net.Conn) {
		if err := r.handle(ctx, client); err != nil && refusalLog.Allow() {
			log.FromContext(ctx).Info("Refused a connection", "client", client.RemoteAddr().String(), "cause", err.Error())
		}
	})
}

func (r *Router) handle(ctx context.Context, client net.Conn) error {
	if err := client.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return err
	}
	// One reader serves the whole opening, or bytes that came with the handshake would be lost.
	in := bufio.NewReaderSize(client, 512)
	handshake, packet, err := mcproto.ReadHandshake(in)
	switch {
	case errors.Is(err, io.EOF):
		return nil // A load balancer's health check.
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no Minecraft handshake within %s", handshakeTimeout)
	case err != nil:
		return err
	}
	server, release, err := r.connect(ctx, handshake)
	if err != nil {
		refuse(client, in, handshake, err.Error())
		return err
	}
	defer release()
	defer server.Close()
	early, _ := in.Peek(in.Buffered())
	if _, err := server.Write(append(packet.Frame(), early...)); err != nil {
		return err
	}
	if err := client.SetDeadline(time.Time{}); err != nil {
		return err
	}
	relay.Join(client, server)
	return nil
}

// connect dials the best server for a client. Its errors are for the player to read.
func (r *Router) connect(ctx context.Context, handshake mcproto.Handshake) (server net.Conn, release func(), err error) {
	host := minecraftv1.Hostname(handshake.Host()).Canonical()
	var table Table
	if current := r.table.Load(); current != nil {
		table = *current
	}
	backends, known := table[host]
	if host = status.Clip(host, maxShownHost); !known {
		return nil, nil, fmt.Errorf("unknown host name %q: check the server address", host)
	}
	err = fmt.Errorf("no server for %s is ready: try again in a moment", host)
	for range min(maxDials, len(backends)) {
		backend, release, found := r.seats.take(backends, handshake.Intent != mcproto.IntentStatus)
		if !found {
			return nil, nil, fmt.Errorf("every server for %s is full", host)
		}
		server, dialErr := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", backend.Address)
		if dialErr == nil {
			return server, release, nil
		}
		release()
		backends = slices.DeleteFunc(slices.Clone(backends), func(b Backend) bool { return b.Address == backend.Address })
		err = fmt.Errorf("the servers for %s do not answer: try again in a moment", host)
	}
	return nil, nil, err
}

// refuse shows the reason where the player looks: in the server list, or on the disconnect screen.
// A client that is already gone cannot be told, so errors are dropped.
func refuse(client net.Conn, in *bufio.Reader, handshake mcproto.Handshake, reason string) {
	_ = client.SetDeadline(time.Now().Add(handshakeTimeout))
	if handshake.Intent == mcproto.IntentStatus {
		_ = mcproto.ServeStatus(in, client, mcproto.Status{
			Version:     mcproto.Version{Name: VersionName, Protocol: handshake.Protocol},
			Players:     &mcproto.Players{},
			Description: mcproto.Chat(reason),
		})
		return
	}
	_ = mcproto.RefuseLogin(client, reason)
	// Closing with the login packet unread would reset the connection, and could discard the message.
	_, _ = mcproto.Read(in, mcproto.MaxHandshake)
}
