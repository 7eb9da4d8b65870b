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
  - secrets
  verbs:
  - create
  - get
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - impersonate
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
  verbs:
  - update
- apiGroups:
  - fleet.skerry.dev
  resources:
  - connectionhubs
  verbs:
  - list
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftbackups
  - minecraftdeployments
  - minecraftstatefulsets
  verbs:
  - list
  - patch
  - watch
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftbackups/finalizers
  - minecraftbackups/status
  - minecraftdeployments/finalizers
  - minecraftserverautoscalers/status
  - minecraftserverclaims/status
  - minecraftservers/finalizers
  - minecraftservers/status
  - minecraftserversets/finalizers
  - minecraftserversets/status
  - minecraftstatefulsets/finalizers
  - minecraftstatefulsets/status
  verbs:
  - update
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftdeployments/status
  verbs:
  - patch
  - update
- apiGroups:
  - minecraft.skerry.dev
  resources:
  - minecraftserverautoscalers
  - minecraftserverclaims
  verbs:
  - list
  - watch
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
  - list
  - update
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
  - list
  - watch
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
  name: skerry-hub
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - create
  - delete
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - get
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - create
  - delete
  - list
  - update
  - watch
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
  - cluster.open-cluster-management.io
  resources:
  - managedclusters
  verbs:
  - create
  - delete
  - list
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
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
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
  verbs:
  - list
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - connectionhubs/finalizers
  - connectionhubs/status
  - federationhosts/finalizers
  - federationhosts/status
  - federationmembers/status
  - federationoperators/status
  - physicalinstances/finalizers
  - physicalinstances/status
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
  verbs:
  - create
  - delete
  - list
  - update
  - watch
- apiGroups:
  - fleet.skerry.dev
  resources:
  - physicalinstances
  verbs:
  - list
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
  - list
  - update
  - watch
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
  - minecraft.skerry.dev
  resources:
  - minecraftdeployments
  - minecraftserverclaims
  - minecraftservers
  - minecraftstatefulsets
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
