package hostnet

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
)

// Host is the node that this process runs on.
type Host struct {
	// loaded is a digest of the plan that the firewall was last made from.
	loaded string
}

// Apply brings the node to the plan, and changes nothing that is already so.
func (h *Host) Apply(plan *Plan) error {
	// The firewall comes first, as the routes let traffic in.
	if err := h.applyFirewall(plan); err != nil {
		return fmt.Errorf("programming nftables: %w", err)
	}
	overlay, err := applyOverlay(plan)
	if err != nil {
		return fmt.Errorf("setting up %s: %w", overlayDevice, err)
	}
	routes, err := wantedRoutes(plan, overlay)
	if err != nil {
		return err
	}
	return applyRoutes(routes)
}

// Remove takes away all that Apply has ever made.
func (h *Host) Remove() error {
	h.loaded = ""
	_, err := applyOverlay(&Plan{})
	return errors.Join(err, applyRoutes(nil), removeFirewall())
}

// Surroundings returns the networks that the node's address is on, and the MTU for a tunnel over them.
func Surroundings(node Node) (networks []netip.Prefix, mtu int, err error) {
	const overhead, usual, leastForIPv6 = 80, 1420, 1280
	interfaces, err := net.Interfaces()
	for _, nic := range interfaces {
		addresses, _ := nic.Addrs() // A pod's interface may have just gone.
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && slices.Contains(node.Addresses, prefix.Addr()) {
				networks, mtu = append(networks, prefix.Masked()), cmp.Or(mtu, nic.MTU-overhead)
			}
		}
	}
	return networks, max(min(cmp.Or(mtu, usual), usual), leastForIPv6), err
}

// loosen turns the strict check of sources off for one of our devices, whatever the node's own setting.
func loosen(device string) error {
	return os.WriteFile("/proc/sys/net/ipv4/conf/"+device+"/rp_filter", []byte("2"), 0)
}
