apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: publicips.apinet.skerry.dev
spec:
  group: apinet.skerry.dev
  names:
    categories:
    - skerry
    kind: PublicIP
    listKind: PublicIPList
    plural: publicips
    shortNames:
    - pip
    singular: publicip
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ip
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
        description: PublicIP is a cluster's claim to an address. It lies in the cluster's
          namespace on the hub.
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
            default: {}
            description: PublicIPSpec asks for an address.
            properties:
              ip:
                description: IP asks for one address. For a whole address, the allocator
                  fills it in.
                maxLength: 45
                pattern: ^[0-9a-fA-F.:]+$
                type: string
              ipFamily:
                default: IPv4
                description: |-
                  IPFamily represents the IP Family (IPv4 or IPv6). This type is used
                  to express the family of an IP expressed by a type (e.g. service.spec.ipFamilies).
                enum:
                - IPv4
                - IPv6
                type: string
                x-kubernetes-validations:
                - message: ipFamily cannot change
                  rule: self == oldSelf
              pool:
                description: Pool limits the choice to one pool.
                maxLength: 253
                type: string
              ports:
                description: Ports claim only those, so that others can share the
                  address. Unset, the claim is for all of it.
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
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              preferredIP:
                description: PreferredIP is taken if it is free, and else any other.
                maxLength: 45
                pattern: ^[0-9a-fA-F.:]+$
                type: string
            type: object
            x-kubernetes-validations:
            - message: ip cannot change once it is set
              rule: '!has(oldSelf.ip) || has(self.ip) && self.ip == oldSelf.ip'
            - message: a claim cannot change between a whole address and ports
              rule: has(self.ports) == has(oldSelf.ports)
          status:
            default:
              observedGeneration: -1
            description: PublicIPStatus has the address, or the reason for the wait.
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
              ip:
                description: IP is an IPv4 or IPv6 address.
                maxLength: 45
                pattern: ^[0-9a-fA-F.:]+$
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
