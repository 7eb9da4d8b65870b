package v1alpha1

// InstanceVersion is the API version that every pack's kind is served at.
const InstanceVersion = "v1alpha1"

// Finalizer holds an instance until its children are gone, and a pack until its instances are.
const Finalizer = "packs.skerry.dev/cleanup"

// ConditionSynced is true while an instance's children are as its templates say. They need not work yet.
const ConditionSynced = "Synced"

// Annotations that a user sets on an instance, whose spec belongs to the templates.
const (
	// SuspendAnnotation set to "true" stops applying, repairing and pruning.
	SuspendAnnotation = "packs.skerry.dev/suspend"
	// AdoptAnnotation set to "true" takes over children that exist already and have no owner.
	AdoptAnnotation = "packs.skerry.dev/adopt"
	// AllowEmptyAnnotation set to "true" lets a render with no children prune all of them.
	AllowEmptyAnnotation = "packs.skerry.dev/allow-empty"
	// RetryAnnotation starts a new revision, with its hooks, whenever its value changes.
	RetryAnnotation = "packs.skerry.dev/retry"
	// SkipHooksAnnotation set to "true" runs no Helm hooks.
	SkipHooksAnnotation = "packs.skerry.dev/skip-hooks"
	// DeletionPolicyAnnotation holds a DeletionPolicy. A template can set it on a child too.
	DeletionPolicyAnnotation = "packs.skerry.dev/deletion-policy"
)

// Annotations that a template sets on a child. Each does what the field of that name does in a ChildRule.
const (
	// IgnoreAnnotation holds field paths, separated by commas.
	IgnoreAnnotation           = "packs.skerry.dev/ignore"
	RecreateAnnotation         = "packs.skerry.dev/recreate"
	DeletionPriorityAnnotation = "packs.skerry.dev/deletion-priority"
)

// Labels that name a child's parent.
const (
	ParentGroupLabel     = "packs.skerry.dev/parent-group"
	ParentKindLabel      = "packs.skerry.dev/parent-kind"
	ParentNamespaceLabel = "packs.skerry.dev/parent-namespace"
	ParentNameLabel      = "packs.skerry.dev/parent-name"
	// ParentUIDLabel is on just the children that get an owner reference.
	ParentUIDLabel = "packs.skerry.dev/parent-uid"
)
