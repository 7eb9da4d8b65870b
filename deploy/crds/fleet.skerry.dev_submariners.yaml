apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: submariners.fleet.skerry.dev
spec:
  group: fleet.skerry.dev
  names:
    categories:
    - skerry
    kind: Submariner
    listKind: SubmarinerList
    plural: submariners
    shortNames:
    - tunnel
    singular: submariner
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.engine
      name: Engine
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
        description: Submariner turns the tunnel on for the hub and every edge that
          has joined. It owns the SubmarinerBroker.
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
            default:
              engine: BuiltIn
            description: SubmarinerSpec holds the tunnel's settings for the hub and
              all its edges.
            properties:
              apiServerURL:
                description: APIServerURL is where edges reach the broker, if the
                  ConnectionHub has no publicAddress.
                maxLength: 2048
                pattern: ^https://
                type: string
              clusterCIDR:
                description: ClusterCIDR holds the pods' addresses.
                maxLength: 1024
                pattern: ^[0-9a-fA-F.:]+/[0-9]+( *, *[0-9a-fA-F.:]+/[0-9]+)*$
                type: string
              engine:
                default: BuiltIn
                description: Engine is what runs the tunnel on a cluster.
                enum:
                - BuiltIn
                - Helm
                - OLM
                type: string
              globalnet:
                description: Globalnet gives other addresses to clusters whose ranges
                  overlap.
                properties:
                  cidrRange:
                    description: |-
                      CIDRRange lists the ranges that blocks are taken from, with commas. A family that has none gets
                      242.0.0.0/8 or fdf2:5ce7::/32. A block that is held never moves.
                    maxLength: 1024
                    pattern: ^[0-9a-fA-F.:]+/[0-9]+( *, *[0-9a-fA-F.:]+/[0-9]+)*$
                    type: string
                  disabled:
                    description: Disabled has the hub refuse such a cluster instead.
                    type: boolean
                type: object
              hubOnly:
                description: HubOnly lets edges reach the hub, and not each other.
                  It needs the engine BuiltIn.
                type: boolean
              operatorHelmChart:
                description: OperatorHelmChart is for the engine Helm. Unset, it is
                  the newest of upstream's.
                properties:
                  chart:
                    maxLength: 253
                    minLength: 1
                    type: string
                  repository:
                    description: Repository is the URL that index.yaml lies under.
                    maxLength: 1024
                    pattern: ^https?://.+
                    type: string
                    x-kubernetes-validations:
                    - message: credentials belong in the Secret that secretRef names
                      rule: '!self.matches(''^https?://[^/]*@'')'
                  version:
                    description: Version is one version or a range, such as "1.x".
                      Unset, it is the newest that is no pre-release.
                    maxLength: 128
                    type: string
                required:
                - chart
                - repository
                type: object
              reservedCIDR:
                description: ReservedCIDR lists networks, with commas, that the tunnel
                  must never take, such as the rest of the hub's VPC.
                maxLength: 1024
                pattern: ^[0-9a-fA-F.:]+/[0-9]+( *, *[0-9a-fA-F.:]+/[0-9]+)*$
                type: string
              serviceCIDR:
                description: ServiceCIDR holds the Services' addresses.
                maxLength: 1024
                pattern: ^[0-9a-fA-F.:]+/[0-9]+( *, *[0-9a-fA-F.:]+/[0-9]+)*$
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: SubmarinerStatus sums up the members' tunnels.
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
              faults:
                items:
                  description: MemberFault says why the hub cannot set a member's
                    tunnel up.
                  properties:
                    cluster:
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                  required:
                  - cluster
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - cluster
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: a cluster has one Submariner, named submariner
          rule: self.metadata.name == 'submariner'
    served: true
    storage: true
    subresources:
      status: {}
