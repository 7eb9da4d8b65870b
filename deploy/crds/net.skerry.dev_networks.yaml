apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: networks.net.skerry.dev
spec:
  group: net.skerry.dev
  names:
    categories:
    - skerry
    kind: Network
    listKind: NetworkList
    plural: networks
    shortNames:
    - net
    singular: network
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.handle
      name: Handle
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
        description: Network scopes what LoadBalancers and NATGateways select. It
          has a VNI that is unique over all clusters.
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
            description: NetworkSpec describes a group of NetworkInterfaces.
            properties:
              handle:
                description: Handle asks for a VNI. Otherwise it is filled in.
                maxLength: 8
                type: string
                x-kubernetes-validations:
                - message: a handle is a VNI from 200 to 16777215
                  rule: self.matches('^[1-9][0-9]*$') && int(self) >= 200 && int(self)
                    <= 16777215
              peerings:
                items:
                  description: Peering offers to peer with another Network, which
                    has to offer the same.
                  properties:
                    name:
                      maxLength: 63
                      type: string
                    networkRef:
                      description: NetworkReference names a Network in any namespace.
                      properties:
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: Namespace is the referring Network's own if
                            it is unset.
                          maxLength: 63
                          type: string
                        uid:
                          description: UID, if set, refuses a later object of that
                            name.
                          maxLength: 64
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - name
                  - networkRef
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: handle cannot change once it is set
              rule: '!has(oldSelf.handle) || !has(self.handle) || self.handle == oldSelf.handle'
          status:
            default:
              observedGeneration: -1
            description: NetworkStatus reports on a Network.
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
              handle:
                description: Handle is the VNI that the Network holds.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              peerings:
                items:
                  description: PeeringStatus reports on one Peering.
                  properties:
                    message:
                      type: string
                    name:
                      type: string
                    networkHandle:
                      description: NetworkHandle is the other Network's, once it has
                        consented.
                      type: string
                    phase:
                      description: Phase says whether two objects are tied together.
                      type: string
                  required:
                  - name
                  - phase
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              state:
                description: State says whether a Network or a NetworkInterface can
                  be used.
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: the name is at most 63 characters long
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
