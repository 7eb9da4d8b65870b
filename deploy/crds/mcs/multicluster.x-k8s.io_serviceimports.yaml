# Copyright 2020 The Kubernetes Authors.
#
# Licensed under the Apache License, Version 2.0 (the "License");
# you may not use this file except in compliance with the License.
# You may obtain a copy of the License at
#
#     http://www.apache.org/licenses/LICENSE-2.0
#
# Unless required by applicable law or agreed to in writing, software
# distributed under the License is distributed on an "AS IS" BASIS,
# WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
# See the License for the specific language governing permissions and
# limitations under the License.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: serviceimports.multicluster.x-k8s.io
  labels:
    multicluster.x-k8s.io/release-version: "v0.5.2"
    # The revision is updated on each CRD change and reset back to 0 on every new version.
    # It can be used together with the version label when installing those CRDs
    # and prevent any downgrades.
    multicluster.x-k8s.io/crd-schema-revision: "0"
spec:
  group: multicluster.x-k8s.io
  scope: Namespaced
  names:
    plural: serviceimports
    singular: serviceimport
    kind: ServiceImport
    shortNames:
      - svcim
      - svcimport
  versions:
    - name: v1alpha1
      served: true
      storage: false
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Type
          type: string
          description: The type of this ServiceImport
          jsonPath: .spec.type
        - name: IP
          type: string
          description: The VIP for this ServiceImport
          jsonPath: .spec.ips
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      "schema":
        "openAPIV3Schema":
          description: ServiceImport describes a service imported from clusters in a ClusterSet.
          type: object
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
              description: spec defines the behavior of a ServiceImport.
              type: object
              required:
                - ports
                - type
              properties:
                internalTrafficPolicy:
                  description: |-
                    InternalTrafficPolicy describes how nodes distribute service traffic they
                    receive on the ClusterIP. If set to "Local", the proxy will assume that pods
                    only want to talk to endpoints of the service on the same node as the pod,
                    dropping the traffic if there are no local endpoints. The default value,
                    "Cluster", uses the standard behavior of routing to all endpoints evenly
                    (possibly modified by topology and other features).
                  type: string
                ipFamilies:
                  description: IPFamilies identifies all the IPFamilies assigned for this ServiceImport.
                  type: array
                  maxItems: 2
                  items:
                    description: |-
                      IPFamily represents the IP Family (IPv4 or IPv6). This type is used
                      to express the family of an IP expressed by a type (e.g. service.spec.ipFamilies).
                    type: string
                ips:
                  description: ip will be used as the VIP for this service when type is ClusterSetIP.
                  type: array
                  maxItems: 2
                  items:
                    type: string
                ports:
                  type: array
                  items:
                    description: ServicePort represents the port on which the service is exposed
                    type: object
                    required:
                      - port
                    properties:
                      appProtocol:
                        description: |-
                          The application protocol for this port.
                          This is used as a hint for implementations to offer richer behavior for protocols that they understand.
                          This field follows standard Kubernetes label syntax.
                          Valid values are either:

                          * Un-prefixed protocol names - reserved for IANA standard service names (as per
                          RFC-6335 and https://www.iana.org/assignments/service-names).

                          * Kubernetes-defined prefixed names:
                            * 'kubernetes.io/h2c' - HTTP/2 over cleartext as described in https://www.rfc-editor.org/rfc/rfc7540

                          * Other protocols should use implementation-defined prefixed names such as
                          mycompany.com/my-custom-protocol.
                          Field can be enabled with ServiceAppProtocol feature gate.
                        type: string
                      name:
                        description: |-
                          The name of this port within the service. This must be a DNS_LABEL.
                          All ports within a ServiceSpec must have unique names. When considering
                          the endpoints for a Service, this must match the 'name' field in the
                          EndpointPort.
                          Optional if only one ServicePort is defined on this service.
                        type: string
                      port:
                        description: The port that will be exposed by this service.
                        type: integer
                        format: int32
                      protocol:
                        description: |-
                          The IP protocol for this port. Supports "TCP", "UDP", and "SCTP".
                          Default is TCP.
                        type: string
                  x-kubernetes-list-type: atomic
                sessionAffinity:
                  description: |-
                    Supports "ClientIP" and "None". Used to maintain session affinity.
                    Enable client IP based session affinity.
                    Must be ClientIP or None.
                    Defaults to None.
                    Ignored when type is Headless
                    More info: https://kubernetes.io/docs/concepts/services-networking/service/#virtual-ips-and-service-proxies
                  type: string
                sessionAffinityConfig:
                  description: sessionAffinityConfig contains session affinity configuration.
                  type: object
                  properties:
                    clientIP:
                      description: clientIP contains the configurations of Client IP based session affinity.
                      type: object
                      properties:
                        timeoutSeconds:
                          description: |-
                            timeoutSeconds specifies the seconds of ClientIP type session sticky time.
                            The value must be >0 && <=86400(for 1 day) if ServiceAffinity == "ClientIP".
                            Default value is 10800(for 3 hours).
                          type: integer
                          format: int32
                trafficDistribution:
                  description: |-
                    TrafficDistribution offers a way to express preferences for how traffic
                    is distributed to Service endpoints. Implementations can use this field
                    as a hint, but are not required to guarantee strict adherence. If the
                    field is not set, the implementation will apply its default routing
                    strategy. If set to "PreferClose", implementations should prioritize
                    endpoints that are in the same zone.
                  type: string
                type:
                  description: |-
                    type defines the type of this service.
                    Must be ClusterSetIP or Headless.
                  type: string
                  enum:
                    - ClusterSetIP
                    - Headless
            status:
              description: |-
                status contains information about the exported services that form
                the multi-cluster service referenced by this ServiceImport.
              type: object
              properties:
                clusters:
                  description: |-
                    clusters is the list of exporting clusters from which this service
                    was derived.
                  type: array
                  items:
                    description: ClusterStatus contains service configuration mapped to a specific source cluster
                    type: object
                    required:
                      - cluster
                    properties:
                      cluster:
                        description: |-
                          cluster is the name of the exporting cluster. Must be a valid RFC-1123 DNS
                          label.
                        type: string
                  x-kubernetes-list-map-keys:
                    - cluster
                  x-kubernetes-list-type: map
                conditions:
                  type: array
                  items:
                    description: Condition contains details for one aspect of the current state of this API Resource.
                    type: object
                    required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                    properties:
                      lastTransitionTime:
                        description: |-
                          lastTransitionTime is the last time the condition transitioned from one status to another.
                          This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                        type: string
                        format: date-time
                      message:
                        description: |-
                          message is a human readable message indicating details about the transition.
                          This may be an empty string.
                        type: string
                        maxLength: 32768
                      observedGeneration:
                        description: |-
                          observedGeneration represents the .metadata.generation that the condition was set based upon.
                          For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                          with respect to the current state of the instance.
                        type: integer
                        format: int64
                        minimum: 0
                      reason:
                        description: |-
                          reason contains a programmatic identifier indicating the reason for the condition's last transition.
                          Producers of specific condition types may define expected values and meanings for this field,
                          and whether the values are considered a guaranteed API.
                          The value should be a CamelCase string.
                          This field may not be empty.
                        type: string
                        maxLength: 1024
                        minLength: 1
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      status:
                        description: status of the condition, one of True, False, Unknown.
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      type:
                        description: type of condition in CamelCase or in foo.example.com/CamelCase.
                        type: string
                        maxLength: 316
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
                endpointSliceObjects:
                  description: |-
                    EndpointSliceObjects indicates whether imported EndpointSlice objects are
                    present for this ServiceImport.
                  type: string
                  enum:
                    - Present
                    - Absent
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Type
          type: string
          description: The type of this ServiceImport
          jsonPath: .spec.type
        - name: IP
          type: string
          description: The VIP for this ServiceImport
          jsonPath: .spec.ips
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      "schema":
        "openAPIV3Schema":
          description: ServiceImport describes a service imported from clusters in a ClusterSet.
          type: object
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
              description: spec defines the behavior of a ServiceImport.
              type: object
              required:
                - ports
                - type
              properties:
                internalTrafficPolicy:
                  description: |-
                    InternalTrafficPolicy describes how nodes distribute service traffic they
                    receive on the ClusterIP. If set to "Local", the proxy will assume that pods
                    only want to talk to endpoints of the service on the same node as the pod,
                    dropping the traffic if there are no local endpoints. The default value,
                    "Cluster", uses the standard behavior of routing to all endpoints evenly
                    (possibly modified by topology and other features).
                  type: string
                ipFamilies:
                  description: IPFamilies identifies all the IPFamilies assigned for this ServiceImport.
                  type: array
                  maxItems: 2
                  items:
                    description: |-
                      IPFamily represents the IP Family (IPv4 or IPv6). This type is used
                      to express the family of an IP expressed by a type (e.g. service.spec.ipFamilies).
                    type: string
                ips:
                  description: ip will be used as the VIP for this service when type is ClusterSetIP.
                  type: array
                  maxItems: 2
                  items:
                    type: string
                ports:
                  type: array
                  items:
                    description: ServicePort represents the port on which the service is exposed
                    type: object
                    required:
                      - port
                    properties:
                      appProtocol:
                        description: |-
                          The application protocol for this port.
                          This is used as a hint for implementations to offer richer behavior for protocols that they understand.
                          This field follows standard Kubernetes label syntax.
                          Valid values are either:

                          * Un-prefixed protocol names - reserved for IANA standard service names (as per
                          RFC-6335 and https://www.iana.org/assignments/service-names).

                          * Kubernetes-defined prefixed names:
                            * 'kubernetes.io/h2c' - HTTP/2 over cleartext as described in https://www.rfc-editor.org/rfc/rfc7540

                          * Other protocols should use implementation-defined prefixed names such as
                          mycompany.com/my-custom-protocol.
                          Field can be enabled with ServiceAppProtocol feature gate.
                        type: string
                      name:
                        description: |-
                          The name of this port within the service. This must be a DNS_LABEL.
                          All ports within a ServiceSpec must have unique names. When considering
                          the endpoints for a Service, this must match the 'name' field in the
                          EndpointPort.
                          Optional if only one ServicePort is defined on this service.
                        type: string
                      port:
                        description: The port that will be exposed by this service.
                        type: integer
                        format: int32
                      protocol:
                        description: |-
                          The IP protocol for this port. Supports "TCP", "UDP", and "SCTP".
                          Default is TCP.
                        type: string
                  x-kubernetes-list-type: atomic
                sessionAffinity:
                  description: |-
                    Supports "ClientIP" and "None". Used to maintain session affinity.
                    Enable client IP based session affinity.
                    Must be ClientIP or None.
                    Defaults to None.
                    Ignored when type is Headless
                    More info: https://kubernetes.io/docs/concepts/services-networking/service/#virtual-ips-and-service-proxies
                  type: string
                sessionAffinityConfig:
                  description: sessionAffinityConfig contains session affinity configuration.
                  type: object
                  properties:
                    clientIP:
                      description: clientIP contains the configurations of Client IP based session affinity.
                      type: object
                      properties:
                        timeoutSeconds:
                          description: |-
                            timeoutSeconds specifies the seconds of ClientIP type session sticky time.
                            The value must be >0 && <=86400(for 1 day) if ServiceAffinity == "ClientIP".
                            Default value is 10800(for 3 hours).
                          type: integer
                          format: int32
                trafficDistribution:
                  description: |-
                    TrafficDistribution offers a way to express preferences for how traffic
                    is distributed to Service endpoints. Implementations can use this field
                    as a hint, but are not required to guarantee strict adherence. If the
                    field is not set, the implementation will apply its default routing
                    strategy. If set to "PreferClose", implementations should prioritize
                    endpoints that are in the same zone.
                  type: string
                type:
                  description: |-
                    type defines the type of this service.
                    Must be ClusterSetIP or Headless.
                  type: string
                  enum:
                    - ClusterSetIP
                    - Headless
            status:
              description: |-
                status contains information about the exported services that form
                the multi-cluster service referenced by this ServiceImport.
              type: object
              properties:
                clusters:
                  description: |-
                    clusters is the list of exporting clusters from which this service
                    was derived.
                  type: array
                  items:
                    description: ClusterStatus contains service configuration mapped to a specific source cluster
                    type: object
                    required:
                      - cluster
                    properties:
                      cluster:
                        description: |-
                          cluster is the name of the exporting cluster. Must be a valid RFC-1123 DNS
                          label.
                        type: string
                  x-kubernetes-list-map-keys:
                    - cluster
                  x-kubernetes-list-type: map
                conditions:
                  type: array
                  items:
                    description: Condition contains details for one aspect of the current state of this API Resource.
                    type: object
                    required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                    properties:
                      lastTransitionTime:
                        description: |-
                          lastTransitionTime is the last time the condition transitioned from one status to another.
                          This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                        type: string
                        format: date-time
                      message:
                        description: |-
                          message is a human readable message indicating details about the transition.
                          This may be an empty string.
                        type: string
                        maxLength: 32768
                      observedGeneration:
                        description: |-
                          observedGeneration represents the .metadata.generation that the condition was set based upon.
                          For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                          with respect to the current state of the instance.
                        type: integer
                        format: int64
                        minimum: 0
                      reason:
                        description: |-
                          reason contains a programmatic identifier indicating the reason for the condition's last transition.
                          Producers of specific condition types may define expected values and meanings for this field,
                          and whether the values are considered a guaranteed API.
                          The value should be a CamelCase string.
                          This field may not be empty.
                        type: string
                        maxLength: 1024
                        minLength: 1
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      status:
                        description: status of the condition, one of True, False, Unknown.
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      type:
                        description: type of condition in CamelCase or in foo.example.com/CamelCase.
                        type: string
                        maxLength: 316
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
                endpointSliceObjects:
                  description: |-
                    EndpointSliceObjects indicates whether imported EndpointSlice objects are
                    present for this ServiceImport.
                  type: string
                  enum:
                    - Present
                    - Absent
