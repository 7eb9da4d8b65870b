# Gives the pod "game" a public address of its own, for every port and both ways. Apply this beside the pod.
apiVersion: net.skerry.dev/v1alpha1
kind: Network
metadata:
  name: games
---
apiVersion: net.skerry.dev/v1alpha1
kind: NetworkInterface
metadata:
  name: game
spec:
  networkRef: {name: games}
  podRef: {name: game}
---
apiVersion: net.skerry.dev/v1alpha1
kind: VirtualIP
metadata:
  name: game
spec:
  targetRef: {name: game}
