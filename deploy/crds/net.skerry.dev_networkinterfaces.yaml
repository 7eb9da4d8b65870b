apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: networkinterfaces.net.skerry.dev
spec:
  group: net.skerry.dev
  names:
    categories:
    - skerry
    kind: NetworkInterface
    listKind: NetworkInterfaceList
    plural: networkinterfaces
    shortNames:
    - nic
    singular: networkinterface
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ips
      name: IPs
      type: string
    - jsonPath: .status.publicIPs
      name: Public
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
        description: 'NetworkInterface is an address that the cluster routes: a pod''s,
          or a fixed one.'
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
            description: NetworkInterfaceSpec names an address that the cluster routes.
            properties:
              ipFamilies:
                description: IPFamilies leaves the pod's other addresses out.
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
                description: IPs are fixed, one for each family, and have to be in
                  the namespace's annotation net.skerry.dev/allowed-cidrs.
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
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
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
              podRef:
                description: PodRef follows a pod of this name, whichever addresses
                  it has.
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
              virtualIP:
                description: VirtualIPSource asks for a VirtualIP.
                properties:
                  ephemeral:
                    description: Ephemeral makes a VirtualIP with the NetworkInterface's
                      name, which goes with it.
                    properties:
                      virtualIPTemplate:
                        description: VirtualIPTemplate is a VirtualIP without a name.
                        properties:
                          metadata:
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              finalizers:
                                items:
                                  type: string
                                type: array
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                              name:
                                type: string
                              namespace:
                                type: string
                            type: object
                          spec:
                            description: VirtualIPSpec asks for a whole public address.
                            properties:
                              ip:
                                description: IP asks for one address.
                                maxLength: 45
                                pattern: ^[0-9a-fA-F.:]+$
                                type: string
                              ipFamily:
                                description: IPFamily is that of IP if it is unset,
                                  or else IPv4.
                                enum:
                                - IPv4
                                - IPv6
                                type: string
                              newConnectionsPerMinute:
                                description: NewConnectionsPerMinute limits each IPv4
                                  address and each IPv6 /64. It is rounded down to
                                  its first digit, so 25 counts as 20.
                                format: int32
                                maximum: 10000
                                minimum: 1
                                type: integer
                              pool:
                                description: Pool limits the choice to one AddressPool.
                                maxLength: 253
                                type: string
                              sourceRanges:
                                description: SourceRanges are the CIDRs that connections
                                  may come from. Unset, all may. If only one family
                                  is listed, the other is closed.
                                items:
                                  maxLength: 49
                                  pattern: ^[0-9a-fA-F.:]+/[0-9]+$
                                  type: string
                                maxItems: 128
                                minItems: 1
                                type: array
                                x-kubernetes-list-type: atomic
                              targetRef:
                                description: TargetRef names a NetworkInterface. Unset,
                                  it is the oldest that asks for this VirtualIP.
                                properties:
                                  name:
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  uid:
                                    description: UID, if set, refuses a later object
                                      of that name.
                                    maxLength: 64
                                    type: string
                                required:
                                - name
                                type: object
                              type:
                                default: Public
                                description: Type says whether an address is a public
                                  one.
                                enum:
                                - Public
                                type: string
                            type: object
                        type: object
                    type: object
                  virtualIPRef:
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
                type: object
                x-kubernetes-validations:
                - message: give one of virtualIPRef and ephemeral
                  rule: has(self.virtualIPRef) != has(self.ephemeral)
            required:
            - networkRef
            type: object
            x-kubernetes-validations:
            - message: give one of podRef and ips
              rule: has(self.podRef) != has(self.ips)
          status:
            default:
              observedGeneration: -1
            description: NetworkInterfaceStatus has the addresses that are in use.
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
              ips:
                items:
                  description: IP is an IPv4 or IPv6 address.
                  maxLength: 45
                  pattern: ^[0-9a-fA-F.:]+$
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              networkHandle:
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              publicIPs:
                description: 'PublicIPs are what its own connections leave from: a
                  VirtualIP''s address, or a NATGateway''s.'
                items:
                  description: IP is an IPv4 or IPv6 address.
                  maxLength: 45
                  pattern: ^[0-9a-fA-F.:]+$
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              serving:
                description: Serving is false while the pod is not ready. A LoadBalancer
                  then leaves it out.
                type: boolean
              state:
                description: State is Available once the Network is, and there is
                  an address.
                type: string
              virtualIP:
                description: IP is an IPv4 or IPv6 address.
                maxLength: 45
                pattern: ^[0-9a-fA-F.:]+$
                type: string
              virtualIPRestricted:
                description: VirtualIPRestricted is true if the VirtualIP has source
                  ranges. The interface then stays closed to other clusters.
                type: boolean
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
