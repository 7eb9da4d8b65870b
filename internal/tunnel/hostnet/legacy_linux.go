package hostnet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"skerry.dev/skerry/internal/tunnel/contract"
)

// iptables-legacy has no netlink interface. These follow the kernel's ip_tables.h, ip6_tables.h and x_tables.h.
const (
	getInfoOption    = 64
	getEntriesOption = 65
	// entriesHeader is the size of struct ipt_get_entries.
	entriesHeader = 40
	// extensionHeader has the size, the name and the revision of a match or a target. Its data follows.
	extensionHeader = 32
	dropVerdict     = -1
	acceptVerdict   = -2
)

// legacyInfo is struct ipt_getinfo. First and Policy have the offsets of each hook's first and last entry.
type legacyInfo struct {
	Name          [32]byte
	ValidHooks    uint32
	First, Policy [5]uint32
	Entries, Size uint32
}

type legacyFamily struct {
	name          string
	domain, level int
	// An entry starts with selectorSize bytes of addresses, devices and protocol. Its matches start at entrySize.
	selectorSize, entrySize int
}

var legacyFamilies = []legacyFamily{
	{name: "ip", domain: unix.AF_INET, level: unix.SOL_IP, selectorSize: 84, entrySize: 112},
	{name: "ip6", domain: unix.AF_INET6, level: unix.SOL_IPV6, selectorSize: 136, entrySize: 168},
}

// inspectLegacyTables finds the chains of iptables-legacy that end in a drop or a reject, by a rule or by their policy.
func inspectLegacyTables(mark Mark) []error {
	var errs []error
	for _, family := range legacyFamilies {
		program := family.name + "tables-legacy"
		info, entries, err := family.readFilterTable()
		if err != nil {
			errs = append(errs, unreadable(contract.InFirewall, program, err))
		}
		if len(entries) == 0 {
			continue
		}
		chains := []string{unix.NF_INET_LOCAL_IN: "INPUT", unix.NF_INET_FORWARD: "FORWARD"}
		for _, hook := range []int{unix.NF_INET_LOCAL_IN, unix.NF_INET_FORWARD} {
			position, refuses := family.closingEntry(entries[info.First[hook]:], mark)
			if refuses {
				command := iptablesCommand(program, "filter", chains[hook], position, mark)
				errs = append(errs, refusal(fmt.Sprintf("the chain %s of %s", chains[hook], program), command))
			}
		}
	}
	return errs
}

// closingEntry reads one chain. Its policy is stored as a last entry with no condition.
func (f legacyFamily) closingEntry(entries []byte, mark Mark) (position int, refuses bool) {
	for position = 1; len(entries) >= f.entrySize; position++ {
		targetAt := binary.NativeEndian.Uint16(entries[f.selectorSize+4:])
		size := binary.NativeEndian.Uint16(entries[f.selectorSize+6:])
		hasSelector := slices.Max(entries[:f.selectorSize]) != 0
		hasMatch, testsMark := readLegacyMatches(entries[f.entrySize:targetAt], mark)
		conditional := hasSelector || hasMatch
		verdict := legacyVerdict(entries[targetAt:size])
		if verdict == acceptVerdict && (testsMark || !conditional) {
			return 0, false
		}
		if verdict == dropVerdict && !conditional {
			return position, true
		}
		entries = entries[size:]
	}
	return 0, false
}

func readLegacyMatches(matches []byte, mark Mark) (hasCondition, testsMark bool) {
	bit := word(uint32(mark))
	for len(matches) >= extensionHeader {
		name := extensionName(matches)
		if name != "comment" {
			hasCondition = true
		}
		if name == "connmark" && bytes.HasPrefix(matches[extensionHeader:], slices.Concat(bit, bit)) {
			testsMark = true
		}
		matches = matches[binary.NativeEndian.Uint16(matches):]
	}
	return hasCondition, testsMark
}

// legacyVerdict takes a reject for a drop. A jump, or another target, gives no negative number.
func legacyVerdict(target []byte) int32 {
	switch extensionName(target) {
	case "":
		return int32(binary.NativeEndian.Uint32(target[extensionHeader:]))
	case "REJECT":
		return dropVerdict
	}
	return 0
}

func extensionName(extension []byte) string {
	return unix.ByteSliceToString(extension[2 : extensionHeader-1])
}

// readFilterTable returns no entries if the node has no such table. Asking the socket for it would make one.
func (f legacyFamily) readFilterTable() (info legacyInfo, entries []byte, err error) {
	const table = "filter"
	names, err := os.ReadFile("/proc/thread-self/net/" + f.name + "_tables_names")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return info, nil, err
	}
	if !slices.Contains(strings.Fields(string(names)), table) {
		return info, nil, nil
	}
	socket, err := unix.Socket(f.domain, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_RAW)
	if err != nil {
		return info, nil, fmt.Errorf("opening a raw socket: %w", err)
	}
	defer unix.Close(socket) //nolint:errcheck // It is only read.

	answer := make([]byte, binary.Size(info))
	copy(answer, table)
	if err := f.getOption(socket, getInfoOption, answer); err != nil {
		return info, nil, fmt.Errorf("reading the table's size: %w", err)
	}
	if _, err := binary.Decode(answer, binary.NativeEndian, &info); err != nil {
		return info, nil, fmt.Errorf("decoding the table's size: %w", err)
	}
	answer = make([]byte, entriesHeader+info.Size)
	copy(answer, table)
	binary.NativeEndian.PutUint32(answer[len(info.Name):], info.Size)
	if err := f.getOption(socket, getEntriesOption, answer); err != nil {
		return info, nil, fmt.Errorf("reading the table: %w", err)
	}
	return info, answer[entriesHeader:], nil
}

// getOption has the question in the buffer that takes the answer, which no wrapper in package unix allows.
func (f legacyFamily) getOption(socket, option int, buffer []byte) error {
	length := uint32(len(buffer))
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(socket), uintptr(f.level), uintptr(option),
		uintptr(unsafe.Pointer(&buffer[0])), uintptr(unsafe.Pointer(&length)), 0)
	if errno != 0 {
		return errno
	}
	return nil
}
