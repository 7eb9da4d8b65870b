package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DeletionPolicy says what becomes of a child that is no longer wanted.
//
// +kubebuilder:validation:Enum=Delete;Orphan
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyDelete DeletionPolicy = "Delete"
	DeletionPolicyOrphan DeletionPolicy = "Orphan"
)

// Policy says how the children of every instance are looked after.
type Policy struct {
	// ServiceAccount is who reads, writes and deletes the children. In a ResourcePack it defaults to
	// pack-<the pack's name>.
	// +optional
	ServiceAccount *ServiceAccount `json:"serviceAccount,omitempty"`
	// AllowOutsideNamespace lets a namespaced instance have children that are cluster-scoped or in
	// other namespaces. Its service account still needs the rights.
	// +optional
	AllowOutsideNamespace bool `json:"allowOutsideNamespace,omitempty"`
	// Suspend stops applying, repairing and pruning. Instances can still be deleted.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
	// AllowEmpty lets a render with no children prune all of them.
	// +optional
	AllowEmpty bool `json:"allowEmpty,omitempty"`
	// DeletionPolicy says what becomes of the children of a deleted instance. The default is Delete.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Children has settings for the children of templates that cannot be annotated.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Children []ChildRule `json:"children,omitempty"`
	// StatusFields are copied from children into the instance's status.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	StatusFields []StatusField `json:"statusFields,omitempty"`
	// RenderTimeout stops a render that takes longer. The default is 30s.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('5m')",message="must be between 1s and 5m"
	// +optional
	RenderTimeout *metav1.Duration `json:"renderTimeout,omitempty"`
}

// ServiceAccount names the account that an instance acts as.
type ServiceAccount struct {
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Namespace is for a cluster-scoped kind, and is also where its children go by default.
	// A namespaced instance always uses the account of its own namespace.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// ChildSelector picks children.
type ChildSelector struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`
	// Name may hold * for any text, as in "*-web". Unset, it matches every name.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`
}

// ChildRule has settings for some of the children.
type ChildRule struct {
	ChildSelector `json:",inline"`
	// Ignore lists fields that are set on creation and then left to the cluster.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Ignore []FieldPath `json:"ignore,omitempty"`
	// Recreate deletes the child and makes it again when an immutable field changes.
	// +optional
	Recreate bool `json:"recreate,omitempty"`
	// DeletionPriority orders deletion: the highest goes first, and the rest wait for it. The default is 0.
	// +optional
	DeletionPriority *int64 `json:"deletionPriority,omitempty"`
	// DeletionPolicy Orphan keeps the child. Delete also removes one that holds data, such as a volume claim.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// StatusField copies a field of the first matching child to status.<name>.
//
// +kubebuilder:validation:XValidation:rule="self.from.kind != 'Secret'",message="a Secret's content may not be copied into a status"
// +kubebuilder:validation:XValidation:rule="!(self.name in ['conditions', 'observedGeneration'])",message="Skerry sets this field itself"
type StatusField struct {
	// +kubebuilder:validation:Pattern=`^[a-z][a-zA-Z0-9]*$`
	// +kubebuilder:validation:MaxLength=63
	Name string        `json:"name"`
	From ChildSelector `json:"from"`
	Path FieldPath     `json:"path"`
	// Column, if set, shows the field in "kubectl get", as a column of this type.
	// +kubebuilder:validation:Enum=string;integer;number;boolean;date
	// +optional
	Column string `json:"column,omitempty"`
}
