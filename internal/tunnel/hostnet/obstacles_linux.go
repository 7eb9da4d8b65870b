package hostnet

import (
	"cmp"
	"errors"
	"fmt"

	"skerry.dev/skerry/internal/tunnel/contract"
)

// Obstacles returns what other programs have put in the tunnel's way on this node. It changes nothing, and needs no gateway.
// wanted is DefaultMark if it is unset.
func Obstacles(wanted Mark) []contract.Obstacle {
	mark, markErr := inspectMarks(cmp.Or(wanted, DefaultMark))
	errs := []error{markErr}
	errs = append(errs, inspectNftables(mark)...)
	errs = append(errs, inspectLegacyTables(mark)...)
	if UsesIPVS() {
		errs = append(errs, ErrIPVS)
	}
	var obstacles []contract.Obstacle
	for _, err := range errs {
		if obstacle, found := errors.AsType[contract.Obstacle](err); found {
			obstacles = append(obstacles, obstacle)
		}
	}
	return obstacles
}

// inspectMarks returns the mark that a gateway takes on this node.
func inspectMarks(wanted Mark) (Mark, error) {
	rules, err := listRules()
	if err != nil {
		return wanted, unreadable(contract.InMarks, "the routing rules", err)
	}
	return chooseMark(wanted, rules)
}

func inspectNftables(mark Mark) []error {
	conn, err := connect()
	if err != nil {
		return []error{unreadable(contract.InFirewall, "nftables", err)}
	}
	chains, err := conn.ListChains()
	if err != nil {
		return []error{unreadable(contract.InFirewall, "nftables", err)}
	}
	errs := []error{checkFirewalld(conn, chains)}
	for _, chain := range chains {
		if isForeignFilter(chain) && chain.Table.Name != firewalldTable {
			errs = append(errs, checkClosingRule(conn, chain, mark))
		}
	}
	return errs
}

func unreadable(kind, what string, err error) error {
	return contract.Obstacle{
		Kind:       kind,
		Cause:      fmt.Sprintf("%s cannot be read: %v", what, err),
		Cure:       "run the check as root; if that does not help, read those rules yourself",
		Unreadable: true,
	}
}

func isUnreadable(err error) bool {
	obstacle, found := errors.AsType[contract.Obstacle](err)
	return found && obstacle.Unreadable
}

// refusal is for a firewall that the gateway cannot open itself.
func refusal(place, command string) error {
	return contract.Obstacle{
		Kind:  contract.InFirewall,
		Cause: place + " refuses all that no earlier rule has accepted, and no rule accepts the tunnel's connections",
		Cure:  fmt.Sprintf("on that node, run %q, and add that rule to the firewall's saved ones", command),
	}
}

// iptablesCommand inserts the rule as late as it can, which leaves network policies their say.
func iptablesCommand(program, table, chain string, position int, mark Mark) string {
	return fmt.Sprintf("%s -t %s -I %s %d -m connmark --mark %#[5]x/%#[5]x -j ACCEPT", program, table, chain, position, uint32(mark))
}
