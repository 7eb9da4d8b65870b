---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skerry-agent
rules:
- apiGroups:
  - ""
  resourceNames:
  - kube-system
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - namespaces
  - nodes
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - pods/attach
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - get
- apiGroups:
  - ""
  resourceNames:
  - minecraft-forwarding
  resources:
  - secrets
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - impersonate
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - services/status
  verbs:
  - update
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - create
  - delete
  - list
  - update
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - cloudinstances
  verbs:
  - create
  - delete
  - list
  - update
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - cloudinstances/status
  - connectionhubs/finalizers
  - connectionhubs/status
  - submarineroperators/status
  verbs:
  - update
- apiGroups:
  - fleet.skerry.dev
  resources:
  - connectionhubs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - physicalinstances
  verbs:
  - list
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - submarineroperators
  verbs:
  - list
  - patch
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - hostnamerecords
  verbs:
  - create
  - delete
  - list
  - update
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - hostnamereservations
  - minecraftserverautoscalers
  - minecraftserverclaims
  - sharedbackends
  verbs:
  - list
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - hostnamereservations/status
  - minecraftbackups/finalizers
  - minecraftbackups/status
  - minecraftcommands/finalizers
  - minecraftcommands/status
  - minecraftdeployments/finalizers
  - minecraftserverautoscalers/status
  - minecraftserverclaims/status
  - minecraftservers/finalizers
  - minecraftserversets/finalizers
  - minecraftserversets/status
  - minecraftstatefulsets/finalizers
  - minecraftstatefulsets/status
  verbs:
  - update
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftbackups
  - minecraftdeployments
  - minecraftstatefulsets
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftcommands
  verbs:
  - delete
  - get
  - list
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftdeployments/status
  - minecraftservers/status
  verbs:
  - patch
  - update
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftservers
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftserversets
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - net.skerry.dev
  resources:
  - loadbalancers
  - natgateways
  - networkinterfaces
  - networks
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - net.skerry.dev
  resources:
  - loadbalancers/status
  - natgateways/status
  - networkinterfaces/status
  - networks/status
  - virtualips/status
  verbs:
  - update
- apiGroups:
  - net.skerry.dev
  resources:
  - virtualips
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - create
  - delete
  - list
  - update
  - watch
- apiGroups:
  - packs.skerry.dev
  resources:
  - resourcepackparts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - packs.skerry.dev
  resources:
  - resourcepacks
  verbs:
  - list
  - patch
  - watch
- apiGroups:
  - packs.skerry.dev
  resources:
  - resourcepacks/status
  verbs:
  - update
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - get
- apiGroups:
  - work.open-cluster-management.io
  resources:
  - appliedmanifestworks
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - work.open-cluster-management.io
  resources:
  - appliedmanifestworks/status
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skerry-gateway
rules:
- apiGroups:
  - ""
  resourceNames:
  - kube-proxy
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - namespaces
  - nodes
  - pods
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - apinet.skerry.dev
  resources:
  - allocations
  - forwardings
  verbs:
  - list
  - watch
- apiGroups:
  - apinet.skerry.dev
  resources:
  - forwardings/status
  verbs:
  - update
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - connectionhubs
  verbs:
  - list
  - watch
- apiGroups:
  - multicluster.x-k8s.io
  resources:
  - serviceexports
  verbs:
  - list
  - watch
- apiGroups:
  - multicluster.x-k8s.io
  resources:
  - serviceexports/status
  - serviceimports/status
  verbs:
  - update
- apiGroups:
  - multicluster.x-k8s.io
  resources:
  - serviceimports
  verbs:
  - create
  - delete
  - list
  - update
  - watch
- apiGroups:
  - net.skerry.dev
  resources:
  - loadbalancers
  - networkinterfaces
  verbs:
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - servicecidrs
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skerry-hub
rules:
- apiGroups:
  - ""
  resourceNames:
  - submariner-globalnet-info
  resources:
  - configmaps
  verbs:
  - delete
  - get
  - update
- apiGroups:
  - ""
  resources:
  - configmaps
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - limitranges
  - nodes
  - resourcequotas
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - addon.open-cluster-management.io
  resources:
  - addondeploymentconfigs
  - clustermanagementaddons
  verbs:
  - list
  - watch
- apiGroups:
  - addon.open-cluster-management.io
  resources:
  - managedclusteraddons
  verbs:
  - create
  - delete
  - list
  - patch
  - update
  - watch
- apiGroups:
  - addon.open-cluster-management.io
  resources:
  - managedclusteraddons/status
  verbs:
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - skerry-broker-clusters
  - skerry-broker-endpoints
  - skerry-broker-imports
  - skerry-broker-slices
  resources:
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  verbs:
  - get
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - apinet.skerry.dev
  resources:
  - addresspools
  verbs:
  - list
  - watch
- apiGroups:
  - apinet.skerry.dev
  resources:
  - addresspools/status
  - networks/status
  - publicips/status
  verbs:
  - update
- apiGroups:
  - apinet.skerry.dev
  resources:
  - allocations
  - forwardings
  - networks
  - publicips
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - cluster.open-cluster-management.io
  resources:
  - managedclusters
  verbs:
  - create
  - delete
  - list
  - patch
  - update
  - watch
- apiGroups:
  - cluster.open-cluster-management.io
  resources:
  - managedclusters/status
  verbs:
  - update
- apiGroups:
  - cluster.open-cluster-management.io
  resources:
  - managedclustersets
  verbs:
  - create
  - list
  - update
  - watch
- apiGroups:
  - config.openshift.io
  resources:
  - apiservers
  - infrastructures
  verbs:
  - get
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - managed-cluster-lease
  resources:
  - leases
  verbs:
  - get
  - patch
  - update
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  - endpointslices/restricted
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - connectionhubs
  - physicalinstances
  verbs:
  - list
  - patch
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - connectionhubs/finalizers
  - connectionhubs/status
  - federationhosts/finalizers
  - federationhosts/status
  - federationmembers/finalizers
  - federationmembers/status
  - federationoperators/status
  - physicalinstances/finalizers
  - physicalinstances/status
  - submarinerbrokers/finalizers
  - submarinerbrokers/status
  - submariners/finalizers
  - submariners/status
  verbs:
  - update
- apiGroups:
  - fleet.skerry.dev
  resources:
  - federationhosts
  - federationoperators
  verbs:
  - create
  - list
  - update
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - federationmembers
  - submarinerbrokers
  - submariners
  verbs:
  - create
  - delete
  - list
  - patch
  - update
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - submarineroperators
  verbs:
  - list
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - worldhomes
  verbs:
  - create
  - delete
  - list
  - update
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - hostnamerecords
  verbs:
  - list
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftcommands
  verbs:
  - delete
  - list
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftcommands/status
  - sharedbackends/status
  verbs:
  - update
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - sharedbackends
  verbs:
  - create
  - delete
  - list
  - update
  - watch
- apiGroups:
  - multicluster.x-k8s.io
  resources:
  - serviceimports
  - serviceimports/status
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  - roles
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - scheduling.kubefed.io
  resources:
  - replicaschedulingpreferences
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.kubefed.io
  resources:
  - replicaschedulingpreferences/status
  verbs:
  - update
- apiGroups:
  - submariner.io
  resources:
  - brokers
  - clusters
  - endpoints
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - submariner.io
  resources:
  - gateways
  verbs:
  - list
  - watch
- apiGroups:
  - submarineraddon.open-cluster-management.io
  resources:
  - submarinerconfigs
  verbs:
  - list
  - watch
- apiGroups:
  - submarineraddon.open-cluster-management.io
  resources:
  - submarinerconfigs/status
  verbs:
  - patch
- apiGroups:
  - types.kubefed.io
  resources:
  - '*'
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - work.open-cluster-management.io
  resources:
  - manifestworks
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - work.open-cluster-management.io
  resources:
  - manifestworks/status
  verbs:
  - patch
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skerry-router
rules:
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - managed-cluster-lease
  resources:
  - leases
  verbs:
  - list
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - cloudinstances
  - connectionhubs
  - physicalinstances
  verbs:
  - list
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - hostnamerecords
  - hostnamereservations
  - minecraftcommands
  - minecraftdeployments
  - minecraftserverclaims
  - minecraftservers
  - minecraftstatefulsets
  - sharedbackends
  verbs:
  - list
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftdeployments/status
  - minecraftservers/status
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: skerry-agent
  namespace: skerry-system
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - list
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: skerry-hub
  namespace: skerry-system
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
  - delete
  - get
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: skerry-router
  namespace: skerry-system
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: skerry-gateway
  namespace: submariner-operator
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - list
  - update
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - create
  - delete
  - update
- apiGroups:
  - submariner.io
  resources:
  - clusters
  - endpoints
  - gateways
  verbs:
  - create
  - delete
  - list
  - update
  - watch
- apiGroups:
  - submariner.io
  resources:
  - submariners
  verbs:
  - get
  - list
  - watch
