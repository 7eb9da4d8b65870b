---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: objects.types.kubefed.io
spec:
  group: types.kubefed.io
  names:
    kind: Object
    listKind: ObjectList
    plural: objects
    singular: object
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Object is copied to the clusters that its placement chooses.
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
            description: Spec is an object to copy, and where to.
            properties:
              overrides:
                description: Overrides change the copy for single clusters.
                items:
                  description: Override is a list of changes for one cluster.
                  properties:
                    clusterName:
                      type: string
                    clusterOverrides:
                      items:
                        description: Patch is one JSON Patch operation.
                        properties:
                          op:
                            description: Op is replace, which is the default, add
                              or remove.
                            pattern: ^(add|remove|replace)?$
                            type: string
                          path:
                            type: string
                          value:
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - path
                        type: object
                      type: array
                  required:
                  - clusterName
                  type: object
                type: array
              placement:
                description: Placement chooses clusters. With neither field set, it
                  chooses none.
                properties:
                  clusterSelector:
                    description: ClusterSelector matches the labels of FederationMembers.
                      An empty one matches all.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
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
                  clusters:
                    description: Clusters names the clusters. It wins over clusterSelector,
                      even as an empty list.
                    items:
                      description: ClusterReference names a member.
                      properties:
                        name:
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              retainReplicas:
                description: RetainReplicas leaves spec.replicas of an existing copy
                  to the member.
                type: boolean
              template:
                description: Template is the object to copy. Its kind, name and namespace
                  follow from this object's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status reports on the copies.
            properties:
              clusters:
                items:
                  description: ClusterStatus reports on one copy.
                  properties:
                    message:
                      description: Message gives the cause when the copy is not ready.
                      type: string
                    name:
                      type: string
                    ready:
                      description: Ready is true when the current copy is healthy.
                      type: boolean
                    remoteStatus:
                      description: RemoteStatus is the copy's own status, or the counts
                        in it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    replicaLimit:
                      description: ReplicaLimit is how many replicas the cluster has
                        capacity for. It is set while that limits the cluster's share.
                      format: int64
                      type: integer
                    revision:
                      description: Revision is a hash of the copy that the cluster
                        was last sent, apart from replicas that were scheduled.
                      type: string
                    startTime:
                      description: StartTime is when a staged rollout sent that revision.
                      format: date-time
                      type: string
                    status:
                      description: Status is empty when the cluster has the current
                        copy, and otherwise says why not.
                      type: string
                  required:
                  - name
                  type: object
                type: array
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
                format: int64
                type: integer
              worlds:
                description: Worlds says where a Minecraft workload's lasting worlds
                  are.
                items:
                  description: WorldStatus reports on the world of one server.
                  properties:
                    cluster:
                      description: Cluster is its home.
                      type: string
                    epoch:
                      description: Epoch rises at each move and recovery.
                      format: int64
                      type: integer
                    leftBehind:
                      description: LeftBehind lists its copies that are kept, and
                        do not run.
                      items:
                        description: LeftBehindStatus reports on a copy of a world
                          that does not run.
                        properties:
                          cluster:
                            type: string
                          message:
                            description: Message says whether it has stopped, and
                              whether it was played on after its cluster was lost.
                            type: string
                          playedUntil:
                            format: date-time
                            type: string
                        required:
                        - cluster
                        - message
                        type: object
                      type: array
                    lostTime:
                      description: LostTime is set while its cluster is unreachable.
                        It is about when the hub last heard from it.
                      format: date-time
                      type: string
                    move:
                      description: Move is set from when another cluster is chosen
                        until the server is ready there.
                      properties:
                        copied:
                          description: Copied is how many of the world's Total bytes
                            have arrived.
                          format: int64
                          type: integer
                        from:
                          type: string
                        message:
                          type: string
                        phase:
                          description: Phase is Preparing, Refused, Copying, Draining,
                            Finishing, Restoring or Starting. Until Starting, the
                            move can be cancelled.
                          type: string
                        to:
                          type: string
                        total:
                          format: int64
                          type: integer
                      required:
                      - from
                      - phase
                      - to
                      type: object
                    recovered:
                      description: Recovered is a world's last recovery. A later archive
                        of an earlier epoch is of the copy that was cut off, and is
                        never the newest.
                      properties:
                        archiveTime:
                          description: ArchiveTime is the time of the archive that
                            it restored.
                          format: date-time
                          type: string
                        epoch:
                          description: Epoch is the one that the recovery began.
                          format: int64
                          type: integer
                      required:
                      - archiveTime
                      - epoch
                      type: object
                    server:
                      type: string
                  required:
                  - cluster
                  - epoch
                  - server
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
