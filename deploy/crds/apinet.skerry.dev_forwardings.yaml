apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: forwardings.apinet.skerry.dev
spec:
  group: apinet.skerry.dev
  names:
    categories:
    - skerry
    kind: Forwarding
    listKind: ForwardingList
    plural: forwardings
    shortNames:
    - fwd
    singular: forwarding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.ip
      name: IP
      type: string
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
        description: Forwarding tells the hub's gateway what to do with a PublicIP.
          The cluster's agent writes it.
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
            description: ForwardingSpec says where an address leads. Backends are
              at their cluster's own addresses.
            properties:
              blocks:
                items:
                  description: Block has the connections of one source leave from
                    a range of ports.
                  properties:
                    endPort:
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    port:
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    source:
                      description: IP is an IPv4 or IPv6 address.
                      maxLength: 45
                      pattern: ^[0-9a-fA-F.:]+$
                      type: string
                  required:
                  - endPort
                  - port
                  - source
                  type: object
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
              ip:
                description: IP is the address of the PublicIP that has this object's
                  name.
                maxLength: 45
                pattern: ^[0-9a-fA-F.:]+$
                type: string
              ports:
                items:
                  description: ForwardedPort is balanced over its backends.
                  properties:
                    backends:
                      items:
                        description: Backend is one destination.
                        properties:
                          ip:
                            description: IP is an IPv4 or IPv6 address.
                            maxLength: 45
                            pattern: ^[0-9a-fA-F.:]+$
                            type: string
                          port:
                            description: Port is the public one if it is unset, and
                              always in a range.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        required:
                        - ip
                        type: object
                      maxItems: 256
                      type: array
                      x-kubernetes-list-type: atomic
                    draining:
                      description: Draining backends get no new flows, and keep the
                        UDP flows that they have.
                      items:
                        description: Backend is one destination.
                        properties:
                          ip:
                            description: IP is an IPv4 or IPv6 address.
                            maxLength: 45
                            pattern: ^[0-9a-fA-F.:]+$
                            type: string
                          port:
                            description: Port is the public one if it is unset, and
                              always in a range.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        required:
                        - ip
                        type: object
                      maxItems: 256
                      type: array
                      x-kubernetes-list-type: atomic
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
                  - message: give backends, draining or both
                    rule: has(self.backends) && size(self.backends) > 0 || has(self.draining)
                      && size(self.draining) > 0
                  - message: endPort is below port
                    rule: '!has(self.endPort) || self.endPort >= self.port'
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              restricted:
                description: Restricted is a target or ports with source ranges, or
                  with a limit on new connections.
                properties:
                  newConnectionsPerMinute:
                    description: NewConnectionsPerMinute limits each IPv4 address
                      and each IPv6 /64. It is rounded down to its first digit, so
                      25 counts as 20.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                  ports:
                    items:
                      description: ForwardedPort is balanced over its backends.
                      properties:
                        backends:
                          items:
                            description: Backend is one destination.
                            properties:
                              ip:
                                description: IP is an IPv4 or IPv6 address.
                                maxLength: 45
                                pattern: ^[0-9a-fA-F.:]+$
                                type: string
                              port:
                                description: Port is the public one if it is unset,
                                  and always in a range.
                                format: int32
                                maximum: 65535
                                minimum: 1
                                type: integer
                            required:
                            - ip
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        draining:
                          description: Draining backends get no new flows, and keep
                            the UDP flows that they have.
                          items:
                            description: Backend is one destination.
                            properties:
                              ip:
                                description: IP is an IPv4 or IPv6 address.
                                maxLength: 45
                                pattern: ^[0-9a-fA-F.:]+$
                                type: string
                              port:
                                description: Port is the public one if it is unset,
                                  and always in a range.
                                format: int32
                                maximum: 65535
                                minimum: 1
                                type: integer
                            required:
                            - ip
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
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
                          description: Protocol defines network protocols supported
                            for things like container ports.
                          enum:
                          - TCP
                          - UDP
                          - SCTP
                          type: string
                      required:
                      - port
                      type: object
                      x-kubernetes-validations:
                      - message: give backends, draining or both
                        rule: has(self.backends) && size(self.backends) > 0 || has(self.draining)
                          && size(self.draining) > 0
                      - message: endPort is below port
                        rule: '!has(self.endPort) || self.endPort >= self.port'
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  sourceRanges:
                    description: SourceRanges are the CIDRs that connections may come
                      from. Unset, all may. If only one family is listed, the other
                      is closed.
                    items:
                      maxLength: 49
                      pattern: ^[0-9a-fA-F.:]+/[0-9]+$
                      type: string
                    maxItems: 128
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  target:
                    description: Target gets what the sources send, and its own connections
                      leave from the address.
                    maxLength: 45
                    pattern: ^[0-9a-fA-F.:]+$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give one of target and ports
                  rule: has(self.target) != has(self.ports)
              sticky:
                description: Sticky sends all connections of one client to the same
                  backend.
                type: boolean
              target:
                description: Target gets all that arrives, and its own connections
                  leave from the address.
                maxLength: 45
                pattern: ^[0-9a-fA-F.:]+$
                type: string
            required:
            - ip
            type: object
            x-kubernetes-validations:
            - message: give one of target, ports and blocks, or restricted
              rule: '[has(self.target), has(self.ports), has(self.blocks), has(self.restricted)].filter(x,
                x).size() == 1'
          status:
            default:
              observedGeneration: -1
            description: ForwardingStatus is the word of the hub's gateway.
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
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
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
