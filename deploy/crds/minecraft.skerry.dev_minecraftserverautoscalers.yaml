apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: minecraftserverautoscalers.minecraft.skerry.dev
spec:
  group: minecraft.skerry.dev
  names:
    categories:
    - skerry
    kind: MinecraftServerAutoscaler
    listKind: MinecraftServerAutoscalerList
    plural: minecraftserverautoscalers
    shortNames:
    - mcas
    singular: minecraftserverautoscaler
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.desiredReplicas
      name: Desired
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
        description: MinecraftServerAutoscaler sets the replicas of a deployment or
          a stateful set from its players.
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
            description: MinecraftServerAutoscalerSpec says how to size a workload.
            properties:
              buffer:
                description: Buffer is the number of empty servers or free slots to
                  keep. Unset, it is 1.
                format: int32
                minimum: 0
                type: integer
              constant:
                description: Constant is Strela's name for Buffer.
                format: int32
                minimum: 0
                type: integer
              desiredPlayers:
                description: DesiredPlayers is how many slots SLOT counts for a server.
                  Unset, it is the servers' own limit.
                format: int32
                minimum: 0
                type: integer
              factor:
                description: Factor adds this much to the buffer for each server that
                  is in use.
                format: int32
                minimum: 0
                type: integer
              maxReplicas:
                description: MaxReplicas is 100 if unset.
                format: int32
                maximum: 10000
                minimum: 0
                type: integer
              minReplicas:
                format: int32
                maximum: 10000
                minimum: 0
                type: integer
              minScalePause:
                description: MinScalePause is the least time between two changes,
                  in seconds.
                format: int32
                minimum: 0
                type: integer
              scaleDownDelay:
                description: ScaleDownDelay is how long fewer servers have to be enough
                  before any is retired. Unset, it is 5m.
                maxLength: 18
                pattern: ^([0-9]{1,5}[hms]){1,3}$
                type: string
              schedules:
                description: Schedules are tried in order, and the first that holds
                  is used.
                items:
                  description: ScalingSchedule replaces some limits for a while.
                  properties:
                    buffer:
                      description: Buffer is the number of empty servers or free slots
                        to keep. Unset, it is 1.
                      format: int32
                      minimum: 0
                      type: integer
                    duration:
                      description: Duration is how long the schedule holds after each
                        start.
                      maxLength: 18
                      pattern: ^([0-9]{1,5}[hms]){1,3}$
                      type: string
                    maxReplicas:
                      description: MaxReplicas is 100 if unset.
                      format: int32
                      maximum: 10000
                      minimum: 0
                      type: integer
                    minReplicas:
                      format: int32
                      maximum: 10000
                      minimum: 0
                      type: integer
                    name:
                      maxLength: 63
                      type: string
                    start:
                      description: Start is a cron line of five fields.
                      maxLength: 128
                      type: string
                    timeZone:
                      description: TimeZone is an IANA name, such as Europe/Oslo.
                        Unset, it is UTC.
                      maxLength: 64
                      type: string
                  required:
                  - duration
                  - name
                  - start
                  type: object
                  x-kubernetes-validations:
                  - message: minReplicas cannot be above maxReplicas
                    rule: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas
                      <= self.maxReplicas'
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              targetDeployment:
                maxLength: 63
                type: string
              targetStatefulSet:
                maxLength: 63
                type: string
              type:
                description: AutoscalerType says what an autoscaler keeps in reserve.
                enum:
                - SERVER
                - SLOT
                type: string
            required:
            - type
            type: object
            x-kubernetes-validations:
            - message: give either targetDeployment or targetStatefulSet
              rule: has(self.targetDeployment) != has(self.targetStatefulSet)
            - message: 'constant is another name for buffer: give one of them'
              rule: '!has(self.buffer) || !has(self.constant)'
            - message: minReplicas cannot be above maxReplicas
              rule: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas
                <= self.maxReplicas'
          status:
            default:
              observedGeneration: -1
            description: MinecraftServerAutoscalerStatus explains the last decision.
            properties:
              activeSchedule:
                description: ActiveSchedule names the schedule that holds.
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
              desiredReplicas:
                format: int32
                type: integer
              lastScaleReason:
                type: string
              lastScaleTime:
                description: LastScaleTime is when the size was last changed, and
                  LastScaleReason why.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              pendingScaleDown:
                description: PendingScaleDown is a smaller size that has to last before
                  it is set.
                properties:
                  replicas:
                    description: Replicas is the most that has been needed since.
                    format: int32
                    type: integer
                  since:
                    format: date-time
                    type: string
                required:
                - replicas
                - since
                type: object
              replicas:
                description: Replicas is the target's size, and DesiredReplicas the
                  size that is needed now.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
