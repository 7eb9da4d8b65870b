# Splits five lobby servers over the edges of lobby.yaml, and has others take over from one that is away. Apply this on the hub.
apiVersion: scheduling.kubefed.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata:
  name: lobby
  namespace: games
  annotations:
    skerry.dev/failover-after: 5m
spec:
  targetKind: FederatedMinecraftDeployment
  totalReplicas: 5
  rebalance: true
  intersectWithClusterSelector: true
  clusters:
    "*": {weight: 1, minReplicas: 1}
