package router

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// How a connection's opening ended.
const (
	resultJoined      = "joined"
	resultStream      = "stream"
	resultPing        = "ping"
	resultUnknownHost = "unknown_host"
	resultUnavailable = "unavailable"
	resultFull        = "full"
	resultStarting    = "starting"
	resultNotListed   = "not_whitelisted"
	resultForbidden   = "forbidden"
	resultRateLimited = "rate_limited"
	resultInvalid     = "invalid"
	resultOverloaded  = "overloaded"
)

const (
	playersMetric = "skerry_router_players"
	originsMetric = "skerry_router_players_by_origin"
)

// No label holds a client's text.
var (
	connections = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "skerry_router_connections_total",
		Help: "Connections, by route and by how their opening ended.",
	}, []string{"route", "result"})
	players = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: playersMetric,
		Help: "Players connected through this router.",
	}, []string{"route"})
	playersByOrigin = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: originsMetric,
		Help: "Players connected through this router, by where they came from.",
	}, []string{"route", "origin"})
	peerRouters = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "skerry_router_peers",
		Help: "Other replicas that this router shares seats with.",
	})
	wakes = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "skerry_router_wakes_total",
		Help: "Requests to wake a sleeping workload.",
	}, []string{"route"})
)
