package hostnet

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"

	"skerry.dev/skerry/internal/tunnel/contract"
	"skerry.dev/skerry/internal/tunnel/wire"
)

var familyNames = map[nftables.TableFamily]string{
	nftables.TableFamilyIPv4: "ip",
	nftables.TableFamilyIPv6: "ip6",
	nftables.TableFamilyINet: "inet",
}

// checkClosingRule fails if a rule with no condition refuses the tunnel's connections. The gateway's own rule would come after it.
func checkClosingRule(conn *nftables.Conn, base *nftables.Chain, mark Mark) error {
	w := &walk{conn: conn, base: base, mark: mark}
	_, err := w.follow(base)
	return err
}

// walk follows the way that every packet takes through a base chain and those that it jumps to.
type walk struct {
	conn *nftables.Conn
	base *nftables.Chain
	mark Mark
	// passed are the rules on the way so far.
	passed []*nftables.Rule
}

// follow is decided if the packet does not come back from the chain. The kernel allows no loop of jumps.
func (w *walk) follow(chain *nftables.Chain) (decided bool, err error) {
	rules, err := w.conn.GetRules(chain.Table, chain)
	if err != nil {
		return true, unreadable(contract.InFirewall, describeChain(chain), err)
	}
	for at, rule := range rules {
		w.passed = append(w.passed, rule)
		action, conditional := actionOf(rule)
		leaves := action.Kind == expr.VerdictReturn || action.Kind == expr.VerdictGoto
		switch {
		case action.Kind == expr.VerdictAccept && (!conditional || testsConnectionMark(rule, w.mark)):
			return true, nil
		case conditional && leaves && chain != w.base:
			// What follows may be meant for other packets, as in ufw's ufw-not-local.
			return false, nil
		case conditional:
			continue
		case action.Kind == expr.VerdictReturn:
			return false, nil
		case action.Kind == expr.VerdictDrop:
			return true, w.refusedBy(chain, rule, at+1)
		case action.Kind == expr.VerdictJump || action.Kind == expr.VerdictGoto:
			decided, err := w.follow(&nftables.Chain{Table: chain.Table, Name: action.Chain})
			if decided || leaves {
				return decided, err
			}
		}
	}
	return false, nil
}

func (w *walk) refusedBy(chain *nftables.Chain, rule *nftables.Rule, position int) error {
	if namesDevice(w.passed, wire.Device) && namesDevice(w.passed, overlayDevice) {
		return nil
	}
	table := chain.Table
	command := fmt.Sprintf("nft insert rule %s %s %s handle %d ct mark and %#[5]x == %#[5]x accept",
		familyNames[table.Family], table.Name, chain.Name, rule.Handle, uint32(w.mark))
	if belongsToIPTables(w.base) {
		command = iptablesCommand(familyNames[table.Family]+"tables-nft", table.Name, chain.Name, position, w.mark)
	}
	return refusal(fmt.Sprintf("rule %d of %s", position, describeChain(chain)), command)
}

func describeChain(chain *nftables.Chain) string {
	return fmt.Sprintf("the chain %s in the table %s %s", chain.Name, familyNames[chain.Table.Family], chain.Table.Name)
}

// actionOf takes a reject for a drop.
func actionOf(rule *nftables.Rule) (action expr.Verdict, conditional bool) {
	action.Kind = expr.VerdictContinue
	for _, term := range rule.Exprs {
		switch term := term.(type) {
		case *expr.Verdict:
			action = *term
		case *expr.Reject:
			action.Kind = expr.VerdictDrop
		case *expr.Target:
			if term.Name == "REJECT" {
				action.Kind = expr.VerdictDrop
			}
		case *expr.Match:
			conditional = conditional || term.Name != "comment"
		case *expr.Counter, *expr.Log:
		default:
			conditional = true
		}
	}
	return action, conditional
}

// testsConnectionMark knows both iptables' test and nft's.
func testsConnectionMark(rule *nftables.Rule, mark Mark) bool {
	bit := word(uint32(mark))
	loadedMark := false
	for _, term := range rule.Exprs {
		switch term := term.(type) {
		case *expr.Match:
			test, isRaw := term.Info.(*xt.Unknown)
			if isRaw && term.Name == "connmark" && bytes.HasPrefix(*test, slices.Concat(bit, bit)) {
				return true
			}
		case *expr.Ct:
			loadedMark = term.Key == expr.CtKeyMARK
		case *expr.Cmp:
			if loadedMark && term.Op == expr.CmpOpEq && bytes.Equal(term.Data, bit) {
				return true
			}
		}
	}
	return false
}
