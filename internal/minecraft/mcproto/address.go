package mcproto

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// WithPort returns HOST:PORT for an address as a player would type it, where the port is optional.
func WithPort(address string) (string, error) {
	return WithDefaultPort(address, minecraftv1.DefaultPort)
}

// WithDefaultPort is WithPort for an edition with another port.
func WithDefaultPort(address string, defaultPort int) (string, error) {
	address = strings.TrimSpace(address)
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
		port = strconv.Itoa(defaultPort)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
		return "", fmt.Errorf("%q is not HOST or HOST:PORT", address)
	}
	return net.JoinHostPort(host, port), nil
}
