apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: allocations.apinet.skerry.dev
spec:
  group: apinet.skerry.dev
  names:
    categories:
    - skerry
    kind: Allocation
    listKind: AllocationList
    plural: allocations
    shortNames:
    - alloc
    singular: allocation
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pool
      name: Pool
      type: string
    - jsonPath: .spec.claims[0].namespace
      name: Cluster
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Allocation is the lock on one address or VNI. It is named after
          that, so only one can exist. Only the allocator writes it.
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
            description: AllocationSpec says who holds a value.
            properties:
              claims:
                description: Claims has one entry, unless all of them have ports.
                items:
                  description: Claim names a PublicIP or a Network.
                  properties:
                    name:
                      type: string
                    namespace:
                      type: string
                    ports:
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
                            description: Protocol defines network protocols supported
                              for things like container ports.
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
                      type: array
                      x-kubernetes-list-type: atomic
                    uid:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                        intent and helps make sure that UIDs and names do not get conflated.
                      type: string
                  required:
                  - name
                  - namespace
                  - uid
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              ip:
                description: IP is unset for a VNI.
                maxLength: 45
                pattern: ^[0-9a-fA-F.:]+$
                type: string
              local:
                description: Local is where the address arrives on the hub's node,
                  if a cloud translates it.
                maxLength: 45
                pattern: ^[0-9a-fA-F.:]+$
                type: string
              pool:
                description: Pool is the one that it was drawn from.
                type: string
              vni:
                format: int32
                type: integer
            required:
            - claims
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
