apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: federationmembers.fleet.skerry.dev
spec:
  group: fleet.skerry.dev
  names:
    categories:
    - skerry
    kind: FederationMember
    listKind: FederationMemberList
    plural: federationmembers
    shortNames:
    - fedmember
    singular: federationmember
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.isHost
      name: Host
      type: boolean
    - jsonPath: .spec.server
      name: Server
      priority: 1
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
        description: |-
          FederationMember is a cluster that federated objects can be placed on.
          Placement selectors match its labels.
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
            description: 'FederationMemberSpec describes a member. One with a server
              runs no agent: the hub applies its works.'
            properties:
              credentialsSecretRef:
                description: |-
                  CredentialsSecretRef names a Secret in skerry-system. It has the key kubeconfig, or else ca.crt with
                  either token or tls.crt and tls.key. The key proxy-url names a proxy to go through.
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              insecureSkipTLSVerify:
                description: InsecureSkipTLSVerify accepts any certificate from the
                  server.
                type: boolean
              isHost:
                description: IsHost is true for the hub itself.
                type: boolean
              server:
                description: Server is the URL of the API server of a member that
                  runs no agent.
                maxLength: 2048
                pattern: ^https://[^@]+$
                type: string
              whenDeleted:
                description: WhenDeleted is what becomes of the workloads when a member
                  with a server is deleted. Unset, it is Keep.
                enum:
                - Keep
                - Remove
                type: string
            type: object
            x-kubernetes-validations:
            - message: server and credentialsSecretRef go together
              rule: has(self.server) == has(self.credentialsSecretRef)
            - message: 'a member cannot gain or lose its agent: delete it, and add
                it again'
              rule: has(self.server) == has(oldSelf.server)
            - message: the hub is a member already, and needs no server
              rule: '!has(self.server) || !has(self.isHost) || !self.isHost'
          status:
            default:
              observedGeneration: -1
            description: FederationMemberStatus says whether deliveries reach the
              member.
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
              kubernetesVersion:
                description: KubernetesVersion is the version that the member reports.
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
