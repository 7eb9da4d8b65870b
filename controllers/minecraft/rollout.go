package minecraft

// revision is the size of one revision's set.
type revision struct{ replicas, ready int32 }

// planRollout returns the size for each old revision. Old servers fill just the places that the
// current revision has no ready server for, and ready ones get those places first. So a revision
// that never starts takes nothing down, and is itself dropped as soon as it is an old one.
func planRollout(current revision, old []revision) []int32 {
	places := max(current.replicas-current.ready, 0)
	sizes := make([]int32, len(old))
	for i, r := range old {
		sizes[i] = min(r.ready, r.replicas, places)
		places -= sizes[i]
	}
	// Unready ones get what is left, as they may only be restarting.
	for i, r := range old {
		more := min(r.replicas-sizes[i], places)
		sizes[i], places = sizes[i]+more, places-more
	}
	return sizes
}
