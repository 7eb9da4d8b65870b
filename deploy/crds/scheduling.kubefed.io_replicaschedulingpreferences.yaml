apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: replicaschedulingpreferences.scheduling.kubefed.io
spec:
  group: scheduling.kubefed.io
  names:
    categories:
    - skerry
    kind: ReplicaSchedulingPreference
    listKind: ReplicaSchedulingPreferenceList
    plural: replicaschedulingpreferences
    shortNames:
    - rsp
    singular: replicaschedulingpreference
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetKind
      name: Target
      type: string
    - jsonPath: .spec.totalReplicas
      name: Total
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ReplicaSchedulingPreference splits the replicas of the federated
          object of the same name over clusters.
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
            description: ReplicaSchedulingPreferenceSpec says how to split replicas
              over clusters.
            properties:
              clusters:
                additionalProperties:
                  description: ClusterPreferences is one cluster's claim on the replicas.
                  properties:
                    maxReplicas:
                      description: MaxReplicas is no limit if unset.
                      format: int64
                      minimum: 0
                      type: integer
                    minReplicas:
                      description: MinReplicas are given first, by weight if the total
                        is too small for all.
                      format: int64
                      minimum: 0
                      type: integer
                    weight:
                      description: Weight is the cluster's share of what the minimums
                        leave.
                      format: int64
                      minimum: 0
                      type: integer
                  type: object
                  x-kubernetes-validations:
                  - message: minReplicas cannot be above maxReplicas
                    rule: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas
                      <= self.maxReplicas'
                description: Clusters has an entry for each cluster by name, and "*"
                  for the rest. With none, all have the same weight.
                type: object
              intersectWithClusterSelector:
                description: IntersectWithClusterSelector keeps to the target's own
                  placement, which is otherwise ignored.
                type: boolean
              rebalance:
                description: Rebalance lets running replicas move, to follow the weights
                  and to leave a cluster that has no room.
                type: boolean
              targetKind:
                description: TargetKind is the kind of the federated object of the
                  same name, as in FederatedDeployment.
                type: string
              totalReplicas:
                format: int32
                minimum: 0
                type: integer
            required:
            - targetKind
            - totalReplicas
            type: object
          status:
            default:
              observedGeneration: -1
            description: ReplicaSchedulingPreferenceStatus is the split.
            properties:
              clusters:
                items:
                  description: ClusterReplicas is what one cluster has been given.
                  properties:
                    message:
                      description: Message says what holds the cluster from its share.
                      type: string
                    name:
                      type: string
                    replicas:
                      format: int64
                      type: integer
                  required:
                  - name
                  - replicas
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
