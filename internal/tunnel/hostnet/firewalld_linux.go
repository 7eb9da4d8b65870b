package hostnet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"

	"skerry.dev/skerry/internal/tunnel/contract"
	"skerry.dev/skerry/internal/tunnel/wire"
)

const firewalldTable = "firewalld"

// zoneChains are where firewalld picks a forwarded packet's zone: before its version 1, in that version, and since.
var zoneChains = []string{"filter_FORWARD_IN_ZONES", "filter_FORWARD_ZONES", "filter_FORWARD_POLICIES"}

// checkFirewalld fails if firewalld runs, and has no zone for our devices. It then rejects what comes from them.
// Its newer versions let no other program edit their table.
func checkFirewalld(conn *nftables.Conn, chains []*nftables.Chain) error {
	var rules []*nftables.Rule
	for _, chain := range chains {
		if chain.Table.Name != firewalldTable || !slices.Contains(zoneChains, chain.Name) {
			continue
		}
		found, err := conn.GetRules(chain.Table, chain)
		if err != nil {
			return unreadable(contract.InFirewall, "firewalld's rules", err)
		}
		rules = append(rules, found...)
	}
	if len(rules) == 0 || slices.ContainsFunc(rules, trustsAll) {
		return nil
	}
	if namesDevice(rules, wire.Device) && namesDevice(rules, overlayDevice) {
		return nil
	}
	command := fmt.Sprintf("firewall-cmd --zone=trusted --add-interface=%s --add-interface=%s", wire.Device, overlayDevice)
	return contract.Obstacle{
		Kind:  contract.InFirewall,
		Cause: "firewalld rejects the tunnel's traffic",
		Cure:  fmt.Sprintf("on that node, run %q, and again with --permanent", command),
	}
}

// trustsAll is true of the last rule where the default zone is the trusted one.
func trustsAll(rule *nftables.Rule) bool {
	if len(rule.Exprs) != 1 {
		return false
	}
	verdict, isVerdict := rule.Exprs[0].(*expr.Verdict)
	return isVerdict && strings.HasSuffix(verdict.Chain, "_trusted")
}

func namesDevice(rules []*nftables.Rule, device string) bool {
	for _, rule := range rules {
		for _, term := range rule.Exprs {
			test, isTest := term.(*expr.Cmp)
			if isTest && string(bytes.TrimRight(test.Data, "\x00")) == device {
				return true
			}
		}
	}
	return false
}
