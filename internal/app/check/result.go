package check

import (
	"fmt"
	"io"
	"strings"

	"skerry.dev/skerry/internal/app/progress"
)

// The checks, in the order of their results.
const (
	Version       = "Version"
	Rights        = "Rights"
	Neighbours    = "Neighbours"
	NetworkPlugin = "NetworkPlugin"
	Ranges        = "Ranges"
	Firewall      = "Firewall"
	Marks         = "Marks"
	DNS           = "DNS"
	StorageClass  = "StorageClass"
	Clock         = "Clock"
	HubTCP        = "HubTCP"
	HubUDP        = "HubUDP"
)

var order = []string{Version, Rights, Neighbours, NetworkPlugin, Ranges, Firewall, Marks, DNS, StorageClass, Clock, HubTCP, HubUDP}

// Status is how a check came out.
type Status string

const (
	// OK is only for what was seen to be right.
	OK Status = "OK"
	// Warning is a fault that Skerry can be installed with.
	Warning Status = "Warning"
	// Blocker is a fault that an installation is certain to fail on.
	Blocker Status = "Blocker"
	// Unchecked may be right or wrong.
	Unchecked Status = "Unchecked"
	// NotNeeded is for the tunnel's checks on a cluster that goes without it.
	NotNeeded Status = "NotNeeded"
)

// Result is one thing that a check has to say. Its JSON form is a stable interface.
type Result struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	// Node is set if the result is about one.
	Node    string `json:"node,omitempty"`
	Message string `json:"message"`
	// Cure mends a fault, or says how to check what is unchecked.
	Cure string `json:"cure,omitempty"`
}

func ok(check, format string, args ...any) Result {
	return Result{Check: check, Status: OK, Message: fmt.Sprintf(format, args...)}
}

func warning(check, message, cure string) Result {
	return Result{Check: check, Status: Warning, Message: message, Cure: cure}
}

func unchecked(check, message, cure string) Result {
	return Result{Check: check, Status: Unchecked, Message: message, Cure: cure}
}

// failed is for a check that could not read what it needs.
func failed(check string, err error) Result {
	return unchecked(check, err.Error(), `run "skerry check" again, with an administrator's kubeconfig`)
}

// orElse gives the result of a check that has found nothing to say.
func orElse(results []Result, fine Result) []Result {
	if len(results) == 0 {
		return []Result{fine}
	}
	return results
}

// IsFault is true for a warning and a blocker.
func (r Result) IsFault() bool { return r.Status == Warning || r.Status == Blocker }

// Err is how a blocker ends an installation.
func (r Result) Err() error {
	return fmt.Errorf("%s, so nothing was changed: %s", r.Describe(), r.Cure)
}

// Describe returns the message with its node, safe to print.
func (r Result) Describe() string {
	if r.Node == "" {
		return progress.OneLine(r.Message)
	}
	return progress.OneLine("on " + r.Node + ", " + r.Message)
}

// Print writes results for a person.
func Print(w io.Writer, results []Result) {
	const indent = 24
	for _, r := range results {
		fmt.Fprintf(w, "%-9s %-13s %s\n", r.Status, r.Check, r.Describe())
		if r.Cure != "" {
			fmt.Fprintf(w, "%sCure: %s\n", strings.Repeat(" ", indent), progress.OneLine(r.Cure))
		}
	}
}

// CountFaults leaves out what is unchecked.
func CountFaults(results []Result) (faults int) {
	for _, r := range results {
		if r.IsFault() {
			faults++
		}
	}
	return faults
}
