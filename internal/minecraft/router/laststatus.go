package router

import (
	"sync"

	"k8s.io/utils/lru"

	"skerry.dev/skerry/internal/minecraft/mcproto"
)

const (
	// maxRemembered bounds the bytes of all remembered answers. One with an icon has about 10 KiB.
	maxRemembered = 16 << 20
	// rememberedOverhead stands for an entry's key and bookkeeping.
	rememberedOverhead = 1 << 10
)

// lastStatuses has each workload's last answer, to show its icon and mods while it has no server.
// The one that has gone unused for longest is forgotten first.
type lastStatuses struct {
	mu      sync.Mutex
	answers *lru.Cache
	size    int
}

// workloadKey outlasts the tables, whose routes are made anew on each change.
type workloadKey struct{ name, namespace, instance string }

func (r *Route) workloadKey() workloadKey { return workloadKey{r.Name, r.namespace, r.instance} }

func (l *lastStatuses) remember(route *Route, answer mcproto.Status) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.answers == nil {
		const anyNumber = 0
		l.answers = lru.NewWithEvictionFunc(anyNumber, func(_ lru.Key, forgotten any) {
			l.size -= forgotten.(mcproto.Status).Size() + rememberedOverhead
		})
	}
	l.answers.Remove(route.workloadKey())
	l.answers.Add(route.workloadKey(), answer)
	l.size += answer.Size() + rememberedOverhead
	for l.size > maxRemembered {
		l.answers.RemoveOldest()
	}
}

func (l *lastStatuses) recall(route *Route) (answer mcproto.Status, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.answers == nil || route == nil {
		return mcproto.Status{}, false
	}
	remembered, _ := l.answers.Get(route.workloadKey())
	answer, found = remembered.(mcproto.Status)
	return answer, found
}
