apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: minecraftcommands.minecraft.skerry.dev
spec:
  group: minecraft.skerry.dev
  names:
    categories:
    - skerry
    kind: MinecraftCommand
    listKind: MinecraftCommandList
    plural: minecraftcommands
    shortNames:
    - mccommand
    singular: minecraftcommand
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.server
      name: Server
      type: string
    - jsonPath: .spec.user
      name: User
      type: string
    - jsonPath: .status.cluster
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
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
          MinecraftCommand is one run of a "skerry mc" command. The right to create it is the right to operate the namespace's servers.
          Deleting it ends it.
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
            description: MinecraftCommandSpec is one request. It cannot be edited.
            properties:
              action:
                description: CommandAction is what a MinecraftCommand does.
                enum:
                - Players
                - RCON
                - Console
                - Logs
                - Archives
                - Import
                - Export
                - Volumes
                - Wake
                - Backup
                - Restore
                - Release
                - Stop
                - Start
                - Move
                - Recover
                type: string
              archive:
                description: Archive is the one to restore. Unset, it is the world's
                  newest.
                maxLength: 1024
                type: string
              backup:
                description: Backup names the MinecraftBackup to run, to list or to
                  restore.
                maxLength: 253
                type: string
              claims:
                description: Claims names the volume claims to release.
                items:
                  maxLength: 253
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              clientKey:
                description: ClientKey is the public key of the one who may open the
                  stream.
                maxLength: 128
                type: string
              cluster:
                description: Cluster names a member. It is needed if the server is
                  on several, or was not made by a federated object.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              firstRun:
                description: FirstRun waits for the run that a new MinecraftBackup
                  begins by itself, and starts none.
                type: boolean
              image:
                description: Image is Skerry's, for the pod that lists a storage.
                  Unset, it is the agent's.
                maxLength: 512
                type: string
              newServer:
                description: NewServer says that the server was made for this restore.
                  If the restore fails, the server stays down, as it has no world.
                type: boolean
              remote:
                description: Remote has the hub deliver the command to the server's
                  cluster. Without it, this cluster's agent carries it out.
                type: boolean
              server:
                description: Server names a MinecraftServer, or a workload of servers,
                  in the same namespace.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              stop:
                description: Stop lets a restore or an import drain a running server.
                  The server starts again afterwards.
                type: boolean
              storage:
                description: Storage is listed or restored from, in place of a MinecraftBackup's.
                properties:
                  restic:
                    description: Restic makes the storage a restic repository, which
                      is incremental and encrypted. Without it, each archive is a
                      gzipped tar file.
                    properties:
                      image:
                        description: Image has restic 0.18 or later on its PATH. Unset,
                          it is restic/restic:0.18.1.
                        maxLength: 512
                        type: string
                      passwordSecretRef:
                        description: PasswordSecretRef names a Secret with the key
                          RESTIC_PASSWORD.
                        properties:
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      path:
                        description: Path is the repository's folder in the storage.
                          Unset, it is the top of the volume, or the bucket's prefix.
                        maxLength: 512
                        type: string
                    required:
                    - passwordSecretRef
                    type: object
                  s3:
                    description: S3Storage is a bucket in S3 or a compatible store.
                    properties:
                      bucket:
                        maxLength: 63
                        minLength: 3
                        type: string
                      credentialsSecretRef:
                        description: CredentialsSecretRef names a Secret with the
                          keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and ca.crt
                          if the store has a private certificate authority.
                        properties:
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      endpoint:
                        description: 'Endpoint is the store''s URL, with no path:
                          https://s3.example.com.'
                        maxLength: 512
                        pattern: ^https?://[^/@]+/?$
                        type: string
                      prefix:
                        description: Prefix is a folder in the bucket.
                        maxLength: 512
                        type: string
                      region:
                        maxLength: 64
                        type: string
                    required:
                    - bucket
                    - credentialsSecretRef
                    - endpoint
                    type: object
                  volume:
                    description: VolumeStorage is a volume claim that the server's
                      node can mount.
                    properties:
                      claimName:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - claimName
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give either volume or s3
                  rule: has(self.volume) != has(self.s3)
              timeout:
                description: Timeout ends each wait of the command, but for those
                  of a restore. Unset, it is 1h.
                maxLength: 18
                pattern: ^([0-9]{1,5}[hms]){1,3}$
                type: string
              to:
                description: To names the cluster that a move or a recovery leads
                  to, for the event.
                maxLength: 63
                type: string
              user:
                description: User is who asks. An admission policy refuses any name
                  but the caller's own.
                maxLength: 512
                minLength: 1
                type: string
            required:
            - action
            - user
            type: object
            x-kubernetes-validations:
            - message: 'a command cannot be edited: make another'
              rule: self == oldSelf
            - message: this action needs server
              rule: has(self.server) || self.action in ['Archives', 'Volumes', 'Release']
            - message: 'cluster needs remote: true'
              rule: '!has(self.cluster) || has(self.remote) && self.remote'
            - message: give either backup or storage
              rule: self.action != 'Restore' || has(self.backup) != has(self.storage)
          status:
            default:
              observedGeneration: -1
            description: MinecraftCommandStatus says how a command stands. The message
              is in the Ready condition.
            properties:
              address:
                description: Address is where the agent listens. This cluster's router
                  leads the stream there. A remote command has none.
                type: string
              archive:
                description: Archive is the one that was stored or restored.
                properties:
                  name:
                    description: Name is its path in the storage.
                    type: string
                  size:
                    description: Size is in bytes. That of a snapshot is the size
                      of its files.
                    format: int64
                    type: integer
                  snapshot:
                    description: Snapshot is restic's ID for it.
                    type: string
                  time:
                    format: date-time
                    type: string
                required:
                - name
                - size
                - time
                type: object
              backup:
                description: Backup is the MinecraftBackup that is run.
                type: string
              cluster:
                description: Cluster is the member that a remote command is delivered
                  to.
                type: string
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
              copy:
                description: Copy is the name of a remote command's copy there, which
                  its stream asks for.
                type: string
              finishTime:
                description: FinishTime is when the command succeeded or failed. It
                  is deleted a little later.
                format: date-time
                type: string
              holding:
                description: Holding is true while the command keeps its server down.
                type: boolean
              key:
                description: Key is the agent's public key for the stream.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                description: CommandPhase is how far a command has come.
                type: string
              routers:
                description: Routers are the addresses at which the stream can be
                  opened, to be tried in turn.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              volumes:
                description: Volumes is the answer to the action Volumes.
                items:
                  description: LeftVolume is a copy of a world that a move or a recovery
                    has left behind.
                  properties:
                    claims:
                      description: Claims are the volume claims that hold it.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    cluster:
                      description: Cluster is set if a hub has answered.
                      type: string
                    epoch:
                      description: Epoch is the copy's own.
                      format: int64
                      type: integer
                    incomplete:
                      description: Incomplete is true for what a cancelled move had
                        copied.
                      type: boolean
                    playedUntil:
                      description: PlayedUntil is set if it had players after its
                        cluster was lost. That play is not in the recovered world.
                      format: date-time
                      type: string
                    server:
                      type: string
                    since:
                      description: Since is when it was left behind. Only a hub knows
                        that.
                      format: date-time
                      type: string
                    stopped:
                      description: Stopped is true once the copy is known to be down.
                      type: boolean
                  required:
                  - server
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
