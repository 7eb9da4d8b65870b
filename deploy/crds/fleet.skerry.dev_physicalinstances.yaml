apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: physicalinstances.fleet.skerry.dev
spec:
  group: fleet.skerry.dev
  names:
    categories:
    - skerry
    kind: PhysicalInstance
    listKind: PhysicalInstanceList
    plural: physicalinstances
    shortNames:
    - edge
    - edges
    singular: physicalinstance
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.kubernetesVersion
      name: Kubernetes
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
    - jsonPath: .status.conditions[?(@.type=="TunnelConnected")].status
      name: Tunnel
      type: string
    - jsonPath: .status.tunnel.latency
      name: Latency
      type: string
    - jsonPath: .status.tunnel.subnets
      name: Subnets
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PhysicalInstance is an edge as the hub sees it. Its labels are the edge's placement labels.
          Deleting it ends the edge's access and leaves the edge's workloads running.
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
            description: PhysicalInstanceSpec is what the hub's administrator decides
              about an edge.
            properties:
              clusterCIDR:
                description: ClusterCIDR holds the pods' addresses.
                maxLength: 1024
                pattern: ^[0-9a-fA-F.:]+/[0-9]+( *, *[0-9a-fA-F.:]+/[0-9]+)*$
                type: string
              credentialRotationHours:
                default: 24
                description: CredentialRotationHours is the age at which a connected
                  edge's credential is replaced.
                format: int32
                maximum: 87600
                minimum: 1
                type: integer
              denyAPIRelay:
                description: DenyAPIRelay opens no port for the edge's API, even if
                  the edge opts in.
                type: boolean
              hostnames:
                description: |-
                  Hostnames are further names for which the hub's router may send players to this edge, as in "*.shop.example.com".
                  Those of the Minecraft workloads that are federated to it need no entry.
                items:
                  description: |-
                    Hostname is a name or an address that players type to reach a workload. "*.example.com" matches every
                    name below example.com, and "*" every name. The most exact match wins. Letter case and a trailing dot make no difference.
                  maxLength: 254
                  pattern: ^((\*|[A-Za-z0-9_]([-A-Za-z0-9_]*[A-Za-z0-9_])?)(\.[A-Za-z0-9_]([-A-Za-z0-9_]*[A-Za-z0-9_])?)*\.?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              invitation:
                description: Invitation lets one cluster join as this edge. "skerry
                  invite" sets it.
                properties:
                  expiresAt:
                    description: ExpiresAt is when the token stops working.
                    format: date-time
                    type: string
                  id:
                    description: ID differs for each invitation. Changing it voids
                      the earlier token.
                    maxLength: 64
                    minLength: 1
                    type: string
                required:
                - expiresAt
                - id
                type: object
              keepImage:
                description: KeepImage leaves the edge at the Skerry that it runs
                  when the hub is updated.
                type: boolean
              leaseDurationSeconds:
                default: 10
                description: LeaseDurationSeconds is the time between heartbeats.
                  An edge that misses five is unreachable.
                format: int32
                maximum: 3600
                minimum: 1
                type: integer
              serviceCIDR:
                description: ServiceCIDR holds the Services' addresses.
                maxLength: 1024
                pattern: ^[0-9a-fA-F.:]+/[0-9]+( *, *[0-9a-fA-F.:]+/[0-9]+)*$
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: PhysicalInstanceStatus is the state of an edge and of its
              access to the hub.
            properties:
              agentVersion:
                description: AgentVersion is the version of Skerry that the edge reports.
                type: string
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
              connectionURL:
                description: ConnectionURL leads through the tunnel to the edge's
                  API server, if the edge has opted in.
                type: string
              credential:
                description: Credential is the one in use. It is unset before the
                  edge joins and after it leaves.
                properties:
                  account:
                    description: Account is a service account in the edge's namespace
                      on the hub.
                    type: string
                  since:
                    description: Since is when the edge first used it.
                    format: date-time
                    type: string
                required:
                - account
                - since
                type: object
              hostnames:
                description: Hostnames are the names that federation has placed on
                  the edge, and those that it serves under spec.hostnames.
                items:
                  description: PlacedHostname is a name that a Minecraft workload
                    on an edge asks for.
                  properties:
                    heldOnly:
                      description: HeldOnly marks a name that no other namespace can
                        take, and that the hub's router leads here only if spec.hostnames
                        covers it.
                      type: boolean
                    member:
                      description: Member marks a name that comes from a stateful
                        set's domain.
                      type: boolean
                    name:
                      type: string
                    namespace:
                      type: string
                    since:
                      description: Since is when it was first asked for. Of two namespaces
                        that ask for a free name, the earlier gets it.
                      format: date-time
                      type: string
                  required:
                  - name
                  - namespace
                  - since
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              image:
                description: Image is the last of the hub's images that the edge has
                  run.
                type: string
              kubernetesVersion:
                description: KubernetesVersion is the version that the edge reports.
                type: string
              nextAccount:
                description: NextAccount is the account that the edge has been offered
                  and has not yet used.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              tunnel:
                description: Tunnel is the link to the edge, while the tunnel is on.
                properties:
                  cluster:
                    type: string
                  connected:
                    description: Connected is true while probes through the tunnel
                      are answered.
                    type: boolean
                  declined:
                    description: Declined is true if there is no link because the
                      edge wants none.
                    type: boolean
                  latency:
                    description: Latency is the average round trip, as in "12.5ms".
                    type: string
                  message:
                    description: Message names the path, or the fault.
                    type: string
                  subnets:
                    description: Subnets are the addresses at which this cluster reaches
                      the other's pods and Services.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - cluster
                - connected
                type: object
              usedInvitation:
                description: UsedInvitation is the ID of the last invitation that
                  a cluster joined with.
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'an edge''s name must be a DNS label: at most 63 lower-case letters,
            digits and hyphens'
          rule: self.metadata.name.size() <= 63 && self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
