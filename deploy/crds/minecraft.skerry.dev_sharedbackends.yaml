apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: sharedbackends.minecraft.skerry.dev
spec:
  group: minecraft.skerry.dev
  names:
    categories:
    - skerry
    kind: SharedBackend
    listKind: SharedBackendList
    plural: sharedbackends
    shortNames:
    - mcbackend
    singular: sharedbackend
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusters
      name: Clusters
      type: string
    - jsonPath: .spec.proxyClusters
      name: Proxies
      type: string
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
        description: |-
          SharedBackend is a federated backend that a federated proxy on another cluster selects. It has the name that the proxy lists.
          Only the hub writes it: in its own namespace, and on each cluster that has the backend or such a proxy.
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
            description: SharedBackendSpec says where a backend runs, and where its
              proxies do.
            properties:
              clusters:
                description: Clusters are the members that it is placed on.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              configurationMode:
                description: ConfigurationMode is the backend's.
                enum:
                - BUNGEECORD
                - VELOCITY
                - PAPER_VELOCITY
                - SPIGOT_BUNGEECORD
                type: string
              forwardingID:
                description: ForwardingID identifies the namespace's forwarding secret.
                  Only a proxy that has that secret wakes the backend.
                type: string
              hubRouters:
                description: HubRouters are the IP addresses at which the edges reach
                  the hub's ready routers.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              labels:
                additionalProperties:
                  type: string
                description: Labels are those of the backend's workload, which proxies
                  select by.
                type: object
              proxyClusters:
                description: ProxyClusters are the members with a proxy that selects
                  it.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            required:
            - configurationMode
            type: object
          status:
            description: SharedBackendStatus says whether the proxies can reach the
              backend. Only the hub's own object has one.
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
              cutOff:
                description: CutOff are the federated proxies that have a cluster
                  from which they cannot reach the backend.
                items:
                  description: CutOffProxy is a federated proxy that cannot reach
                    a backend which it selects.
                  properties:
                    kind:
                      description: Kind and Name are those of the federated object.
                      type: string
                    message:
                      description: Message names the clusters, the cause and the cure.
                      type: string
                    name:
                      type: string
                  required:
                  - kind
                  - message
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
