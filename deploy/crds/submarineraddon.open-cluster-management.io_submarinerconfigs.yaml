apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: submarinerconfigs.submarineraddon.open-cluster-management.io
spec:
  group: submarineraddon.open-cluster-management.io
  names:
    kind: SubmarinerConfig
    listKind: SubmarinerConfigList
    plural: submarinerconfigs
    singular: submarinerconfig
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: SubmarinerConfig is optional. It is named submariner, and lies
          in the cluster's namespace on the hub.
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
            description: SubmarinerConfigSpec holds the settings that reach a cluster's
              Submariner resource and Subscription.
            properties:
              Debug:
                type: boolean
              IPSecDebug:
                type: boolean
              IPSecNATTPort:
                description: IPSecNATTPort is the tunnel's UDP port. The default is
                  4500.
                format: int32
                maximum: 65535
                minimum: 0
                type: integer
              NATTEnable:
                description: NATTEnable is true by default.
                type: boolean
              airGappedDeployment:
                type: boolean
              cableDriver:
                description: CableDriver is for upstream's engine. The default is
                  libreswan.
                type: string
              forceUDPEncaps:
                type: boolean
              globalCIDR:
                description: GlobalCIDR asks for a block. A cluster that has one keeps
                  it.
                type: string
              haltOnCertificateError:
                description: HaltOnCertificateError is true by default.
                type: boolean
              imagePullSpecs:
                description: ImagePullSpecs replace upstream's images.
                properties:
                  lighthouseAgentImagePullSpec:
                    type: string
                  lighthouseCoreDNSImagePullSpec:
                    type: string
                  metricsProxyImagePullSpec:
                    type: string
                  nettestImagePullSpec:
                    type: string
                  submarinerGlobalnetImagePullSpec:
                    type: string
                  submarinerImagePullSpec:
                    type: string
                  submarinerRouteAgentImagePullSpec:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              insecureBrokerConnection:
                type: boolean
              loadBalancerEnable:
                type: boolean
              subscriptionConfig:
                description: SubscriptionConfig goes to the OLM Subscription.
                properties:
                  channel:
                    type: string
                  installPlanApproval:
                    type: string
                  source:
                    type: string
                  sourceNamespace:
                    type: string
                  startingCSV:
                    type: string
                type: object
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: SubmarinerConfigStatus says whether the settings are in use.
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
              managedClusterInfo:
                description: ManagedClusterInfo repeats a cluster's claims.
                properties:
                  clusterName:
                    type: string
                  infraId:
                    type: string
                  networkType:
                    type: string
                  platform:
                    type: string
                  region:
                    type: string
                  vendor:
                    type: string
                  vendorVersion:
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
