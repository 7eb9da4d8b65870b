# Gives an edge's router one of the hub's addresses. Apply this on the edge.
apiVersion: v1
kind: Service
metadata:
  name: public-router
  namespace: skerry-system
spec:
  type: LoadBalancer
  loadBalancerClass: skerry.dev/public
  allocateLoadBalancerNodePorts: false
  selector:
    app.kubernetes.io/name: skerry
    app.kubernetes.io/component: router
  ports:
    - name: minecraft
      port: 25565
