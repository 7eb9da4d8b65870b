apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: addresspools.apinet.skerry.dev
spec:
  group: apinet.skerry.dev
  names:
    categories:
    - skerry
    kind: AddressPool
    listKind: AddressPoolList
    plural: addresspools
    shortNames:
    - pool
    singular: addresspool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cidrs
      name: CIDRs
      type: string
    - jsonPath: .status.used
      name: Used
      type: integer
    - jsonPath: .status.free
      name: Free
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AddressPool holds public addresses for the hub to lend.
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
            description: AddressPoolSpec lists addresses that reach the hub's gateway.
              An edit never moves one that is held.
            properties:
              cidrs:
                description: CIDRs are IPv4 or IPv6 ranges, or single addresses.
                items:
                  maxLength: 49
                  type: string
                maxItems: 256
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              clusters:
                description: Clusters are those that may draw. Unset, all may, without
                  limit.
                items:
                  description: PoolCluster lets a cluster draw on a pool.
                  properties:
                    maxAddresses:
                      description: MaxAddresses counts an address that the cluster
                        shares as one. Unset, there is no limit.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: Name is a member's, or * for any that is not listed.
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              exclude:
                description: Exclude lists ranges or addresses that are not given
                  out.
                items:
                  maxLength: 49
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              mappings:
                description: Mappings are for addresses that a cloud translates, one
                  to one, before they reach the hub's node.
                items:
                  description: Mapping says at which address of the hub's node a public
                    one arrives.
                  properties:
                    local:
                      description: IP is an IPv4 or IPv6 address.
                      maxLength: 45
                      pattern: ^[0-9a-fA-F.:]+$
                      type: string
                    public:
                      description: IP is an IPv4 or IPv6 address.
                      maxLength: 45
                      pattern: ^[0-9a-fA-F.:]+$
                      type: string
                  required:
                  - local
                  - public
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - public
                x-kubernetes-list-type: map
              reservedPorts:
                description: ReservedPorts are never given out by port.
                items:
                  description: Port is one port, or a range.
                  properties:
                    endPort:
                      description: EndPort is the last port of a range.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    port:
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    protocol:
                      default: TCP
                      description: Protocol defines network protocols supported for
                        things like container ports.
                      enum:
                      - TCP
                      - UDP
                      - SCTP
                      type: string
                  required:
                  - port
                  type: object
                  x-kubernetes-validations:
                  - message: endPort is below port
                    rule: '!has(self.endPort) || self.endPort >= self.port'
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              shared:
                description: Shared gives the addresses out by port only. The hub's
                  own always are.
                type: boolean
              useFirstAndLast:
                description: UseFirstAndLast also gives out the network and broadcast
                  address of each range. Those of /31, /32, /127 and /128 always are.
                type: boolean
            required:
            - cidrs
            type: object
          status:
            default:
              observedGeneration: -1
            description: AddressPoolStatus counts a pool's addresses. Counts stop
              at the largest 64-bit number.
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              free:
                format: int64
                type: integer
              freed:
                description: Freed has the last addresses that were given back, oldest
                  first, so that they are reused last after a restart too.
                items:
                  description: IP is an IPv4 or IPv6 address.
                  maxLength: 45
                  pattern: ^[0-9a-fA-F.:]+$
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              stranded:
                description: Stranded addresses were drawn from the pool, are still
                  held, and are no longer in it.
                format: int64
                type: integer
              total:
                format: int64
                type: integer
              used:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
