apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: submariners.submariner.io
spec:
  group: submariner.io
  names:
    kind: Submariner
    listKind: SubmarinerList
    plural: submariners
    singular: submariner
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: 'Submariner is the tunnel''s contract: the add-on delivers it,
          and an engine acts on it.'
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: SubmarinerSpec is what an engine needs to join a cluster
              to its set.
            properties:
              airGappedDeployment:
                type: boolean
              broker:
                type: string
              brokerK8sApiServer:
                description: BrokerK8sAPIServer has no scheme.
                type: string
              brokerK8sInsecure:
                type: boolean
              brokerK8sRemoteNamespace:
                type: string
              brokerK8sSecret:
                description: BrokerK8sSecret names a Secret with "token" and "ca.crt".
                type: string
              cableDriver:
                type: string
              ceIPSecDebug:
                type: boolean
              ceIPSecForceUDPEncaps:
                type: boolean
              ceIPSecNATTPort:
                format: int32
                type: integer
              ceIPSecPSKSecret:
                description: CeIPSecPSKSecret names a Secret with "psk".
                type: string
              clusterCIDR:
                description: ClusterCIDR and ServiceCIDR are discovered if they are
                  empty. They and GlobalCIDR may be lists, with commas.
                type: string
              clusterID:
                type: string
              colorCodes:
                type: string
              coreDNSCustomConfig:
                description: CoreDNSCustomConfig names a ConfigMap whose *.server
                  keys CoreDNS imports.
                properties:
                  configMapName:
                    type: string
                  namespace:
                    type: string
                type: object
              debug:
                type: boolean
              globalCIDR:
                type: string
              haltOnCertificateError:
                type: boolean
              imageOverrides:
                additionalProperties:
                  type: string
                type: object
              loadBalancerEnabled:
                type: boolean
              namespace:
                type: string
              natEnabled:
                type: boolean
              nodeSelector:
                additionalProperties:
                  type: string
                type: object
              repository:
                type: string
              serviceCIDR:
                type: string
              serviceDiscoveryEnabled:
                type: boolean
              tolerations:
                items:
                  description: |-
                    The pod this Toleration is attached to tolerates any taint that matches
                    the triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: |-
                        Effect indicates the taint effect to match. Empty means match all taint effects.
                        When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: |-
                        Key is the taint key that the toleration applies to. Empty means match all taint keys.
                        If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                      type: string
                    operator:
                      description: |-
                        Operator represents a key's relationship to the value.
                        Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                        Exists is equivalent to wildcard for value, so that a pod can
                        tolerate all taints of a particular category.
                        Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: |-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                        it is not set, which means tolerate the taint forever (do not evict). Zero and
                        negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: |-
                        Value is the taint value the toleration matches to.
                        If the operator is Exists, the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                type: array
              version:
                type: string
            required:
            - broker
            - brokerK8sApiServer
            - brokerK8sRemoteNamespace
            - ceIPSecDebug
            - clusterCIDR
            - clusterID
            - debug
            - namespace
            - natEnabled
            - serviceCIDR
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: SubmarinerStatus is what an engine has found.
            properties:
              clusterCIDR:
                type: string
              clusterID:
                type: string
              gatewayDaemonSetStatus:
                description: DaemonSetStatus sums up one of an engine's DaemonSets.
                properties:
                  mismatchedContainerImages:
                    type: boolean
                  status:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - mismatchedContainerImages
                type: object
                x-kubernetes-preserve-unknown-fields: true
              gateways:
                items:
                  description: GatewayStatus is what a gateway says of itself.
                  properties:
                    connections:
                      items:
                        description: Connection is a gateway's link to another cluster.
                        properties:
                          endpoint:
                            description: EndpointSpec says how to reach a cluster's
                              active gateway, and what lies behind it.
                            properties:
                              backend:
                                type: string
                              backend_config:
                                additionalProperties:
                                  type: string
                                type: object
                              cable_name:
                                type: string
                              cluster_id:
                                type: string
                              healthCheckIP:
                                type: string
                              hostname:
                                type: string
                              nat_enabled:
                                type: boolean
                              private_ip:
                                type: string
                              public_ip:
                                type: string
                              subnets:
                                items:
                                  type: string
                                nullable: true
                                type: array
                            required:
                            - backend
                            - cable_name
                            - cluster_id
                            - hostname
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          latencyRTT:
                            description: LatencyRTT holds round-trip times, as in
                              "1.2ms".
                            properties:
                              average:
                                type: string
                              last:
                                type: string
                              max:
                                type: string
                              min:
                                type: string
                              stdDev:
                                type: string
                            type: object
                          status:
                            description: ConnectionStatus is the state of a link.
                            type: string
                          statusMessage:
                            type: string
                        required:
                        - endpoint
                        - status
                        - statusMessage
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                    haStatus:
                      description: HAStatus says whether a gateway carries its cluster's
                        traffic.
                      type: string
                    localEndpoint:
                      description: EndpointSpec says how to reach a cluster's active
                        gateway, and what lies behind it.
                      properties:
                        backend:
                          type: string
                        backend_config:
                          additionalProperties:
                            type: string
                          type: object
                        cable_name:
                          type: string
                        cluster_id:
                          type: string
                        healthCheckIP:
                          type: string
                        hostname:
                          type: string
                        nat_enabled:
                          type: boolean
                        private_ip:
                          type: string
                        public_ip:
                          type: string
                        subnets:
                          items:
                            type: string
                          nullable: true
                          type: array
                      required:
                      - backend
                      - cable_name
                      - cluster_id
                      - hostname
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    statusFailure:
                      type: string
                    version:
                      type: string
                  required:
                  - haStatus
                  - localEndpoint
                  - statusFailure
                  - version
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              globalCIDR:
                type: string
              natEnabled:
                type: boolean
              routeAgentDaemonSetStatus:
                description: DaemonSetStatus sums up one of an engine's DaemonSets.
                properties:
                  mismatchedContainerImages:
                    type: boolean
                  status:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - mismatchedContainerImages
                type: object
                x-kubernetes-preserve-unknown-fields: true
              serviceCIDR:
                type: string
            required:
            - clusterID
            - natEnabled
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
