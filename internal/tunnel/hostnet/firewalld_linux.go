package hostnet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"

	"skerry.dev/skerry/internal/tunnel/wire"
)

// zoneChains are where firewalld picks a forwarded packet's zone: the first before its version 2, and the second since.
var zoneChains = []string{"filter_FORWARD_ZONES", "filter_FORWARD_POLICIES"}

// checkFirewalld fails if firewalld runs, and has no zone for our devices. It then rejects what comes from them.
// Its newer versions let no other program edit their table.
func checkFirewalld(conn *nftables.Conn, chains []*nftables.Chain) error {
	var rules []*nftables.Rule
	for _, chain := range chains {
		if chain.Table.Name != "firewalld" || !slices.Contains(zoneChains, chain.Name) {
			continue
		}
		found, err := conn.GetRules(chain.Table, chain)
		if err != nil {
			return nil //nolint:nilerr // Rules that cannot be decoded may well be right.
		}
		rules = append(rules, found...)
	}
	if len(rules) == 0 || slices.ContainsFunc(rules, trustsAll) {
		return nil
	}
	if namesDevice(rules, wire.Device) && namesDevice(rules, overlayDevice) {
		return nil
	}
	return fmt.Errorf(`firewalld rejects the tunnel's traffic: on that node, run `+
		`"firewall-cmd --zone=trusted --add-interface=%s --add-interface=%s", and again with --permanent`, wire.Device, overlayDevice)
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
