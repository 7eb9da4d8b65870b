apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: loadbalancers.net.skerry.dev
spec:
  group: net.skerry.dev
  names:
    categories:
    - skerry
    kind: LoadBalancer
    listKind: LoadBalancerList
    plural: loadbalancers
    shortNames:
    - lb
    singular: loadbalancer
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ips
      name: IPs
      type: string
    - jsonPath: .status.destinations
      name: Destinations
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
        description: LoadBalancer spreads connections to some ports over NetworkInterfaces.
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
            description: LoadBalancerSpec balances ports over NetworkInterfaces.
            properties:
              ipFamilies:
                description: IPFamilies are those of IPs if they are unset, or else
                  IPv4.
                items:
                  description: |-
                    IPFamily represents the IP Family (IPv4 or IPv6). This type is used
                    to express the family of an IP expressed by a type (e.g. service.spec.ipFamilies).
                  enum:
                  - IPv4
                  - IPv6
                  type: string
                maxItems: 2
                type: array
                x-kubernetes-list-type: set
              ips:
                description: IPs asks for addresses, one for each family.
                items:
                  description: IPSource is one address.
                  properties:
                    value:
                      description: IP is an IPv4 or IPv6 address.
                      maxLength: 45
                      pattern: ^[0-9a-fA-F.:]+$
                      type: string
                  required:
                  - value
                  type: object
                maxItems: 2
                type: array
                x-kubernetes-list-type: atomic
              networkInterfaceSelector:
                description: NetworkInterfaceSelector selects none if it is unset,
                  and all if it is empty.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              networkRef:
                description: Reference names an object in the same namespace.
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  uid:
                    description: UID, if set, refuses a later object of that name.
                    maxLength: 64
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: networkRef cannot change
                  rule: self == oldSelf
              newConnectionsPerMinute:
                description: NewConnectionsPerMinute limits each IPv4 address and
                  each IPv6 /64. It is rounded down to its first digit, so 25 counts
                  as 20.
                format: int32
                maximum: 10000
                minimum: 1
                type: integer
              pool:
                description: Pool limits the choice to one AddressPool.
                maxLength: 253
                type: string
              ports:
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
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: two ports of one protocol overlap
                  rule: self.all(a, self.exists_one(b, a.protocol == b.protocol &&
                    a.port <= b.?endPort.orValue(b.port) && b.port <= a.?endPort.orValue(a.port)))
              shareAddress:
                description: ShareAddress claims only the ports, as a Service does,
                  so that the hub's own address can serve.
                type: boolean
              sourceRanges:
                description: SourceRanges are the CIDRs that connections may come
                  from. Unset, all may. If only one family is listed, the other is
                  closed.
                items:
                  maxLength: 49
                  pattern: ^[0-9a-fA-F.:]+/[0-9]+$
                  type: string
                maxItems: 128
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              type:
                default: Public
                description: Type says whether an address is a public one.
                enum:
                - Public
                - Internal
                type: string
            required:
            - networkRef
            type: object
            x-kubernetes-validations:
            - message: 'only a Public load balancer has sourceRanges or newConnectionsPerMinute:
                use a NetworkPolicy'
              rule: self.type != 'Internal' || !has(self.sourceRanges) && !has(self.newConnectionsPerMinute)
          status:
            default:
              observedGeneration: -1
            description: LoadBalancerStatus has the addresses.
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
              destinations:
                description: Destinations counts the NetworkInterfaces that get connections.
                format: int32
                type: integer
              ips:
                description: IPs are in the order of the families.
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
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name is at most 63 characters long
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
