apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gateways.submariner.io
spec:
  group: submariner.io
  names:
    kind: Gateway
    listKind: GatewayList
    plural: gateways
    singular: gateway
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.haStatus
      name: HA Status
      type: string
    - jsonPath: .status.statusFailure
      name: Failure
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Gateway is the report of the gateway on the node of its name.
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
          status:
            description: GatewayStatus is what a gateway says of itself.
            properties:
              connections:
                items:
                  description: Connection is a gateway's link to another cluster.
                  properties:
                    endpoint:
                      description: EndpointSpec says how to reach a cluster's active
                        gateway, and what lies behind it.
                      properties:
                        backend:
                          type: string
                        backend_config:
                          additionalProperties:
                            type: string
                          type: object
                        cable_name:
                          type: string
                        cluster_id:
                          type: string
                        healthCheckIP:
                          type: string
                        hostname:
                          type: string
                        nat_enabled:
                          type: boolean
                        private_ip:
                          type: string
                        public_ip:
                          type: string
                        subnets:
                          items:
                            type: string
                          nullable: true
                          type: array
                      required:
                      - backend
                      - cable_name
                      - cluster_id
                      - hostname
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    latencyRTT:
                      description: LatencyRTT holds round-trip times, as in "1.2ms".
                      properties:
                        average:
                          type: string
                        last:
                          type: string
                        max:
                          type: string
                        min:
                          type: string
                        stdDev:
                          type: string
                      type: object
                    status:
                      description: ConnectionStatus is the state of a link.
                      type: string
                    statusMessage:
                      type: string
                  required:
                  - endpoint
                  - status
                  - statusMessage
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              haStatus:
                description: HAStatus says whether a gateway carries its cluster's
                  traffic.
                type: string
              localEndpoint:
                description: EndpointSpec says how to reach a cluster's active gateway,
                  and what lies behind it.
                properties:
                  backend:
                    type: string
                  backend_config:
                    additionalProperties:
                      type: string
                    type: object
                  cable_name:
                    type: string
                  cluster_id:
                    type: string
                  healthCheckIP:
                    type: string
                  hostname:
                    type: string
                  nat_enabled:
                    type: boolean
                  private_ip:
                    type: string
                  public_ip:
                    type: string
                  subnets:
                    items:
                      type: string
                    nullable: true
                    type: array
                required:
                - backend
                - cable_name
                - cluster_id
                - hostname
                type: object
                x-kubernetes-preserve-unknown-fields: true
              statusFailure:
                type: string
              version:
                type: string
            required:
            - haStatus
            - localEndpoint
            - statusFailure
            - version
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources: {}
