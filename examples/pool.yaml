# Addresses that reach the hub's gateway node. Apply this on the hub. These are the lab's.
apiVersion: apinet.skerry.dev/v1alpha1
kind: AddressPool
metadata:
  name: example
spec:
  cidrs: [203.0.113.192/27]
