package minecraft

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/access"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// maxRefusalsShown keeps a condition short.
const maxRefusalsShown = 5

// reconcileAccess has the whitelist and the ops applied, and reports how that stands. It sets s.withheld while a new game lacks them.
func (r *MinecraftServerReconciler) reconcileAccess(s *serverScope) {
	server := s.server
	wasReady := s.running != nil && s.running.ID() == server.Status.Run && server.Status.ReadyTime != nil
	var job *accessJob
	if s.running != nil && s.ping.answer != nil {
		job = &accessJob{
			pod:     s.pod,
			run:     s.running.ID(),
			wanted:  server.Spec.Access,
			isNew:   !wasReady,
			lasting: !gamepod.IsProxy(server.Spec) && gamepod.KeepsFiles(s.pod),
			secrets: r.uncached(),
		}
	}
	record, result := r.access.follow(server, job)
	server.Status.Access = record
	if !usesAccess(server) {
		meta.RemoveStatusCondition(&server.Status.Conditions, minecraftv1.ConditionAccessApplied)
		return
	}

	applied := accessCondition(result)
	stored := meta.FindStatusCondition(server.Status.Conditions, minecraftv1.ConditionAccessApplied)
	// An agent that has just started applies the lists again, and meanwhile the stored condition stands.
	storedStands := result == nil && wasReady && stored != nil && stored.ObservedGeneration == server.Generation
	if !storedStands {
		status.Set(server, minecraftv1.ConditionAccessApplied, applied)
	}
	switch {
	case wasReady:
	case result == nil:
		s.withheld = ptr.To(starting)
	case len(server.Spec.Whitelist) > 0 && (!result.WhitelistOn || result.Err != nil):
		s.withheld = ptr.To(status.False(minecraftv1.ReasonStarting, "nobody is sent here until the whitelist is on; %s", applied.Message))
	}
}

func usesAccess(server *minecraftv1.MinecraftServer) bool {
	return hasWork(server.Spec.Access, server.Status.Access)
}

// hasWork is true if there is something to apply, or to undo.
func hasWork(wanted minecraftv1.Access, record minecraftv1.AccessRecord) bool {
	names := len(wanted.Whitelist) + len(wanted.Ops) + len(record.Whitelisted) + len(record.Opped)
	return names > 0 || wanted.OpenToAll
}

// accessCondition takes nil for a pass that has yet to end.
func accessCondition(result *access.Result) status.Condition {
	switch {
	case result == nil:
		return status.False(minecraftv1.ReasonAccessPending, "the whitelist and the ops are applied as soon as a game answers")
	case result.Err != nil:
		return status.False(minecraftv1.ReasonRCONFailed,
			`the whitelist and the ops are not applied: %v; make "skerry mc rcon" work, or remove these fields`, result.Err)
	case len(result.Refused) > 0:
		shown := result.Refused[:min(len(result.Refused), maxRefusalsShown)]
		return status.False(minecraftv1.ReasonNamesRefused,
			"the game has not taken %d of the names, which are tried again; check their spelling: %s",
			len(result.Refused), strings.Join(shown, "; "))
	case result.NoScoreboard:
		return status.True(minecraftv1.ReasonAccessApplied, "the game has the whitelist and the ops of the spec; "+
			"it has no scoreboard to record them on, so check both lists after a move or a restore")
	}
	return status.True(minecraftv1.ReasonAccessApplied, "the game has the whitelist and the ops of the spec")
}

// listFault is an addition to a group's message, with the first server whose lists have failed. It is empty if there is none.
func listFault(servers []*minecraftv1.MinecraftServer, conditionType, pendingReason string) string {
	var name, fault string
	for _, server := range servers {
		applied, found := status.Find(server.Status.Conditions, conditionType, server.Generation)
		failed := found && !applied.OK && applied.Reason != pendingReason
		if failed && (name == "" || server.Name < name) {
			name = server.Name
			fault = "; " + server.Name + ": " + applied.Message
		}
	}
	return fault
}
