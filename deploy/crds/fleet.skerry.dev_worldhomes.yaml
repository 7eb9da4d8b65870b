apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: worldhomes.fleet.skerry.dev
spec:
  group: fleet.skerry.dev
  names:
    categories:
    - skerry
    kind: WorldHome
    listKind: WorldHomeList
    plural: worldhomes
    shortNames:
    - whome
    singular: worldhome
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.homes[0].cluster
      name: Cluster
      type: string
    - jsonPath: .spec.homes[0].claims[0]
      name: Claim
      type: string
    - jsonPath: .spec.homes[0].epoch
      name: Epoch
      type: integer
    - jsonPath: .spec.worlds[*].move.to
      name: Moving to
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WorldHome is the hub's record of the clusters and volume claims that hold a federated workload's worlds.
          Like those claims, it outlives the workload and its namespace on the hub. Delete it to make the hub forget them.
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
            description: WorldHomeSpec is all that the hub knows of one workload's
              worlds.
            properties:
              homes:
                description: Homes has the current ones first.
                items:
                  description: Home is where a world is, or was.
                  properties:
                    claims:
                      description: |-
                        Claims are the volume claims there that hold the world. For a stateful set they are those of its first member.
                        There are none if the workload has given up its storage.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    cluster:
                      description: Cluster names a member.
                      type: string
                    epoch:
                      description: Epoch rises each time that a home takes the place
                        of another. One with a lower epoch has been left behind.
                      format: int64
                      minimum: 1
                      type: integer
                    hostnames:
                      description: Hostnames are the names that players reach the
                        world by.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    pending:
                      description: Pending is true until the copy has been made, or,
                        if it takes the place of another, until it works.
                      type: boolean
                  required:
                  - cluster
                  - epoch
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lastEpoch:
                description: LastEpoch is the highest epoch that has been given out.
                format: int64
                type: integer
              leftBehind:
                description: LeftBehind lists the copies that moves and recoveries
                  have left, until they are released.
                items:
                  description: LeftBehind is a copy of a world that is kept on a cluster,
                    and does not run. A move that was cancelled leaves one too.
                  properties:
                    claims:
                      description: Claims are the volume claims there.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    cluster:
                      type: string
                    epoch:
                      description: Epoch is the copy's own.
                      format: int64
                      type: integer
                    incomplete:
                      description: Incomplete is true for what a cancelled move had
                        copied.
                      type: boolean
                    lostTime:
                      description: LostTime is set by a recovery. It is about when
                        the hub last heard from the cluster.
                      format: date-time
                      type: string
                    moveID:
                      description: MoveID is that of the move which left it behind.
                      type: string
                    playedUntil:
                      description: PlayedUntil is set if the copy had players after
                        LostTime. That play is not in the recovered world.
                      format: date-time
                      type: string
                    server:
                      type: string
                    stopped:
                      description: Stopped is true once the cluster has confirmed
                        that the copy is down.
                      type: boolean
                    time:
                      description: Time is when that was.
                      format: date-time
                      type: string
                  required:
                  - cluster
                  - epoch
                  - moveID
                  - server
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              workload:
                description: Workload need not exist any more.
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                required:
                - kind
                - name
                - namespace
                type: object
              worlds:
                description: Worlds has an entry for each world that follows the placement.
                  There are none if each cluster has worlds of its own.
                items:
                  description: World is the lasting world of a server, or of one member
                    of a stateful set.
                  properties:
                    cancelledRecovery:
                      description: CancelledRecovery is a hash of an entry of skerry.dev/recover
                        that no longer counts, as the world has stayed.
                      type: string
                    cluster:
                      description: Cluster is the only one that may run it.
                      type: string
                    epoch:
                      description: Epoch rises at each move and recovery.
                      format: int64
                      type: integer
                    move:
                      description: Move is set from when another cluster is chosen
                        until the server is ready there.
                      properties:
                        epoch:
                          description: Epoch is the world's after the switch.
                          format: int64
                          type: integer
                        final:
                          description: Final is true once the source has been told
                            to stop.
                          type: boolean
                        from:
                          type: string
                        id:
                          description: ID is new for each attempt.
                          type: string
                        restoreFrom:
                          description: RestoreFrom is set for a recovery, which does
                            without the source.
                          properties:
                            archive:
                              description: Archive is a name that "skerry mc archives"
                                lists, or the ID of a restic snapshot. Unset, it is
                                the world's newest.
                              maxLength: 1024
                              type: string
                            backup:
                              description: Backup names a MinecraftBackup in the same
                                namespace.
                              maxLength: 253
                              type: string
                            confirmedFor:
                              description: ConfirmedFor is the UID of the server that
                                "skerry mc restore" was run for. That server restores
                                the archive whatever its age.
                              maxLength: 64
                              type: string
                            id:
                              description: ID tells apart two restores from one source.
                              maxLength: 64
                              type: string
                            insteadOf:
                              description: InsteadOf names the world's newest archive,
                                to restore an older one all the same. It stops counting
                                once there is a newer one.
                              maxLength: 1024
                              type: string
                            storage:
                              description: Storage stands in for a MinecraftBackup
                                that is gone, or was in another cluster.
                              properties:
                                restic:
                                  description: Restic makes the storage a restic repository,
                                    which is incremental and encrypted. Without it,
                                    each archive is a gzipped tar file.
                                  properties:
                                    image:
                                      description: Image has restic 0.18 or later
                                        on its PATH. Unset, it is restic/restic:0.18.1.
                                      maxLength: 512
                                      type: string
                                    passwordSecretRef:
                                      description: PasswordSecretRef names a Secret
                                        with the key RESTIC_PASSWORD.
                                      properties:
                                        name:
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    path:
                                      description: Path is the repository's folder
                                        in the storage. Unset, it is the top of the
                                        volume, or the bucket's prefix.
                                      maxLength: 512
                                      type: string
                                  required:
                                  - passwordSecretRef
                                  type: object
                                s3:
                                  description: S3Storage is a bucket in S3 or a compatible
                                    store.
                                  properties:
                                    bucket:
                                      maxLength: 63
                                      minLength: 3
                                      type: string
                                    credentialsSecretRef:
                                      description: CredentialsSecretRef names a Secret
                                        with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
                                        and ca.crt if the store has a private certificate
                                        authority.
                                      properties:
                                        name:
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    endpoint:
                                      description: 'Endpoint is the store''s URL,
                                        with no path: https://s3.example.com.'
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
                                  description: VolumeStorage is a volume claim that
                                    the server's node can mount.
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
                          type: object
                          x-kubernetes-validations:
                          - message: give either backup or storage
                            rule: has(self.backup) != has(self.storage)
                        startTime:
                          format: date-time
                          type: string
                        to:
                          type: string
                      required:
                      - epoch
                      - from
                      - id
                      - startTime
                      - to
                      type: object
                    recovered:
                      description: Recovered is a world's last recovery. A later archive
                        of an earlier epoch is of the copy that was cut off, and is
                        never the newest.
                      properties:
                        archiveTime:
                          description: ArchiveTime is the time of the archive that
                            it restored.
                          format: date-time
                          type: string
                        epoch:
                          description: Epoch is the one that the recovery began.
                          format: int64
                          type: integer
                      required:
                      - archiveTime
                      - epoch
                      type: object
                    server:
                      description: Server names the MinecraftServer.
                      type: string
                  required:
                  - cluster
                  - epoch
                  - server
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            required:
            - workload
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
